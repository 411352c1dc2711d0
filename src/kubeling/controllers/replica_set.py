"""ReplicaSets and ReplicationControllers: as many pods as were asked for."""

from kubeling.api.apps_v1 import ReplicaSet, ReplicaSetCondition
from kubeling.api.conditions import find_condition, without_condition
from kubeling.api.core_v1 import Pod, PodTemplateSpec, ReplicationController, ReplicationControllerCondition
from kubeling.api.errors import ApiError
from kubeling.api.model import replace
from kubeling.api.objects import controller_of
from kubeling.api.selectors import selector
from kubeling.controllers.deletion_order import least_valuable_first
from kubeling.controllers.pod_control import BURST, create_pods, delete_pods, is_available, pod_from
from kubeling.rules.pods import is_active, is_ready
from kubeling.runtime.cache import matching
from kubeling.runtime.changes import Changed
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.indexes import BY_CONTROLLER
from kubeling.runtime.triggers import owns

Replicated = ReplicaSet | ReplicationController

_PODS = owns(
    Pod,
    adopt=True,
    claims=lambda _, pod: is_active(pod) or controller_of(pod) is not None,  # an orphan that has ended is left alone
    when=Changed.POD_PHASE | Changed.POD_READINESS | Changed.DELETION,
)


@controller(ReplicaSet, _PODS, name="replicaset")
async def replica_set(owner: ReplicaSet, ctx: Context) -> None:
    await _replicate(owner, owner.spec.template, ctx)


@controller(ReplicationController, _PODS, name="replicationcontroller", component="replication-controller")
async def replication_controller(owner: ReplicationController, ctx: Context) -> None:
    await _replicate(owner, owner.spec.template or PodTemplateSpec(), ctx)


async def _replicate(owner: Replicated, template: PodTemplateSpec, ctx: Context) -> None:
    pods = list(filter(is_active, ctx.owned(Pod)))
    missing = 0 if owner.metadata.deletion_timestamp else (owner.spec.replicas or 0) - len(pods)
    try:
        if missing > 0:
            await create_pods(owner, [pod_from(template, owner, ctx)] * min(missing, BURST), ctx)
        elif missing < 0:
            surplus = least_valuable_first(pods, ctx.now, _siblings(owner, ctx))[: min(-missing, BURST)]
            await delete_pods(owner, surplus, ctx)
    except ApiError as error:
        await _report(owner, template, pods, ctx, ("FailedCreate" if missing > 0 else "FailedDelete", str(error)))
        raise
    await _report(owner, template, pods, ctx)


def _siblings(owner: Replicated, ctx: Context) -> list[Pod]:
    """The pods of every ReplicaSet of the same Deployment. As upstream, none for one that has no controller."""
    if (parent := controller_of(owner)) is None:
        return []
    family = ctx.cache(type(owner)).lookup(BY_CONTROLLER, parent.uid)
    return [pod for member in family for pod in ctx.owned(Pod, by=member) if is_active(pod)]


async def _report(
    owner: Replicated, template: PodTemplateSpec, pods: list[Pod], ctx: Context, failure: tuple[str, str] | None = None
) -> None:
    ready, wait = list(filter(is_ready, pods)), owner.spec.min_ready_seconds
    status = replace(
        owner.status,
        observed_generation=owner.metadata.generation,
        replicas=len(pods),
        fully_labeled_replicas=len(matching(pods, selector(template.metadata.labels))),
        ready_replicas=len(ready),
        available_replicas=sum(is_available(pod, wait, ctx) for pod in ready) if wait else len(ready),
    )
    conditions: tuple[ReplicaSetCondition | ReplicationControllerCondition, ...] = status.conditions
    if failure is None:
        conditions = without_condition(conditions, "ReplicaFailure")
    elif not find_condition(conditions, "ReplicaFailure"):
        cls = ReplicaSetCondition if isinstance(owner, ReplicaSet) else ReplicationControllerCondition
        conditions += (
            cls(
                type="ReplicaFailure",
                status="True",
                reason=failure[0],
                message=failure[1],
                last_transition_time=ctx.now,
            ),
        )
    await ctx.set_status(owner, replace(status, conditions=conditions))
