"""Which objects a list or a watch is about."""

import sys
from collections.abc import Callable
from typing import Any

from kubeling.api import errors
from kubeling.api.objects import Object, T
from kubeling.apiserver.served import Served
from kubeling.base.clock import Clock
from kubeling.client.request import Request

_ITEMS_PER_STEP = 1000


class Selection:
    def __init__(self, served: Served[Any], request: Request) -> None:
        terms = request.query.fields.terms
        for term in terms:
            if term.field not in served.fields:
                raise errors.BadRequest(
                    f"field label not supported: {term.field}"
                    if served.kind.fields or served.kind.definition
                    else f'"{term.field}" is not a known field selector: only "metadata.name", "metadata.namespace"'
                )
        self._served, self._namespace = served, request.namespace
        self._labels = request.query.labels
        self._terms = [(served.fields[field], equal, value) for field, equal, value in terms]
        self.is_filtered = bool(self._terms or self._labels.requirements)
        """Whether it is narrower than a namespace."""
        if request.name:
            self._terms.append((served.fields["metadata.name"], True, request.name))
        self._name = next(
            (value for read, equal, value in self._terms if equal and read is served.fields["metadata.name"]), ""
        )
        if request.namespace:
            self._terms.append((served.fields["metadata.namespace"], True, request.namespace))
        self.is_everything = not (self._terms or self._labels.requirements)

    def index(self) -> tuple[Callable[[Any], str], str] | None:
        """A field and the value that every selected object has in it."""
        return next(((read, value) for read, equal, value in self._terms if equal), None)

    def candidates(self) -> list[Any]:
        """In order, the present objects that could match."""
        table, namespace = self._served.table, self._namespace
        if self._name and (namespace or not self._served.resource.namespaced):
            return [obj] if (obj := table.get(self._name, namespace)) else []
        return table.listed(namespace)

    async def among(self, items: list[T], clock: Clock, start: int = 0, enough: int = sys.maxsize) -> list[T]:
        """Of candidates, those from `start` on that match. It may stop looking once it has found enough."""
        if not (self.is_filtered or self._name):
            return items[start : start + enough]
        found: list[T] = []
        while start < len(items) and len(found) < enough:
            if len(items) > _ITEMS_PER_STEP:
                await clock.pace()
            found += filter(self.matches, items[start : start + _ITEMS_PER_STEP])
            start += _ITEMS_PER_STEP
        return found

    def matches(self, obj: Object) -> bool:
        for read, equal, value in self._terms:
            if (read(obj) == value) != equal:
                return False
        return self._labels.matches(obj.metadata.labels)
