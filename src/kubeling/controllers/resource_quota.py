"""Keeps each ResourceQuota's `status.used` true."""

from typing import Any

from kubeling.api.core_v1 import ResourceQuota, ResourceQuotaStatus
from kubeling.api.model import EMPTY, replace
from kubeling.api.objects import Key, Object, display, key_of
from kubeling.api.resource import Resource
from kubeling.rules.quota import counted_resource, in_scope, summed, usage_of
from kubeling.runtime.cache import Handler
from kubeling.runtime.changes import Changed
from kubeling.runtime.every_kind import EveryKind
from kubeling.runtime.part import Runtime
from kubeling.runtime.queue import WorkQueue

_RECOUNT_SECONDS = 300
"""Upstream's admission may have charged for an object that was then not stored."""


class ResourceQuotaController:
    name = "resourcequota"

    async def start(self, runtime: Runtime) -> None:
        await runtime.synced(ResourceQuota)
        _Accountant(runtime)


class _Accountant:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._quotas = runtime, runtime.informers[ResourceQuota]
        self._kinds: EveryKind | None = None
        """Nothing is followed until there is a quota."""
        self._queue: WorkQueue[Key] = WorkQueue(runtime.env, "controller resourcequota", self._count, describe=display)
        # Upstream's admission raises `used` before the object is stored, so a recount on that write would undo it.
        runtime.subscribe(ResourceQuota, self._quota_changed, Changed.ADDED | Changed.SPEC)

    def _quota_changed(self, old: ResourceQuota | None, new: ResourceQuota | None, flags: int) -> None:
        if new:
            self._queue.add(key_of(new))

    def _handler_for(self, resource: Resource[Any]) -> Handler[Any]:
        def charge(quota: ResourceQuota, obj: Object | None) -> dict[str, str]:
            usage = usage_of(obj, resource) if obj and in_scope(quota, obj) else {}
            return {name: value for name, value in usage.items() if name in quota.spec.hard}

        def changed(old: Any, new: Any, flags: int) -> None:
            for quota in self._quotas.in_namespace((new or old).metadata.namespace):
                if charge(quota, old) != charge(quota, new):
                    self._queue.add(key_of(quota))

        for quota in self._quotas:  # it may count a kind that was not served until now
            self._queue.add(key_of(quota))
        return changed

    async def _count(self, key: Key) -> None:
        if self._kinds is None:
            self._kinds = EveryKind(
                self._runtime, self._handler_for, Changed.EXISTENCE | Changed.SPEC | Changed.POD_PHASE
            )
            await self._kinds.start()
            return
        informers = {resource.name: (resource, informer) for resource, informer in self._kinds.informers.items()}
        if not (informers and (quota := self._quotas.objects.get(key))):
            return
        counted = {name: counted_resource(name) for name in quota.spec.hard if counted_resource(name) in informers}
        sources = [informers[name] for name in dict.fromkeys(counted.values())]
        for _, informer in sources:
            await informer.synced.wait()
        usages = (
            usage_of(obj, resource)
            for resource, informer in sources
            for obj in informer.in_namespace(key[0])
            if in_scope(quota, obj)
        )
        status = ResourceQuotaStatus(hard=quota.spec.hard, used=summed(usages, counted) or EMPTY)
        if status != quota.status:
            await self._runtime.client.update(quota, replace(quota, status=status), "status")
        self._queue.add_at(key, self._runtime.env.clock.time() + _RECOUNT_SECONDS)
