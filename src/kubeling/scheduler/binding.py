"""The binding cycle: from a chosen node to a bound pod, by way of Reserve, Permit and PreBind."""

from collections.abc import Callable

from kubeling.base.environment import log
from kubeling.runtime.queue import WorkQueue
from kubeling.scheduler.attempt import Attempt
from kubeling.scheduler.framework import Handle, Plugin, Unschedulable
from kubeling.scheduler.metrics import Meter
from kubeling.scheduler.permits import WaitingPod
from kubeling.scheduler.profiles import Plan, PluginError
from kubeling.scheduler.queue import Entry, Queue

_BINDINGS_AT_ONCE = 32


class Placement:
    """One pod on its way to one node."""

    __slots__ = ("attempt", "entry", "node", "plan", "plugins", "point")

    def __init__(self, entry: Entry, plan: Plan, attempt: Attempt, node: str) -> None:
        self.entry, self.plan, self.attempt, self.node = entry, plan, attempt, node
        self.point = ""
        self.plugins: list[Plugin] = []
        """With `point`, where it has got to: who is to blame if it fails."""

    def reach(self, point: str, plugin: Plugin) -> Plugin:
        self.point, self.plugins = point, [plugin]
        return plugin


class Binder:
    def __init__(
        self, handle: Handle, queue: Queue, meter: Meter, on_failure: Callable[[Placement, Exception], None]
    ) -> None:
        self._handle, self._queue, self._meter, self._on_failure = handle, queue, meter, on_failure
        self._env = handle.runtime.env
        self._due: dict[str, Placement] = {}
        """By UID. The queue remembers its keys for a while, so they must be small."""
        self._bindings: WorkQueue[str] = WorkQueue(
            self._env, "scheduler", lambda uid: self._finish(self._due.pop(uid)), workers=_BINDINGS_AT_ONCE
        )

    def begin(self, placement: Placement) -> None:
        plan, attempt, node = placement.plan, placement.attempt, placement.node
        attempt.findings = []  # They are as long as the cluster, and many pods may be waiting to be bound.
        self._handle.cache.assume(attempt.info, node)
        waits = {}
        try:
            for plugin in plan.reserve:
                placement.reach("Reserve", plugin).reserve(attempt, node)
            for plugin in plan.permit:
                if (seconds := placement.reach("Permit", plugin).permit(attempt, node)) is not None:
                    waits[plugin] = float(seconds)
        except Exception as error:
            self._undo(placement, error)
            return
        if waits:
            placement.plugins = list(waits)
            self._queue.listen(placement.entry, waits)
            self._handle.waiting[attempt.info.uid] = WaitingPod(self._env, attempt.pod, node, waits)
        if waits or plan.pre_bind:  # These can take minutes, and must not hold up other pods.
            self._env.spawn(self._finish(placement), "scheduler")
        else:
            self._due[attempt.info.uid] = placement
            self._bindings.add(attempt.info.uid)

    async def _finish(self, placement: Placement) -> None:
        attempt, node, meta = placement.attempt, placement.node, placement.attempt.pod.metadata
        try:
            if waiting := self._handle.waiting.get(meta.uid):
                await waiting.outcome()
                del self._handle.waiting[meta.uid]
            for plugin in placement.plan.pre_bind:
                await placement.reach("PreBind", plugin).pre_bind(attempt, node)
            for plugin in placement.plan.bind:
                if await placement.reach("Bind", plugin).bind(attempt, node):
                    break
            else:
                raise Unschedulable("no bind plugin took the pod")
        except Exception as error:
            self._undo(placement, error)
            return
        self._meter.attempted(placement.entry, "scheduled")
        message = f"Successfully assigned {meta.namespace}/{meta.name} to {node}"
        self._handle.runtime.record(attempt.pod, attempt.pod.spec.scheduler_name, "Scheduled", message)
        for plugin in placement.plan.post_bind:
            _notify(plugin.post_bind, placement)

    def _undo(self, placement: Placement, error: Exception) -> None:
        uid = placement.attempt.info.uid
        self._handle.waiting.pop(uid, None)
        for plugin in reversed(placement.plan.reserve):
            _notify(plugin.unreserve, placement)
        heard = placement.entry.heard
        self._handle.cache.forget(uid)
        placement.entry.heard = heard  # Its own leaving is no reason to try it again.
        if not isinstance(error, Unschedulable):
            error = PluginError(placement.point, placement.plugins[0], error)
        self._on_failure(placement, error)


def _notify(hook: Callable[[Attempt, str], None], placement: Placement) -> None:
    try:
        hook(placement.attempt, placement.node)
    except Exception:
        log.exception("scheduler: %s raised", hook.__qualname__)
