"""Long reading is done in turns: requests are served meanwhile, and changes gather for the next reconcile."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

V = TypeVar("V")


async def in_turns(lazy: Iterable[V], pace: Callable[[], Awaitable[None]]) -> list[V]:
    """As `list(lazy)`. Others run in between, so it must not iterate over what they may change."""
    found = []
    for item in lazy:
        found.append(item)
        await pace()
    return found
