"""What a running part is given: the clock, random streams, and ownership of its tasks and timers."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from kubeling.base.clock import Clock, Timer, Work
from kubeling.base.metrics import Family, Metrics, Reading
from kubeling.base.streams import Streams

log = logging.getLogger("kubeling")

_LONG_DELAY = 600


def _log_failure(where: str, error: BaseException) -> None:
    log.error("%s: %s", where, error, exc_info=error)


class Environment:
    """Closing one ends its tasks, its timers and its children, which is how a part is stopped or crashed."""

    def __init__(
        self,
        clock: Clock,
        streams: Streams,
        on_failure: Callable[[str, BaseException], None] = _log_failure,
        metrics: Metrics | None = None,
    ) -> None:
        self.clock = clock
        self.streams = streams
        self.metrics = metrics or Metrics()
        self.on_failure = on_failure
        """Told of every exception that points to a bug, with the name of what raised it."""
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._children: dict[Environment, None] = {}
        self._cleanups: list[Callable[[], object]] = []
        self.closed = False
        self.reports_refusals = False
        """Whether a request that the cluster will never accept counts as such an exception."""

    def child(self) -> "Environment":
        child = Environment(self.clock, self.streams, self.on_failure, self.metrics)
        self._children[child] = None
        child.on_close(lambda: self._children.pop(child))
        return child

    def spawn(self, work: Coroutine[Any, Any, object], name: str) -> asyncio.Task[Any]:
        task = self._loop.create_task(work, name=name)
        self._tasks[task] = None
        task.add_done_callback(self._finished)
        if self.closed:
            task.cancel()
        return task

    def call_at(self, when: float, callback: Callable[[], object], *, work: Work = False, why: object = "") -> Timer:
        """`when` is on the scale of `clock.time()`. `why` names the work if `settle` gives up on it."""
        return self.clock.call_at(when, callback, work=work, why=why, owner=self)

    def call_later(
        self, delay: float, callback: Callable[[], object], *, work: Work = False, why: object = ""
    ) -> Timer:
        return self.call_at(self.clock.time() + delay, callback, work=work, why=why)

    async def sleep(self, delay: float, *, work: Work = False, why: object = "") -> None:
        woken = asyncio.Event()
        timer = self.call_later(delay, woken.set, work=work, why=why)
        try:
            await woken.wait()
        finally:
            timer.cancel()

    def if_progress(self, delay: float = 0) -> Work:
        """For a retry's timer: it is work in hand only once something else has changed.

        A long delay is sat through once a turn. A schedule would write during each, and so call for the next.
        """
        clock, seen, turn = self.clock, self.clock.progress, self.clock.turn
        return lambda: clock.progress != seen and (delay < _LONG_DELAY or clock.turn != turn)

    def gauge(self, family: Family, read: Reading) -> None:
        """It is read at each scrape, for as long as this environment is open."""
        self.metrics.gauges[family].append(read)
        self.on_close(lambda: self.metrics.gauges[family].remove(read))

    def on_close(self, cleanup: Callable[[], object]) -> None:
        self._cleanups.append(cleanup)

    async def close(self) -> None:
        tasks = self._cancel()
        if others := [task for task in tasks if task is not asyncio.current_task()]:
            await asyncio.wait(others)

    def _cancel(self) -> list[asyncio.Task[Any]]:
        self.closed = True
        tasks = [task for child in list(self._children) for task in child._cancel()]
        while self._cleanups:
            self._cleanups.pop()()
        self.clock.cancel_owned(self)
        for task in self._tasks:
            task.cancel()
        return [*tasks, *self._tasks]

    def _finished(self, task: asyncio.Task[Any]) -> None:
        del self._tasks[task]
        if not task.cancelled() and (error := task.exception()):
            self.on_failure(task.get_name(), error)
