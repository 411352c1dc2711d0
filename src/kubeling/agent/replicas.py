"""Work is per template: a pod starts exactly as its twin did a moment ago, so the twin's outcome is reused."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from kubeling.agent.host import Host
from kubeling.api.core_v1 import Pod, PodIP, PodStatus
from kubeling.api.model import replace
from kubeling.client.occurrence import Occurrence
from kubeling.client.protocol import Client

Report = tuple[str, str, str, str]
"""An event without its pod: the field path, type, reason and message."""


def record(client: Client, pod: Pod, time: float, events: Sequence[Report]) -> None:
    meta = pod.metadata
    subject = (time, "kubelet", pod.spec.node_name, "v1", "Pod", meta.namespace, meta.name, meta.uid)
    for event in events:
        client.record(Occurrence._make(subject + event))


def likeness(pod: Pod, now: datetime) -> Hashable | None:
    """All that the start of an unscripted pod depends on, once admitted. None for one that takes more than a step."""
    spec, meta = pod.spec, pod.metadata
    if pod.status.start_time or meta.deletion_timestamp or spec.restart_policy != "Always":
        return None
    if spec.init_containers or spec.ephemeral_containers or spec.readiness_gates or spec.active_deadline_seconds:
        return None
    return meta.namespace, meta.generation, spec.containers, spec.volumes, pod.status, now


class Start(NamedTuple):
    """How one pod went from bound to at rest."""

    uid: str
    status: PodStatus
    time: float
    events: Sequence[Report]

    def repeat(self, pod: Pod, host: Host, client: Client) -> PodStatus:
        meta, hosts, address = pod.metadata, host.addresses, host.address_for(pod)
        record(client, pod, self.time, self.events)
        containers = [
            replace(each, container_id=each.container_id.replace(self.uid, meta.uid))
            for each in self.status.container_statuses
        ]
        return replace(
            self.status,
            host_ip=hosts[0].ip if hosts else "",
            host_ips=hosts,
            pod_ip=address,
            pod_ips=(PodIP(ip=address),),
            container_statuses=tuple(containers),
        )
