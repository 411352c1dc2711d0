"""Binding a pod to a node."""

from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from kubeling.api import errors, field_errors
from kubeling.api.conditions import with_condition
from kubeling.api.core_v1 import Binding, Pod, PodCondition, PodStatus
from kubeling.api.meta_v1 import StatusDetails
from kubeling.api.model import replace
from kubeling.apiserver import writes
from kubeling.apiserver.bodies import received
from kubeling.apiserver.kind import Write
from kubeling.apiserver.served import Served
from kubeling.client.request import Reply, Request

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer


async def bind(api: "ApiServer", served: Served[Any], request: Request) -> Reply:
    """Serves both pods/binding and bindings."""
    write = Write("CREATE", request, received(request, cast(Binding, request.body)), None, api.clock.now())
    await api.admission.mutate(write)
    _check(write.new)
    await api.admission.validate(write)
    asked, pods = write.new.metadata, api.registry.of(Pod)
    if not asked.name:
        raise errors.BadRequest("Name parameter required.")
    pod = await pods.get(asked.name, request.namespace)
    writes.require_uid(pods, pod, asked.uid)
    writes.require_version(pods, request, pod, asked.resource_version)
    if obstacle := _obstacle(pod):
        message = f'Operation cannot be fulfilled on pods/binding "{asked.name}": pod {asked.name} {obstacle}'
        raise errors.Conflict(message, StatusDetails(name=asked.name, kind="pods/binding"))
    meta = pod.metadata
    if asked.annotations:
        meta = replace(meta, annotations=meta.annotations | asked.annotations)
    spec = replace(pod.spec, node_name=write.new.target.name)
    if not request.dry_run:
        await pods.commit(pod, replace(pod, metadata=meta, spec=spec, status=_scheduled(pod.status, write.now)))
    return writes.CREATED


def _check(binding: Binding) -> None:
    problems = []
    if binding.target.kind not in ("", "Node"):
        problems.append(field_errors.not_supported("target.kind", binding.target.kind, ["Node", "<empty>"]))
    if not binding.target.name:
        problems.append(field_errors.required("target.name"))
    if problems:
        raise errors.Invalid(errors.aggregate(problems))


def _obstacle(pod: Pod) -> str:
    if pod.metadata.deletion_timestamp:
        return "is being deleted, cannot be assigned to a host"
    if pod.spec.node_name:
        return f'is already assigned to node "{pod.spec.node_name}"'
    return "has non-empty .spec.schedulingGates" if pod.spec.scheduling_gates else ""


@lru_cache(64)
def _scheduled(status: PodStatus, now: datetime) -> PodStatus:
    condition = PodCondition(type="PodScheduled", status="True", last_transition_time=now)
    return replace(status, conditions=with_condition(status.conditions, condition), nominated_node_name="")
