"""Pods that have a node, and are held until each Permit plugin allows them or one rejects them."""

import asyncio
from collections.abc import Mapping
from functools import partial

from kubeling.api.core_v1 import Pod
from kubeling.base.environment import Environment
from kubeling.scheduler.framework import Plugin, Unschedulable

_LONGEST_WAIT = 15 * 60


class WaitingPod:
    def __init__(self, env: Environment, pod: Pod, node: str, seconds: Mapping[Plugin, float]) -> None:
        self.pod, self.node = pod, node
        self._decided = asyncio.Event()
        self._rejection: str | None = None
        self._timers = {
            plugin: env.call_later(min(wait, _LONGEST_WAIT), partial(self._time_out, plugin, min(wait, _LONGEST_WAIT)))
            for plugin, wait in seconds.items()
        }

    def allow(self, plugin: Plugin) -> None:
        if timer := self._timers.pop(plugin, None):
            timer.cancel()
        if not self._timers:
            self._decided.set()

    def reject(self, message: str) -> None:
        """Does nothing once the pod has been let through or rejected."""
        if not self._decided.is_set():
            self._rejection = message
            for plugin in list(self._timers):
                self.allow(plugin)

    async def outcome(self) -> None:
        """Raises Unschedulable if the pod is rejected."""
        await self._decided.wait()
        if self._rejection is not None:
            raise Unschedulable(self._rejection)

    def _time_out(self, plugin: Plugin, seconds: float) -> None:
        self.reject(f"rejected due to timeout after waiting {seconds:g}s at plugin {plugin.name}")
