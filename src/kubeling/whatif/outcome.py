"""How a cluster's pods and workloads stand."""

from collections.abc import Callable
from typing import Any

import msgspec

from kubeling.api.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from kubeling.api.batch_v1 import Job
from kubeling.api.conditions import find_condition, is_true
from kubeling.api.core_v1 import Pod, ReplicationController
from kubeling.api.objects import Object, controller_of
from kubeling.client.protocol import Client
from kubeling.rules.pods import is_ready


class PodOutcome(msgspec.Struct):
    namespace: str
    name: str
    node: str | None
    phase: str
    ready: bool
    reason: str | None
    """Why it is not ready."""


class WorkloadOutcome(msgspec.Struct):
    kind: str
    namespace: str
    name: str
    desired: int
    ready: int


class Outcome(msgspec.Struct):
    ready: bool
    """Whether every workload is ready or finished."""
    workloads: list[WorkloadOutcome]
    pods: list[PodOutcome]


def _replicas(obj: Any) -> tuple[int, int]:
    return obj.spec.replicas, obj.status.ready_replicas


_COUNTS: dict[type[Object], Callable[[Any], tuple[int, int]]] = {
    Deployment: lambda obj: (obj.spec.replicas, min(obj.status.updated_replicas, obj.status.available_replicas)),
    StatefulSet: _replicas,
    ReplicaSet: _replicas,
    ReplicationController: _replicas,
    DaemonSet: lambda obj: (obj.status.desired_number_scheduled, obj.status.number_ready),
    Job: lambda obj: (int(not obj.spec.suspend), int(is_true(obj.status.conditions, "Complete"))),
    Pod: lambda obj: (1, int(is_ready(obj) or obj.status.phase == "Succeeded")),
}


def _reason(pod: Pod) -> str | None:
    if is_ready(pod) or pod.status.phase == "Succeeded":
        return None
    if (scheduled := find_condition(pod.status.conditions, "PodScheduled")) and scheduled.status != "True":
        return scheduled.message or scheduled.reason
    states = [status.state for status in (*pod.status.init_container_statuses, *pod.status.container_statuses)]
    return pod.status.reason or next((state.waiting.reason for state in states if state.waiting), "NotReady")


async def outcome_of(client: Client) -> Outcome:
    workloads = [
        WorkloadOutcome(obj.kind, obj.metadata.namespace, obj.metadata.name, *count(obj))
        for cls, count in _COUNTS.items()
        for obj in (await client.list(cls)).items
        if cls not in (Pod, ReplicaSet) or not controller_of(obj)
    ]
    pods = [
        PodOutcome(
            pod.metadata.namespace,
            pod.metadata.name,
            pod.spec.node_name or None,
            pod.status.phase,
            is_ready(pod),
            _reason(pod),
        )
        for pod in (await client.list(Pod)).items
    ]
    return Outcome(all(workload.ready >= workload.desired for workload in workloads), workloads, pods)
