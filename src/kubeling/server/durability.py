"""Nothing is shown to the outside until it would survive a crash."""

from kubeling.api import errors
from kubeling.storage.database import StorageError
from kubeling.storage.store import Store


async def durable(store: Store) -> None:
    """Raises InternalError if the disk fails."""
    try:
        await store.durable()
    except StorageError as error:
        raise errors.internal(str(error)) from None
