"""What a failed test is told about its cluster: the seed, the last changes and events, and why pods are pending."""

from datetime import UTC, datetime
from typing import Any

from kubeling.api.codec import to_json
from kubeling.api.conditions import find_condition
from kubeling.api.core_v1 import Pod
from kubeling.api.objects import Object, display, key_of
from kubeling.base.text import printable
from kubeling.cluster.simulation import Simulation
from kubeling.storage.table import Change
from kubeling.testing.end_state import differences

_LINES, _PENDING_PODS = 40, 10


def named(obj: Object) -> str:
    return f"{obj.kind} {display(key_of(obj))}"


def clock_face(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%H:%M:%S.%f")[:-3]


def _described(change: Change[Any]) -> str:
    _, old, new = change
    if old is None or new is None:
        return f"{'created' if new else 'deleted'}  {named(new or old)}"  # type: ignore[arg-type]
    paths = [
        path
        for path, _, _ in differences(to_json(old), to_json(new))
        if not path.startswith(("metadata.managedFields", "metadata.resourceVersion"))
    ]
    return f"changed  {named(new)}: {', '.join(paths[:4])}{', ...' * (len(paths) > 4)}"


def _why_pending(pod: Pod) -> str:
    if (scheduled := find_condition(pod.status.conditions, "PodScheduled")) is None:
        return f"no scheduler has looked at it (its schedulerName is {pod.spec.scheduler_name})"
    statuses = (*pod.status.init_container_statuses, *pod.status.container_statuses)
    waits = (
        f"{each.name}: {each.state.waiting.reason} {each.state.waiting.message}"
        for each in statuses
        if each.state.waiting
    )
    return scheduled.message or next(waits, f"{pod.spec.node_name} has not started it yet").strip()


async def report(simulation: Simulation) -> str:
    entries = [(change.revision, time, _described(change)) for time, change in list(simulation.store.recent)[-_LINES:]]
    for event in (await simulation.events())[-_LINES:]:
        about, revision = event.involved_object, int(event.metadata.resource_version)
        # An Event knows only its second. The change before it knows better.
        time = max(
            [
                (event.last_timestamp or datetime.min.replace(tzinfo=UTC)).timestamp(),
                *(at for number, at, _ in entries if number < revision),
                0,
            ]
        )
        entries.append(
            (revision, time, f"{event.type.lower():8} {about.kind} {about.name}: {event.reason}: {event.message}")
        )
    pending = await simulation.list(Pod, fields="status.phase=Pending")
    lines = [
        f"seed {simulation.assembly.settings.seed}; the time is {(await simulation.now()).isoformat()}",
        *(f"{clock_face(time)}  {text}" for _, time, text in sorted(entries)[-_LINES:]),
        *(f"{named(pod)} is pending: {_why_pending(pod)}" for pod in pending[:_PENDING_PODS]),
        *[f"and {len(pending) - _PENDING_PODS} more pods are pending"] * (len(pending) > _PENDING_PODS),
    ]
    return "\n".join(map(printable, lines))
