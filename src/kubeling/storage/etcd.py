"""The store with etcd behind it: commits are transactions, and the tables are a mirror that one watch feeds.

Every transaction also puts a fresh token in the key `#head`. Its revision tells how far a mirror has to come to be up
to date, and a writer that lost its answer learns from the mirror whether its token went by.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from kubeling.api import errors
from kubeling.api.codec import encode
from kubeling.api.objects import Object, T, key_of, with_metadata
from kubeling.base.environment import Environment, log
from kubeling.storage.etcd_gateway import PATIENCE, EtcdGateway, KeyValue, Range, Transaction
from kubeling.storage.records import FORMAT_VERSION, StorageError, read_object, record_key, require_known_format
from kubeling.storage.store import Stale, Store, Swap
from kubeling.storage.table import Change, Table

_HEAD, _FORMAT = "#head", "#format"
_PAGE, _OPERATIONS = 2000, 100
_STALL_SECONDS = 2

Seeds = Sequence[tuple[str, Object]]


@dataclass(slots=True)
class _Write:
    objects: dict[bytes, Object | None]
    """By key. The mirror takes these in place of decoding them, which keeps their parts shared."""
    revision: int = 0
    """Set once the mirror has seen it."""


class EtcdStore(Store):
    """Make one with `open`."""

    is_shared = True

    def __init__(self, gateway: EtcdGateway, prefix: str, env: Environment, seeds: Seeds) -> None:
        super().__init__()
        self._gateway, self._prefix, self._parent, self._seeds = gateway, prefix.rstrip("/") + "/", env, seeds
        self._env = env.child()
        self._start, self._end = self._key(""), self._key("")[:-1] + b"0"  # `0` follows `/`
        self._writes: dict[bytes, _Write] = {}
        """By token."""
        self._arriving: dict[bytes, Object | None] = {}
        self._busy: dict[bytes, asyncio.Event] = {}
        self._advanced = asyncio.Event()
        self._asking, self._questions, self._answered = asyncio.Lock(), 0, 0
        self._watched, self._watch_began = 0, 0.0
        self._watch: asyncio.Task[Any] | None = None
        self._was_empty = False

    @classmethod
    async def open(cls, gateway: EtcdGateway, prefix: str, env: Environment, seeds: Seeds) -> Self:
        """`seeds` are for a prefix that holds no cluster yet. Raises ApiError and StorageError."""
        store = cls(gateway, prefix, env, seeds)
        await store._bootstrap()
        await store._load()
        store._follow_afresh()
        return store

    @property
    def is_new(self) -> bool:
        return self._was_empty

    async def reopened(self) -> Self:
        await self.close()
        while True:
            try:
                return await self.open(self._gateway, self._prefix, self._parent, self._seeds)
            except errors.ApiError as error:
                log.warning("%s", error)
                await self._parent.sleep(1)

    async def close(self) -> None:
        await self._env.close()

    async def commit(self, table: Table[T], old: T | None, new: T, along: Sequence[Swap] = ()) -> T:
        return with_metadata(new, resource_version=str(await self._swap(Swap(table, old, new), *along)))

    async def remove(self, table: Table[T], old: T) -> None:
        await self._swap(Swap(table, old, None))

    async def catch_up(self) -> None:
        """Those who wait together share one question, as long as it is asked after they came."""
        came = self._questions
        async with _within_patience(), self._asking:
            if self._answered <= came:
                self._questions += 1
                known, head = self.revision, await self._get(_HEAD)
                if not head or head.mod_revision < known:
                    self._break("etcd has gone back to an earlier state")
                await self._reach(head.mod_revision if head else known + 1)
                self._answered = self._questions

    async def compact(self, revision: int) -> None:
        await super().compact(revision)
        with contextlib.suppress(errors.ApiError):  # Another server may have gone further.
            await self._gateway.call("kv/compaction", {"revision": revision}, dict)

    async def agree(self, name: str, proposal: bytes) -> bytes:
        """The first value that any server proposed under this name."""
        key = self._key(f"#{name}")
        found = await self._transact({key: 0}, [_put(key, proposal)], otherwise=key)
        return found.value if isinstance(found, KeyValue) else proposal

    def _key(self, name: str) -> bytes:
        return (self._prefix + name).encode()

    async def _get(self, name: str) -> KeyValue | None:
        return next(iter((await self._gateway.call("kv/range", {"key": self._key(name)}, Range)).kvs), None)

    async def _transact(self, versions: dict[bytes, int], operations: list[object], otherwise: bytes) -> int | KeyValue:
        """The new revision if each key is at its version (0: absent). If not, what `otherwise` holds."""
        request = {
            "compare": [{"key": key, "target": "MOD", "mod_revision": at} for key, at in versions.items()],
            "success": operations,
            "failure": [{"request_range": {"key": otherwise}}],
        }
        reply = await self._gateway.call("kv/txn", request, Transaction)
        if reply.succeeded:
            return reply.header.revision
        if (found := reply.responses[0].response_range) and found.kvs:
            return found.kvs[0]
        raise errors.internal(f"etcd has lost {otherwise.decode()}")

    async def _bootstrap(self) -> None:
        """Nobody serves before `#format` is there, and no seed is written after, so servers may race."""
        if found := await self._get(_FORMAT):
            if not found.value.isdigit():
                raise StorageError(f"{self._prefix}{_FORMAT} in etcd is damaged: it holds no number")
            require_known_format(int(found.value))
            return
        self._was_empty, marker = True, self._key(_FORMAT)
        puts = [_change(self._key(record_key(table, *key_of(obj))), obj) for table, obj in self._seeds]
        puts += [_put(self._key(_HEAD), b"-"), _put(marker, b"%d" % FORMAT_VERSION)]
        for start in range(0, len(puts), _OPERATIONS):
            await self._transact({marker: 0}, puts[start : start + _OPERATIONS], otherwise=marker)

    async def _load(self) -> None:
        rows: list[KeyValue] = []
        request: dict[str, object] = {"key": self._start, "range_end": self._end, "limit": _PAGE}
        while True:
            page = await self._gateway.call("kv/range", request, Range)
            rows += page.kvs
            self._watched = self._watched or page.header.revision
            if not page.more:
                break
            request |= {"key": rows[-1].key + b"\0", "revision": self._watched}
        objects = [(place[0], self._read(row)) for row in rows if (place := self._place(row))]
        if (head := next((row for row in rows if row.key == self._key(_HEAD)), None)) is None:
            raise StorageError(f"etcd has lost {self._prefix}{_HEAD}")
        self.restore(objects, head.mod_revision)

    async def _swap(self, *swaps: Swap) -> int:
        by_key = {self._key(record_key(swap.table.name, *swap.key)): swap for swap in swaps}
        while rival := next((self._busy[key] for key in by_key if key in self._busy), None):
            await rival.wait()  # It would win, so there is no use in asking etcd.
        for swap in swaps:
            self._compare(swap.table, swap.key, swap.old)
        token, head, done = secrets.token_hex(12).encode(), self._key(_HEAD), asyncio.Event()
        write = self._writes[token] = _Write({key: swap.new for key, swap in by_key.items()})
        self._busy |= dict.fromkeys(by_key, done)
        try:
            versions = {key: int(old.metadata.resource_version) if old else 0 for key, (_, old, _) in by_key.items()}
            operations = [_put(head, token), *(_change(key, new) for key, new in write.objects.items())]
            outcome = await self._transact(versions, operations, otherwise=head)
            async with _within_patience():
                await self._reach(outcome if isinstance(outcome, int) else outcome.mod_revision)
        finally:
            del self._writes[token]
            for key in by_key:
                del self._busy[key]
            done.set()
        if not write.revision:
            raise Stale
        return write.revision

    async def _reach(self, revision: int) -> None:
        while self.revision < revision:
            try:
                async with asyncio.timeout(_STALL_SECONDS):
                    await self._advanced.wait()
            except TimeoutError:
                if self._watch_began + _STALL_SECONDS < self._env.clock.time():
                    self._follow_afresh()  # Its member may hang without closing the connection.

    def _follow_afresh(self) -> None:
        if self._watch:
            self._watch.cancel()
        self._watch, self._watch_began = self._env.spawn(self._follow(), "etcd watch"), self._env.clock.time()

    async def _follow(self) -> None:
        try:
            while True:
                async with contextlib.aclosing(self._gateway.watch(self._start, self._end, self._watched)) as stream:
                    async for changes in stream:
                        if changes.compact_revision:
                            raise StorageError("etcd no longer has the changes that this server missed")
                        if changes.canceled:
                            await self._env.sleep(0.1)
                            break
                        for event in changes.events:
                            self._mirror(event.kv)
                        self._advanced.set()
                        self._advanced.clear()
        except StorageError as error:
            self._break(str(error))

    def _mirror(self, row: KeyValue) -> None:
        self._watched = row.mod_revision
        if row.key == self._key(_HEAD):
            self.revision, self._arriving = row.mod_revision, {}
            if own := self._writes.get(row.value):
                own.revision, self._arriving = row.mod_revision, own.objects
        elif place := self._place(row):
            table, namespace, name = self.table(place[0]), place[1], place[2]
            new = self._read(row, self._arriving.pop(row.key, None)) if row.value else None
            if (old := table.get(name, namespace)) or new:
                self._apply(table, Change(row.mod_revision, old, new), namespace, name)

    def _place(self, row: KeyValue) -> list[str] | None:
        """Table, namespace and name, unless the key is not an object's."""
        steps = row.key.removeprefix(self._start).decode(errors="replace").split("/", 2)
        return steps if len(steps) == 3 else None

    def _read(self, row: KeyValue, known: Object | None = None) -> Object:
        try:
            return with_metadata(known or read_object(row.value), resource_version=str(row.mod_revision))
        except ValueError as error:
            raise StorageError(f"{row.key.decode(errors='replace')} in etcd is damaged: {error}") from None

    def _break(self, why: str) -> None:
        log.warning("%s; reading everything again", why)
        self.broken.set()


def _put(key: bytes, value: bytes) -> object:
    return {"request_put": {"key": key, "value": value}}


def _change(key: bytes, new: Object | None) -> object:
    return _put(key, encode(with_metadata(new, resource_version=""))) if new else {"request_delete_range": {"key": key}}


@contextlib.asynccontextmanager
async def _within_patience() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE + 2):
            yield
    except TimeoutError:
        raise errors.ServiceUnavailable("etcd did not answer in time") from None
