"""Telling a pod's owner why it waits: the PodScheduled condition, the nominated node and events."""

import contextlib
from functools import partial

from kubeling.api.conditions import find_condition, with_condition
from kubeling.api.core_v1 import Pod, PodCondition
from kubeling.api.errors import NotFound
from kubeling.api.model import replace
from kubeling.api.objects import Key, display, key_of
from kubeling.runtime.part import Runtime
from kubeling.runtime.queue import WorkQueue
from kubeling.scheduler.cache import Cache

_LONGEST_NOTE = 1024


class Reports:
    def __init__(self, runtime: Runtime, cache: Cache) -> None:
        self._runtime, self._cache, self._pods = runtime, cache, runtime.informers[Pod]
        self._failures: dict[Key, tuple[str, str, str]] = {}
        self._writes: WorkQueue[Key] = WorkQueue(runtime.env, "scheduler", self._write, describe=display, workers=16)

    def failed(self, pod: Pod, reason: str, message: str, *, first: bool) -> None:
        """A first failure that the pod already shows was reported before a restart, and is not repeated."""
        shown = _shows(pod, reason, message)
        if not (shown and first):
            note = message if len(message) <= _LONGEST_NOTE else f"{message[: _LONGEST_NOTE - 4]} ..."
            self._runtime.record(pod, pod.spec.scheduler_name, "FailedScheduling", note, warning=True)
        key = key_of(pod)
        if (
            not shown
            or key in self._failures
            or pod.status.nominated_node_name != self._cache.nominated(pod.metadata.uid)
        ):
            self._failures[key] = pod.metadata.uid, reason, message
            self._writes.add(key)

    def nomination_changed(self, pod: Pod) -> None:
        self._writes.add(key_of(pod))

    async def _write(self, key: Key) -> None:
        pod, failure = self._pods.objects.get(key), self._failures.get(key)
        written = None
        if pod and pod.metadata.uid not in self._cache.placed and not pod.spec.node_name:
            status = replace(pod.status, nominated_node_name=self._cache.nominated(pod.metadata.uid))
            if failure and failure[0] == pod.metadata.uid and not _shows(pod, *failure[1:]):
                status = replace(
                    status, conditions=with_condition(status.conditions, self._condition(pod, *failure[1:]))
                )
            if status != pod.status:
                with contextlib.suppress(NotFound):
                    written = await self._runtime.client.update(pod, replace(pod, status=status), "status")
        self._writes.hold(key)
        if written:
            self._pods.after_write(written, partial(self._seen, key, failure))
        else:
            self._seen(key, failure)

    def _seen(self, key: Key, failure: object) -> None:
        if self._failures.get(key) is failure:
            self._failures.pop(key, None)
        self._writes.release(key)

    def _condition(self, pod: Pod, reason: str, message: str) -> PodCondition:
        return PodCondition(
            type="PodScheduled",
            status="False",
            reason=reason,
            message=message,
            observed_generation=pod.metadata.generation,
            last_transition_time=self._runtime.env.clock.now(),
        )


def _shows(pod: Pod, reason: str, message: str) -> bool:
    shown = find_condition(pod.status.conditions, "PodScheduled")
    return shown is not None and (shown.status, shown.reason, shown.message) == ("False", reason, message)
