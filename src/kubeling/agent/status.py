"""A pod's status as a kubelet writes it. Replicas that are in the same state share its parts."""

import hashlib
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from kubeling.agent.runtimes.protocol import NO_STATE, AnyContainer, Run
from kubeling.api.conditions import find_condition, with_condition
from kubeling.api.core_v1 import (
    ContainerState,
    ContainerStateTerminated,
    ContainerStateWaiting,
    ContainerStatus,
    PodCondition,
    PodReadinessGate,
    VolumeMountStatus,
)
from kubeling.api.model import replace

Conditions = tuple[PodCondition, ...]

LOST = ContainerState(
    terminated=ContainerStateTerminated(
        exit_code=137,
        reason="ContainerStatusUnknown",
        message="The container could not be located when the pod was terminated",
    )
)
_OWN_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")


@lru_cache(256)
def waiting(reason: str, message: str = "") -> ContainerState:
    return ContainerState(waiting=ContainerStateWaiting(reason=reason, message=message))


@lru_cache(4096)
def unstarted(container: AnyContainer, state: ContainerState) -> ContainerStatus:
    mounts = tuple(
        VolumeMountStatus(
            name=mount.name,
            mount_path=mount.mount_path,
            read_only=mount.read_only,
            recursive_read_only="Disabled" if mount.read_only else None,
        )
        for mount in container.volume_mounts
    )
    return ContainerStatus(name=container.name, state=state, image=container.image, started=False, volume_mounts=mounts)


@lru_cache(4096)
def _created(container: AnyContainer, image: str) -> ContainerStatus:
    digest = hashlib.sha256(image.encode()).hexdigest()
    repository = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
    return replace(
        unstarted(container, NO_STATE),
        image=image,
        image_id=image if "@" in image else f"{repository}@sha256:{digest}",
        allocated_resources=container.resources.requests,
        resources=container.resources,
    )


def of_run(
    container: AnyContainer,
    run: Run,
    old: ContainerStatus | None,
    held_up: ContainerState | None,
    started: bool,
    ready: bool,
) -> ContainerStatus:
    """`held_up` is why it waits, if it does."""
    state, last = run.state, run.last_state
    if held_up:
        state, last = held_up, state if state.terminated else last
    return replace(
        old if old and old.container_id == run.id else _created(container, run.image),
        container_id=run.id,
        restart_count=run.attempt,
        state=state,
        last_state=last,
        started=started,
        ready=ready,
    )


class Standing(NamedTuple):
    """All that a pod's conditions follow from."""

    phase: str
    has_sandbox: bool
    incomplete: tuple[str, ...]
    """Its init containers that are not through."""
    unready: tuple[str, ...]
    gates: tuple[PodReadinessGate, ...]
    generation: int


@lru_cache(1024)
def conditions(old: Conditions, standing: Standing, now: datetime) -> Conditions:
    """Other parties' conditions come first, as they stand."""
    phase, has_sandbox, incomplete, unready, gates, generation = standing
    containers_ready = _listing("ContainersNotReady", "unready", unready)
    initialized = _listing("ContainersNotInitialized", "incomplete", incomplete)
    if phase == "Succeeded":
        containers_ready, initialized = ("False", "PodCompleted", ""), ("True", "PodCompleted", "")
    elif phase == "Failed":
        containers_ready = ("False", "PodFailed", "")
    ready = _gated(old, gates) if containers_ready == _TRUE else containers_ready
    answers = (_TRUE if has_sandbox else ("False", "", ""), initialized, ready, containers_ready, _TRUE)
    new = [each for each in old if each.type not in _OWN_CONDITIONS]
    for type, (status, reason, message) in zip(_OWN_CONDITIONS, answers, strict=True):
        was = find_condition(old, type)
        since = was.last_transition_time if was and was.status == status else None
        new.append(
            PodCondition(
                type=type,
                observed_generation=generation,
                status=status,
                last_transition_time=since or now,
                reason=reason,
                message=message,
            )
        )
    return tuple(new)


def with_true(old: Conditions, type: str, now: datetime, reason: str = "", message: str = "") -> Conditions:
    new = PodCondition(type=type, status="True", last_transition_time=now, reason=reason, message=message)
    return with_condition(old, new)


_TRUE = ("True", "", "")


def _listing(reason: str, adjective: str, names: tuple[str, ...]) -> tuple[str, str, str]:
    return ("False", reason, f"containers with {adjective} status: [{' '.join(names)}]") if names else _TRUE


def _gated(present: Conditions, gates: tuple[PodReadinessGate, ...]) -> tuple[str, str, str]:
    problems = []
    for type in (gate.condition_type for gate in gates):
        if (condition := find_condition(present, type)) is None:
            problems.append(f'corresponding condition of pod readiness gate "{type}" does not exist.')
        elif condition.status != "True":
            problems.append(f'the status of pod readiness gate "{type}" is not "True", but {condition.status}')
    return ("False", "ReadinessGatesNotReady", ", ".join(problems)) if problems else _TRUE
