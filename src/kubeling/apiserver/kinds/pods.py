"""Pods and their bindings."""

from operator import attrgetter
from typing import Any

from kubeling.api.catalog import resource_of
from kubeling.api.core_v1 import Binding, Pod, PodCondition, PodStatus
from kubeling.api.model import replace
from kubeling.apiserver.binding import bind
from kubeling.apiserver.eviction import evict
from kubeling.apiserver.kind import Kind, Strategy, Write
from kubeling.rules.pods import has_ended, qos_class

_PENDING = {qos: PodStatus(phase="Pending", qos_class=qos) for qos in ("Guaranteed", "Burstable", "BestEffort")}


def _prepare(write: Write[Pod]) -> Pod:
    if write.old:
        return write.new
    status = _PENDING[qos_class(write.new.spec)]
    if write.new.spec.scheduling_gates:
        gated = PodCondition(
            type="PodScheduled",
            status="False",
            reason="SchedulingGated",
            message="Scheduling is blocked due to non-empty scheduling gates",
            last_transition_time=write.now,
        )
        status = replace(status, conditions=(gated,))
    return replace(write.new, status=status)


def _grace(pod: Pod, asked: int | None) -> int:
    if not pod.spec.node_name or has_ended(pod):
        return 0
    return pod.spec.termination_grace_period_seconds or 0 if asked is None else asked


KINDS: tuple[Kind[Any], ...] = (
    Kind(
        resource_of(Pod),
        Strategy(prepare=_prepare),
        actions={("create", "binding"): bind, ("create", "eviction"): evict},
        generation=("spec",),
        fields={
            "spec.nodeName": attrgetter("spec.node_name"),
            "spec.restartPolicy": attrgetter("spec.restart_policy"),
            "spec.schedulerName": attrgetter("spec.scheduler_name"),
            "spec.serviceAccountName": attrgetter("spec.service_account_name"),
            "spec.hostNetwork": lambda pod: str(pod.spec.host_network).lower(),
            "status.phase": attrgetter("status.phase"),
            "status.podIP": attrgetter("status.pod_ip"),
            "status.nominatedNodeName": attrgetter("status.nominated_node_name"),
        },
        grace=_grace,
        returns_deleted=True,
    ),
    Kind(resource_of(Binding), actions={("create", ""): bind}),
)
