"""`Context`: what one reconcile reads, writes and waits through."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from kubeling.api.errors import ApiError, Conflict, NotFound
from kubeling.api.model import replace
from kubeling.api.objects import Key, Object, T, controller_reference, with_metadata
from kubeling.client.protocol import Client, Kind
from kubeling.client.request import PatchType
from kubeling.runtime.cache import Cache
from kubeling.runtime.indexes import BY_CONTROLLER
from kubeling.runtime.informer import Informer, version_of
from kubeling.runtime.part import Runtime
from kubeling.runtime.queue import WorkQueue

S = TypeVar("S")


class NotSynced(BaseException):
    """Ends a reconcile that read a cache for the first time. It starts over once that cache is filled."""

    def __init__(self, informer: Informer[Any]) -> None:
        self.informer = informer


class Context:
    """Reads come from caches. A key's next reconcile waits until they show what this one wrote."""

    def __init__(
        self,
        runtime: Runtime,
        queue: WorkQueue[Key],
        key: Key,
        subject: Object | None,
        component: str,
        states: dict[Any, Any],
    ) -> None:
        self.key = key
        self.time = runtime.env.clock.time()
        """When this reconcile began, in seconds since the Unix epoch. All its decisions go by this one reading."""
        self.now: datetime = runtime.env.clock.now()
        """The same in whole seconds, as objects carry it."""
        self.pace = runtime.env.clock.pace
        """A long loop awaits this on every round, so that others get their turn."""
        self.client: Client = runtime.client
        """For live reads. The caches are not awaited after writes made through it."""
        self._runtime, self._queue, self._subject, self._component, self._states = (
            runtime,
            queue,
            subject,
            component,
            states,
        )
        self._written: dict[tuple[str, str], Object] = {}
        self._deleted: list[Object] = []
        self._uncertain: list[Object] = []

    def cache(self, kind: Kind[T]) -> Cache[T]:
        informer = self._runtime.informers[kind]
        if not informer.synced.is_set():
            raise NotSynced(informer)
        return informer

    def get(self, kind: Kind[T], name: str, namespace: str | None = None) -> T | None:
        """By default in the namespace of the object being reconciled."""
        cache = self.cache(kind)
        if not self._runtime.informers[kind].resource.namespaced:
            return cache.get(name)
        return cache.get(name, self.key[0] if namespace is None else namespace)

    def owned(self, kind: Kind[T], by: Object | None = None) -> list[T]:
        """Those whose controller is the object being reconciled, or `by`."""
        if (owner := by or self._subject) is None:
            return []
        found, namespace = self.cache(kind).lookup(BY_CONTROLLER, owner.metadata.uid), owner.metadata.namespace
        return [obj for obj in found if obj.metadata.namespace == namespace] if namespace else found

    def state(self, make: Callable[[], S]) -> S:
        """This controller's one instance of what `make` makes. It is lost when the controller restarts."""
        if make not in self._states:
            self._states[make] = make()
        state: S = self._states[make]
        return state

    def reached(self, moment: datetime | float, *, work: bool = False) -> bool:
        """Whether that time has come. If not, this key is reconciled again then; with `work`, `settle` waits for it."""
        when = moment.timestamp() if isinstance(moment, datetime) else moment
        if when <= self.time + 1e-6:
            return True
        self._queue.add_at(self.key, when, work=work)
        return False

    def wake(self, key: Key) -> None:
        """Has this controller reconcile a key, its own or another, as soon as it can."""
        self._queue.add(key)

    def event(self, obj: Object, reason: str, message: str, *, warning: bool = False) -> None:
        self._runtime.record(obj, self._component, reason, message, warning=warning)

    def child(self, obj: T) -> T:
        """The object as one that is controlled by the object being reconciled, and in its namespace."""
        if (owner := self._subject) is None:
            raise ValueError("an object that is gone cannot have children")
        references = (*obj.metadata.owner_references, controller_reference(owner))
        return with_metadata(
            obj, namespace=owner.metadata.namespace or obj.metadata.namespace, owner_references=references
        )

    async def create(self, obj: T) -> T:
        return await self._write(obj, self.client.create(obj))

    async def update(self, old: T, new: T, subresource: str = "") -> T:
        """Writes nothing if the two are equal. Raises Conflict if the object has changed since `old`."""
        return old if new == old else await self._write(old, self.client.update(old, new, subresource))

    async def set_status(self, obj: T, status: object) -> T:
        return await self.update(obj, replace(obj, status=status), "status")

    async def patch(
        self, obj: T, patch: Mapping[str, Any] | Sequence[Any], *, type: PatchType = "merge", subresource: str = ""
    ) -> T:
        resource, meta = await self.client.resource_for(obj), obj.metadata
        return await self._write(
            obj, self.client.patch(resource, meta.name, patch, meta.namespace, type=type, subresource=subresource)
        )

    async def add_finalizer(self, obj: T, name: str) -> T:
        finalizers = obj.metadata.finalizers
        return obj if name in finalizers else await self.update(obj, with_metadata(obj, finalizers=(*finalizers, name)))

    async def remove_finalizer(self, obj: T, name: str) -> T:
        kept = tuple(other for other in obj.metadata.finalizers if other != name)
        try:
            return await self.update(obj, with_metadata(obj, finalizers=kept))
        except NotFound:
            return obj

    async def delete(
        self,
        obj: Object,
        *,
        if_unchanged: bool = False,
        propagation: str = "Background",
        grace_seconds: int | None = None,
    ) -> bool:
        """Whether it was still there to delete."""
        try:
            await self.client.delete(
                obj, if_unchanged=if_unchanged, propagation=propagation, grace_seconds=grace_seconds
            )
        except ApiError as error:
            if not (isinstance(error, NotFound) or (isinstance(error, Conflict) and not if_unchanged)):
                self._failed(obj, error)
                raise
            self._deleted.append(obj)
            return False
        self._deleted.append(obj)
        return True

    async def for_each(self, items: Sequence[S], write: Callable[[S], Awaitable[object]]) -> None:
        """Many writes, in batches that start at one and double, so that a refusal is met once and not for all."""
        if self.client.concurrency == 1:
            for item in items:
                await write(item)
                await self.pace()
            return
        done = 0
        while batch := items[done : done + min(done + 1, self.client.concurrency)]:
            for outcome in await asyncio.gather(*map(write, batch), return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
            done += len(batch)

    async def _write(self, obj: T, pending: Awaitable[T]) -> T:
        try:
            written = await pending
        except ApiError as error:
            self._failed(obj, error)
            raise
        kind = (written.api_version, written.kind)
        latest = self._written.get(kind, obj)
        if written.metadata.resource_version != obj.metadata.resource_version and (
            latest is obj or version_of(written) > version_of(latest)
        ):
            self._written[kind] = written
        return written

    def _failed(self, obj: Object, error: ApiError) -> None:
        if error.code >= 500:  # it may have been carried out all the same
            self._uncertain.append(obj)

    def await_own_writes(self) -> None:
        """Holds the key until the caches show what was written. The runtime calls this after the reconcile."""

        if not (self._written or self._deleted or self._uncertain):
            return

        def holding(objects: Iterable[Object]) -> Iterable[tuple[Informer[Any], Object]]:
            for obj in objects:
                for informer in self._runtime.informers.holding(obj):
                    self._queue.hold(self.key)
                    yield informer, obj

        def release() -> None:
            self._queue.release(self.key)

        for informer, obj in holding(self._written.values()):
            informer.after_write(obj, release)
        for informer, obj in holding(self._deleted):
            informer.after_deletion(obj, release)
        for informer, _ in holding(self._uncertain):
            informer.after_relist(release)
