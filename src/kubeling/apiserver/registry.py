"""Which resources one API server serves."""

from collections.abc import Iterable
from typing import Any

from kubeling.api import errors
from kubeling.api.catalog import resource_of
from kubeling.api.objects import T
from kubeling.api.resource import Resource
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.served import Served
from kubeling.storage.store import Store


class Registry:
    def __init__(self, store: Store, builtin: Iterable[Kind[Any]]) -> None:
        self._store = store
        self._kinds = {kind.resource.id: kind for kind in builtin}
        self._served: dict[str, Served[Any]] = {}
        self.resources: tuple[Resource[Any], ...] = tuple(kind.resource for kind in self._kinds.values())
        """In the order of discovery. Replaced by a new tuple whenever anything changes."""

    def __getitem__(self, resource_id: str) -> Served[Any]:
        """By `Resource.id`, such as `apps/v1/deployments`. Raises NotFound."""
        if served := self._served.get(resource_id):
            return served
        if resource_id not in self._kinds:
            raise errors.unknown_resource()
        served = self._served[resource_id] = Served(self._kinds[resource_id], self._store)
        return served

    def of(self, cls: type[T]) -> Served[T]:
        return self[resource_of(cls).id]
