"""The scheduling queue: pods that are ready for an attempt, backing off, or parked until some event may help."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from kubeling.api.core_v1 import Pod
from kubeling.base.backoff import Backoff
from kubeling.base.clock import Timer, Work
from kubeling.base.environment import Environment, log
from kubeling.base.metrics import stopwatch
from kubeling.scheduler.framework import Plugin, Wake

SWEEP_SECONDS = 300
"""How long a pod stays parked before it is tried again anyway, in case a plugin's hints missed something."""

_MOST_REMEMBERED = 4096
_Slot = tuple[Any, int, "Entry"]


class Entry:
    """A pod that needs a node."""

    __slots__ = (
        "attempts",
        "cooling",
        "heard",
        "listening",
        "not_before",
        "pod",
        "serial",
        "state",
        "timer",
        "tried_at",
    )

    def __init__(self, pod: Pod, serial: int) -> None:
        self.pod, self.serial = pod, serial
        self.state = "new"
        """Then queued, trying, parked, gated, cooling or gone."""
        self.attempts, self.tried_at = 0, 0.0
        self.not_before = 0.0
        self.cooling: Work | None = None
        """Set after a failure whose back-off must be sat out, to say whether that is work in hand."""
        self.listening: dict[Plugin | None, Hashable] = {}
        self.heard = False
        """Whether a helpful event came while it was being tried."""
        self.timer: Timer | None = None


class Queue:
    def __init__(self, env: Environment, backoff: Backoff, sorter: Plugin, on_ready: Callable[[], None]) -> None:
        self._env, self._backoff, self._sorter, self._on_ready = env, backoff, sorter, on_ready
        self.entries: dict[str, Entry] = {}
        self._serials = itertools.count()
        self._active: list[_Slot] = []
        self._backing_off: list[_Slot] = []
        self._next_flush = math.inf
        self._parked: dict[Entry, float] = {}
        self._sweep: Timer | None = None
        self._listeners: dict[Plugin | None, dict[Hashable, dict[Entry, None]]] = {}
        self._wakes: dict[Plugin | None, list[Wake]] = {None: [Wake(None)]}
        self._offered: set[Hashable] = set()
        """The gists of events that help none of the pods that are still listening."""

    def put(self, pod: Pod) -> None:
        if (entry := self.entries.get(pod.metadata.uid)) is None:
            entry = self.entries[pod.metadata.uid] = Entry(pod, next(self._serials))
            self._push(entry)
            return
        entry.pod = pod
        if any(plugin and _reads(plugin, pod) != read for plugin, read in entry.listening.items()):
            self.wake(entry)

    def remove(self, uid: str) -> None:
        if entry := self.entries.pop(uid, None):
            self._move(entry, "gone")

    def pop(self) -> Entry | None:
        """Back-off only lets other pods go first: when there are none, it is cut short, as upstream does."""
        if self._backing_off and self._env.clock.time() >= self._next_flush:
            self._flush()
        while heap := self._active or self._backing_off:
            entry = heapq.heappop(heap)[2]
            if entry.state == "queued":
                entry.state, entry.heard, entry.cooling = "trying", False, None
                entry.tried_at = stopwatch()
                return entry
        return None

    def listen(self, entry: Entry, plugins: Iterable[Plugin]) -> None:
        """From now on these plugins are asked whether an event helps. With none, every event does."""
        listed: list[Plugin | None] = [*plugins]
        self._stop_listening(entry)
        for plugin in listed or [None]:
            if plugin and plugin not in self._wakes:
                self._wakes[plugin] = list(plugin.wakes()) or [Wake(None)]
            read = entry.listening[plugin] = plugin and _reads(plugin, entry.pod)
            if read not in self._listeners.get(plugin, ()):
                self._offered.clear()
            self._listeners.setdefault(plugin, {}).setdefault(read, {})[entry] = None

    def gate(self, entry: Entry, plugin: Plugin) -> None:
        self._move(entry, "gated")
        self.listen(entry, [plugin])

    def park(self, entry: Entry, plugins: Iterable[Plugin], *, cool: bool = False) -> None:
        """With `cool`, for a pod that had been given a node, its back-off cannot be cut short."""
        self._failed(entry)
        entry.cooling = self._env.if_progress() if cool else None
        self.listen(entry, plugins)
        self._parked[entry] = self._env.clock.time() + SWEEP_SECONDS
        self._sweep = self._sweep or self._env.call_at(self._parked[entry], self._sweep_parked)
        if entry.heard:
            self.wake(entry)

    def retry_later(self, entry: Entry, work: Work) -> None:
        self._failed(entry)
        entry.cooling = work
        self.wake(entry)

    def on_event(self, kind: object, old: object, new: object, flags: int) -> None:
        for plugin in list(self._listeners):
            for wake in self._wakes[plugin]:
                if flags & wake.when and (wake.kind is kind or wake.kind is None or wake.kind == kind):
                    self._offer(plugin, wake, old, new)

    def _offer(self, plugin: Plugin | None, wake: Wake, old: object, new: object) -> None:
        if wake.gist:
            event = (wake, old and wake.gist(old), new and wake.gist(new))
            if event in self._offered:
                return
            if len(self._offered) >= _MOST_REMEMBERED:
                self._offered.clear()
            self._offered.add(event)
        self.retry(plugin, lambda pod: _helps(wake, pod, old, new))

    def retry(self, plugin: Plugin | None, helps: Callable[[Pod], bool] = lambda pod: True) -> None:
        """Pods of which the plugin reads the same are asked about once."""
        for alike in list(self._listeners.get(plugin, {}).values()):
            if alike and helps(next(iter(alike)).pod):
                for entry in list(alike):
                    self.wake(entry)

    def wake(self, entry: Entry) -> None:
        if entry.state == "trying":
            entry.heard = True
            self._stop_listening(entry)
        elif entry.state not in ("parked", "gated"):
            return
        elif entry.cooling is None or entry.not_before <= self._env.clock.time():
            self._push(entry)
        else:
            self._move(entry, "cooling")
            why = f"scheduler: pod {entry.pod.metadata.namespace}/{entry.pod.metadata.name} is backing off"
            entry.timer = self._env.call_at(entry.not_before, lambda: self._push(entry), work=entry.cooling, why=why)

    def _failed(self, entry: Entry) -> None:
        self._move(entry, "parked")
        entry.attempts += 1
        entry.serial = next(self._serials)
        entry.not_before = self._env.clock.time() + self._backoff.delay(entry.attempts)

    def _push(self, entry: Entry) -> None:
        early = entry.state == "parked" and entry.not_before > self._env.clock.time()
        self._move(entry, "queued")
        slot = (_rank(self._sorter, entry.pod), entry.serial, entry)
        heapq.heappush(self._backing_off if early else self._active, slot)
        if early:
            self._next_flush = min(self._next_flush, math.ceil(entry.not_before))
        self._on_ready()

    def _flush(self) -> None:
        now = self._env.clock.time()
        self._active += [slot for slot in self._backing_off if slot[2].not_before <= now]
        self._backing_off = [slot for slot in self._backing_off if slot[2].not_before > now]
        self._next_flush = math.floor(now) + 1
        heapq.heapify(self._active)
        heapq.heapify(self._backing_off)

    def _move(self, entry: Entry, state: str) -> None:
        if entry.timer:
            entry.timer.cancel()
        entry.state, entry.timer = state, None
        if entry.listening:
            self._stop_listening(entry)
        if self._parked.pop(entry, None) and not self._parked and self._sweep:
            self._sweep.cancel()
            self._sweep = None

    def _stop_listening(self, entry: Entry) -> None:
        while entry.listening:
            plugin, read = entry.listening.popitem()
            groups = self._listeners[plugin]
            del groups[read][entry]
            if not groups[read]:
                del groups[read]
                if not groups:
                    del self._listeners[plugin]

    def _sweep_parked(self) -> None:
        self._sweep, now = None, self._env.clock.time()
        for entry in list(itertools.takewhile(lambda each: self._parked[each] <= now + 1, self._parked)):
            self.wake(entry)
        if self._parked:
            self._sweep = self._env.call_at(next(iter(self._parked.values())), self._sweep_parked)


def _rank(sorter: Plugin, pod: Pod) -> tuple[Any, ...]:
    try:
        return False, sorter.queue_sort(pod)
    except Exception:
        log.exception("scheduler: %s raised, so pod %s goes last", sorter.name, pod.metadata.name)
        return (True,)


def _reads(plugin: Plugin, pod: Pod) -> Hashable:
    try:
        return plugin.reads(pod)
    except Exception:
        return Plugin.reads(plugin, pod)


def _helps(wake: Wake, pod: Pod, old: object, new: object) -> bool:
    try:
        return wake.hint is None or bool(wake.hint(pod, old, new))
    except Exception:
        log.warning("scheduler: a queueing hint raised, so pod %s is tried again", pod.metadata.name, exc_info=True)
        return True
