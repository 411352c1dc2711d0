"""A cluster's whole state as a value. Objects are immutable, so taking one copies none."""

import dataclasses
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kubeling.api.objects import Object, T
from kubeling.base.clock import Clock
from kubeling.base.streams import Streams
from kubeling.client.request import ADMIN, User
from kubeling.cluster.assembly import Assembly
from kubeling.cluster.settings import Settings
from kubeling.runtime.part import Part
from kubeling.storage.store import LogEntry, Store
from kubeling.storage.table import Change, Table


class Guest(NamedTuple):
    """One of the user's own controllers, and whom it runs as."""

    part: Part
    user: User = ADMIN


class RecordingStore(Store):
    """Remembers when its last changes were made."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self.recent: deque[tuple[float, Change[Any]]] = deque(maxlen=200)
        self.after_change: Callable[[], None] | None = None

    def _apply(self, table: Table[T], change: Change[T], namespace: str, name: str) -> None:
        table.apply(change, namespace, name)
        if table.name != "events":
            self.recent.append((self._clock.time(), change))
            if self.after_change:
                self.after_change()


@dataclass(frozen=True, slots=True, repr=False)
class Snapshot:
    """Made by `Cluster.snapshot`. It can be restored any number of times, into any cluster of this process."""

    settings: Settings
    time: float
    revision: int
    objects: list[tuple[str, Object]]
    log: list[tuple[int, LogEntry]]
    streams: dict[str, Any]
    guests: tuple[Guest, ...]

    @classmethod
    def of(cls, assembly: Assembly, guests: tuple[Guest, ...]) -> "Snapshot":
        store, env = assembly.api.store, assembly.env
        objects = [(name, obj) for name, table in store.tables.items() for obj in table.values()]
        streams = {name: env.streams[name].getstate() for name in env.streams}
        return cls(
            _own_copy(assembly.settings), env.clock.time(), store.revision, objects, list(store.log), streams, guests
        )

    def reseeded(self, seed: int) -> "Snapshot":
        """The same state with another future."""
        if seed == self.settings.seed:
            return self
        return self.under(dataclasses.replace(self.settings, seed=seed))

    def under(self, settings: Settings) -> "Snapshot":
        """The same objects, with random streams that start afresh."""
        return dataclasses.replace(self, settings=_own_copy(settings), streams={})

    def new_settings(self) -> Settings:
        return _own_copy(self.settings)

    def new_streams(self) -> Streams:
        streams = Streams(self.settings.seed)
        for name, state in self.streams.items():
            streams[name].setstate(state)
        return streams

    def fill(self, store: Store, least_revision: int) -> None:
        store.restore(self.objects, max(self.revision, least_revision))
        store.log += self.log


def _own_copy(settings: Settings) -> Settings:
    """The nodes are among the objects already."""
    return dataclasses.replace(settings, nodes=0, scripts=settings.scripts.copy())
