"""`wait_for`: moves the clock, or on a served cluster waits, until an object is as wanted."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

from kubeling.api.codec import to_json
from kubeling.api.objects import T, with_metadata
from kubeling.base.durations import Duration, seconds
from kubeling.client.protocol import Kind
from kubeling.cluster.simulation import Simulation

_GONE = "delete"
_VIRTUAL_TIMEOUT, _REAL_TIMEOUT = "1h", "30s"
_POLL_SECONDS = 0.02


class WaitFailed(AssertionError):
    """The message shows the object as it stands."""


def _holds(until: str | Callable[[Any], object] | None, obj: object) -> bool:
    if until == _GONE or obj is None or until is None:
        return (obj is None) == (until == _GONE)
    if callable(until):
        return bool(until(obj))
    status, (type, _, state) = to_json(obj).get("status") or {}, until.partition("=")
    conditions = [(each.get("type"), each.get("status")) for each in status.get("conditions") or ()]
    return status.get("phase") == until or (type, state or "True") in conditions


async def wait_for(
    self: Simulation,
    kind: Kind[T],
    name: str,
    until: str | Callable[[T], object] | None = None,
    namespace: str = "default",
    *,
    timeout: Duration | None = None,
) -> T:
    """Returns the object once it exists and `until` holds. Raises WaitFailed.

    `until` is a function of the object, a condition ("Available", "Ready=False"), a phase, or "delete". The timeout
    is an hour of virtual time. Once the cluster is served it is 30 real seconds, since outside work is invisible.
    """
    clock, in_real_time = self.env.clock, self.loop.flowing
    timeout = (_REAL_TIMEOUT if in_real_time else _VIRTUAL_TIMEOUT) if timeout is None else timeout
    deadline = clock.time() + seconds(timeout)
    while True:
        wait = await self.next_timer()
        obj = await self.get(kind, name, namespace)
        if _holds(until, obj):
            return cast(T, obj)
        if clock.time() >= deadline:
            raise _failure(kind, name, obj, f"{timeout} has passed" if isinstance(timeout, str) else "its time is up")
        if in_real_time:
            await asyncio.sleep(_POLL_SECONDS)
        elif wait is None:
            raise _failure(kind, name, obj, "nothing is left that could change it")
        else:
            self.loop.skip(min(wait, deadline - clock.time()))


def _failure(kind: Kind[T], name: str, obj: T | None, why: str) -> WaitFailed:
    from kubeling.base import yaml

    state = (
        f"It stands as:\n{yaml.dump(to_json(with_metadata(obj, managed_fields=())))}" if obj else "It does not exist."
    )
    return WaitFailed(f"gave up waiting for {getattr(kind, '__name__', kind)} {name}: {why}. {state}")
