"""The store in memory: tables under one revision counter, changed only by compare-and-swap."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from kubeling.api.model import replace
from kubeling.api.objects import Object, T
from kubeling.storage.encodings import Encodings
from kubeling.storage.table import Change, Table

LOG_LENGTH = 20_000

LogEntry = tuple[Any, ...]
"""JSON scalars."""


class Stale(Exception):
    """The object changed after the writer read it."""


class Store:
    def __init__(self) -> None:
        self.revision = 0
        self.tables: dict[str, Table[Any]] = {}
        self.encode = Encodings()
        self.log: deque[tuple[int, LogEntry]] = deque(maxlen=LOG_LENGTH)
        """Entries that hold a revision each and are not objects yet."""
        self._opened_at = 0

    def table(self, name: str) -> Table[Any]:
        if name not in self.tables:
            self.tables[name] = Table(name, self._opened_at)
        return self.tables[name]

    async def commit(self, table: Table[T], old: T | None, new: T) -> T:
        """Puts `new` in the place of `old`, and returns it with its resourceVersion. Raises Stale."""
        self._compare(table, new, old)
        return self.place(table, old, new)

    async def remove(self, table: Table[T], old: T) -> None:
        """Raises Stale."""
        self._compare(table, old, old)
        self.revision += 1
        self._apply(table, Change(self.revision, old, None), old.metadata.namespace, old.metadata.name)

    def place(self, table: Table[T], old: T | None, new: T, reserved: int = 0) -> T:
        """Writes without comparing, at a revision that the log reserved if the table has not passed it."""
        if (revision := reserved) <= table.revision:
            revision = self.revision = self.revision + 1
        meta = replace(new.metadata, resource_version=str(revision))
        new = replace(new, metadata=meta)
        self._apply(table, Change(revision, old, new), meta.namespace, meta.name)
        return new

    def append_log(self, entry: LogEntry) -> None:
        self.revision += 1
        self.log.append((self.revision, entry))

    def drain_log(self) -> list[tuple[int, LogEntry]]:
        entries = list(self.log)
        self.log.clear()
        return entries

    def restore(self, objects: Iterable[tuple[str, Object]], revision: int) -> None:
        """Fills a new store with objects, by table name, that carry their resourceVersions already."""
        self.revision = self._opened_at = revision
        for name, obj in objects:
            self.table(name).namespaces.setdefault(obj.metadata.namespace, {})[obj.metadata.name] = obj

    def seed(self, objects: Sequence[tuple[str, Object]]) -> None:
        """As `restore`, for objects numbered from 1 that this store has yet to make durable."""
        self.restore(objects, len(objects))

    async def durable(self) -> None:
        """Returns once everything written so far would survive a crash."""

    async def close(self) -> None:
        pass

    def _apply(self, table: Table[T], change: Change[T], namespace: str, name: str) -> None:
        table.apply(change, namespace, name)

    @staticmethod
    def _compare(table: Table[T], obj: T, expected: T | None) -> None:
        current = table.get(obj.metadata.name, obj.metadata.namespace)
        if (current and current.metadata.resource_version) != (expected and expected.metadata.resource_version):
            raise Stale
