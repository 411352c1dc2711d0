"""The pod lifecycle event generator: what happened between two looks at a sandbox."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from kubeling.agent.runtimes.protocol import ContainerRuntime, Run, RuntimeFailure, Sandbox
from kubeling.api.objects import Key
from kubeling.base.environment import Environment, log

RELIST_SECONDS = 1

Happening = Literal["started", "died", "removed", "changed"]


class LifecycleEvent(NamedTuple):
    what: Happening
    container: str
    """Empty for the sandbox itself."""


def compare(old: Sandbox | None, new: Sandbox | None) -> list[LifecycleEvent]:
    before, after = old.runs if old else {}, new.runs if new else {}
    events = [LifecycleEvent("started", "")] if new and not old else []
    for name in {**before, **after}:
        if (was := before.get(name)) != (now := after.get(name)):
            events += [LifecycleEvent(what, name) for what in _transitions(was, now)]
    return [*events, LifecycleEvent("died", ""), LifecycleEvent("removed", "")] if old and not new else events


def _transitions(old: Run | None, new: Run | None) -> tuple[Happening, ...]:
    if old and (new is None or new.id != old.id):
        gone: tuple[Happening, ...] = ("died", "removed") if old.state.running else ("removed",)
        return gone + _transitions(None, new)
    if new is None:
        return ()
    if old and old.state == new.state:
        return ("changed",)
    if ended := new.state.terminated:
        return ("started", "died") if ended.started_at and not (old and old.state.running) else ("died",)
    return ("started",) if new.state.running else ("changed",)


def follow(containers: ContainerRuntime, env: Environment, changed: Callable[[Key], None]) -> None:
    """Calls `changed` for each pod to which something happens. A runtime that pushes its changes is not polled."""
    if not containers.watch(changed):
        env.spawn(_poll(containers, env, changed), "agent: relisting")


async def _poll(containers: ContainerRuntime, env: Environment, changed: Callable[[Key], None]) -> None:
    old: Mapping[Key, Sandbox] = {}
    while True:
        await env.sleep(RELIST_SECONDS)
        try:
            new = await containers.relist()
        except RuntimeFailure as error:
            log.warning("agent: the runtime could not list its sandboxes: %s", error)
            continue
        for key in {**old, **new}:
            if compare(old.get(key), new.get(key)):
                changed(key)
        old = new
