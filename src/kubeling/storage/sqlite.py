"""The store with SQLite behind it: writes show in memory at once and reach the disk in groups."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from kubeling.api.catalog import type_of
from kubeling.api.codec import DecodeError, decode, encode
from kubeling.api.objects import Object, T, key_of
from kubeling.base.clock import Timer
from kubeling.base.environment import Environment, log
from kubeling.storage.database import Database, StorageError
from kubeling.storage.store import LOG_LENGTH, LogEntry, Store
from kubeling.storage.table import Change, Table

UNAWAITED_DELAY = 0.25
"""Seconds that a write may stay in memory while nobody outside waits to see it."""

_REVISION, _LOG = "#revision", "#log/"


def _key(table: str, namespace: str, name: str) -> str:
    return f"{table}/{namespace}/{name}"


class _TypeMeta(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str


class SqliteStore(Store):
    def __init__(self, path: Path, env: Environment) -> None:
        super().__init__()
        self._env = env
        self._database = Database(path)
        self._thread = ThreadPoolExecutor(1, "kubeling-disk")
        self._dirty: dict[str, Object | None] = {}
        self._unsaved_log: list[tuple[int, LogEntry]] = []
        self._log_rows: deque[tuple[str, int]] = deque()
        self._waiters: list[tuple[int, asyncio.Future[None]]] = []
        self._timer: Timer | None = None
        self._saving = False
        try:
            self._load()
        except StorageError:
            self._database.close()
            raise
        self._saved = self.revision

    def _load(self) -> None:
        objects, revision = [], 0
        for key, value in self._database.read():
            try:
                if key == _REVISION:
                    revision = int(value)
                elif key.startswith(_LOG):
                    entries = msgspec.json.decode(value, type=list[tuple[int, LogEntry]])
                    self.log += entries
                    self._log_rows.append((key, entries[-1][0]))
                else:
                    meta = msgspec.json.decode(value, type=_TypeMeta)
                    objects.append((key.partition("/")[0], decode(value, type_of(meta.api_version, meta.kind))))
            except (DecodeError, ValueError) as error:
                raise StorageError(f"cannot read {self._database.path}: {key} is damaged: {error}") from None
        self.restore(objects, revision)

    def _apply(self, table: Table[T], change: Change[T], namespace: str, name: str) -> None:
        self._dirty[_key(table.name, namespace, name)] = change.new
        self._save_later()
        table.apply(change, namespace, name)

    def seed(self, objects: Sequence[tuple[str, Object]]) -> None:
        super().seed(objects)
        self._dirty |= {_key(table, *key_of(obj)): obj for table, obj in objects}

    def append_log(self, entry: LogEntry) -> None:
        super().append_log(entry)
        self._unsaved_log.append((self.revision, entry))
        self._save_later()

    def drain_log(self) -> list[tuple[int, LogEntry]]:
        self._unsaved_log.clear()
        return super().drain_log()

    async def durable(self) -> None:
        if self._saved < self.revision:
            await self._next_save()

    async def close(self) -> None:
        try:
            await self._next_save()
        finally:
            if self._timer:
                self._timer.cancel()
            self._thread.shutdown()
            self._database.close()

    def _next_save(self) -> asyncio.Future[None]:
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append((self.revision, waiter))
        self._start_saving()
        return waiter

    def _save_later(self) -> None:
        if self._timer is None:
            self._timer = self._env.call_later(UNAWAITED_DELAY, self._start_saving)

    def _start_saving(self) -> None:
        if not self._saving:
            self._saving = True
            self._env.spawn(self._save_until_served(), "disk")

    async def _save_until_served(self) -> None:
        try:
            await self._save()
            while self._waiters:
                await self._save()
        finally:
            self._saving = False
            if self._timer and self._timer.when <= self._env.clock.time():
                self._timer = None
                self._save_later()

    async def _save(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._collect_log_garbage()
        revision, dirty, entries = self.revision, self._dirty, self._unsaved_log[-LOG_LENGTH:]
        self._dirty, self._unsaved_log, self._timer = {}, [], None
        batch = {key: self.encode(obj) if obj else b"" for key, obj in dirty.items()}
        batch[_REVISION] = b"%d" % revision
        if entries:
            self._log_rows.append((f"{_LOG}{revision:020}", entries[-1][0]))
            batch[self._log_rows[-1][0]] = encode(entries)
        try:
            with self._env.clock.hold():
                await asyncio.get_running_loop().run_in_executor(self._thread, self._database.write, batch)
        except StorageError as error:
            log.error("%s", error)
            self._dirty = dirty | self._dirty
            self._answer(self.revision, error)
        else:
            self._saved = revision
            self._answer(revision, None)

    def _collect_log_garbage(self) -> None:
        oldest = self.log[0][0] if self.log else self.revision + 1
        while self._log_rows and self._log_rows[0][1] < oldest:
            self._dirty[self._log_rows.popleft()[0]] = None

    def _answer(self, revision: int, error: StorageError | None) -> None:
        served = [waiter for needed, waiter in self._waiters if needed <= revision and not waiter.done()]
        self._waiters = [entry for entry in self._waiters if entry[0] > revision]
        for waiter in served:
            waiter.set_exception(error) if error else waiter.set_result(None)
