"""The store with SQLite behind it: writes show in memory at once and reach the disk in groups."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from typing import Self

from kubeling.api import errors
from kubeling.api.codec import encode
from kubeling.api.objects import Object, T, key_of
from kubeling.base.clock import Timer
from kubeling.base.environment import Environment, log
from kubeling.storage.database import Database, read_entries
from kubeling.storage.records import StorageError, record_key
from kubeling.storage.state_file import PROBE, REVISION, LogRow, log_row, parse
from kubeling.storage.store import LOG_LENGTH, Contents, LogEntry, Store
from kubeling.storage.table import Change, Table

UNAWAITED_DELAY = 0.25
"""Seconds that a write may stay in memory while nobody outside waits to see it."""

HEADROOM = 100_000
"""The file's revision runs this far ahead until a clean stop. A webhook may have been shown a revision that a crash
kept from the disk, and no later write may be given that one again."""

_PROBE_BYTES, _PROBE_SECONDS = 2**18, 0.5
_ENCODINGS_PER_TURN = 200


class SqliteStore(Store):
    """Make one with `open`."""

    def __init__(
        self, path: Path, database: Database, env: Environment, contents: Contents, log_rows: list[LogRow]
    ) -> None:
        super().__init__()
        self._path, self._database, self._env = path, database, env
        self._thread = ThreadPoolExecutor(1, "kubeling-disk")
        self._dirty: dict[str, Object | None] = {}
        self._unsaved_log: list[tuple[int, LogEntry]] = []
        self._log_rows, self._was_drained = deque(log_rows), False
        self._changes = self._saved = 0
        """Counts. Revisions would not do, since an entry of the log becomes an object without taking a new one."""
        self._waiters: list[tuple[int, asyncio.Future[None]]] = []
        self._timer: Timer | None = None
        self._saving, self._headroom = False, HEADROOM
        self._failure, self._is_superseded = "", False
        self.restore(contents.objects, contents.revision)
        self.log += contents.log

    @classmethod
    def open(cls, path: Path, env: Environment) -> Self:
        """Raises StorageError."""
        found = parse(read_entries(path) if path.exists() else (), path)
        store = cls(path, Database(path), env, *found)
        store._changed()  # for the headroom
        return store

    async def reopened(self) -> Self:
        """It refuses writes until `await_room` has returned."""
        fresh = type(self)(self._path, self._database, self._env, *parse(self._database.read(), self._path))
        fresh.refusal = self._failure
        self._thread.shutdown()
        self._give_up()
        return fresh

    async def await_room(self) -> None:
        while self.refusal:
            await self._env.sleep(_PROBE_SECONDS)
            with contextlib.suppress(StorageError):
                await self._on_disk(self._probe)
                self.refusal = ""
                log.warning("%s can be written again", self._path)

    def _probe(self) -> None:
        self._database.empty_journal()
        self._database.write({PROBE: bytes(_PROBE_BYTES)})
        self._database.write({PROBE: b"", REVISION: b"%d" % (self.revision + HEADROOM)})

    def _apply(self, table: Table[T], change: Change[T], namespace: str, name: str) -> None:
        self._dirty[record_key(table.name, namespace, name)] = change.new
        self._changed()
        table.apply(change, namespace, name)

    def seed(self, objects: Sequence[tuple[str, Object]]) -> None:
        super().seed(objects)
        self._dirty |= {record_key(table, *key_of(obj)): obj for table, obj in objects}
        self._changed()

    def append_log(self, entry: LogEntry) -> None:
        super().append_log(entry)
        self._unsaved_log.append((self.revision, entry))
        self._changed()

    def drain_log(self, most: int = LOG_LENGTH) -> list[tuple[int, LogEntry]]:
        self._was_drained = True
        return [] if self.refusal else super().drain_log(most)

    async def durable(self) -> None:
        if self._is_superseded:
            raise errors.internal(self._failure)
        if self._saved < self._changes:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.append((self._changes, waiter))
            self._start_saving()
            await waiter

    async def close(self) -> None:
        self._headroom = 0
        if not (self.refusal or self._failure):
            self._changed()
            with contextlib.suppress(errors.InternalError):  # It is logged, and none of it was acknowledged.
                await self.durable()
        self._give_up()
        self._thread.shutdown()
        self._database.close()

    def _changed(self) -> None:
        self._changes += 1
        if self._timer is None:
            self._timer = self._env.call_later(UNAWAITED_DELAY, self._start_saving)

    def _start_saving(self) -> None:
        if not (self._saving or self._failure):
            self._saving = True
            self._env.spawn(self._save_while_wanted(), "disk")

    async def _save_while_wanted(self) -> None:
        try:
            await self._save()
            while self._waiters or (self._timer and self._timer.when <= self._env.clock.time() + 0.01):
                await self._save()
        except StorageError as error:
            log.error("%s", error)
            self._failure = str(error)
            # Those who wait are told by `reopened`, so that a read can be tried again on the store that follows.
            self.broken.set()
            if not self._headroom:
                self._give_up()
        finally:
            self._saving = False

    async def _save(self) -> None:
        changes, dirty, batch = self._changes, self._dirty, self._bookkeeping()
        self._dirty = {}
        for count, (key, obj) in enumerate(dirty.items(), 1):
            batch[key] = self.encode(obj) if obj else b""
            if not count % _ENCODINGS_PER_TURN:
                await asyncio.sleep(0)
        await self._on_disk(lambda: self._database.write(batch))
        self._saved = changes
        served = [waiter for needed, waiter in self._waiters if needed <= changes and not waiter.done()]
        self._waiters = [entry for entry in self._waiters if entry[0] > changes]
        for waiter in served:
            waiter.set_result(None)

    def _bookkeeping(self) -> dict[str, bytes]:
        """What a commit writes beside the objects: the revision, and the rows of the log."""
        if self._timer:
            self._timer.cancel()
        batch = {REVISION: b"%d" % (self.revision + self._headroom if self.revision else 0)}
        oldest = self.log[0][0] if self.log else self.revision + 1
        while self._log_rows and self._log_rows[0][1] < oldest:
            batch[self._log_rows.popleft()[0]] = b""
        if self._was_drained and self._log_rows:  # The row's first entries may be objects by now.
            key, last = self._log_rows[0]
            batch[key] = encode(list(takewhile(lambda entry: entry[0] <= last, self.log)))
        if entries := [entry for entry in self._unsaved_log if entry[0] >= oldest]:
            self._log_rows.append(log_row(entries))
            batch[self._log_rows[-1][0]] = encode(entries)
        self._unsaved_log, self._was_drained, self._timer = [], False, None
        return batch

    async def _on_disk(self, work: Callable[[], None]) -> None:
        with self._env.clock.hold():
            await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _give_up(self) -> None:
        self._is_superseded = True
        self.refusal = self._failure = self._failure or "the server is shutting down"
        if self._timer:
            self._timer.cancel()
        waiters, self._waiters = self._waiters, []
        for _, waiter in waiters:
            if not waiter.done():
                waiter.set_exception(errors.internal(self._failure))
