"""DaemonSets: one pod on every node that suits it."""

from collections.abc import Iterable

from kubeling.api.apps_v1 import ControllerRevision, DaemonSet
from kubeling.api.core_v1 import Node, Pod
from kubeling.api.objects import Key
from kubeling.controllers.daemon_set.daemons import model_pod, pinned_to, terrain_for
from kubeling.controllers.daemon_set.fleet import Fleet
from kubeling.controllers.history import REVISION_LABEL, latest_revision, trim_history
from kubeling.controllers.pod_control import BURST, create_pods, delete_pods
from kubeling.runtime.changes import Changed
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.informer import Informers
from kubeling.runtime.triggers import owns, watches


def _every_daemon_set(node: Node, informers: Informers) -> Iterable[Key]:
    return informers[DaemonSet].objects


@controller(
    DaemonSet,
    owns(Pod, adopt=True, when=Changed.POD_PHASE | Changed.POD_READINESS | Changed.DELETION),
    owns(ControllerRevision, adopt=True),
    watches(Node, _every_daemon_set, when=Changed.LABELS | Changed.NODE_TAINTS),
    name="daemonset",
)
async def daemon_set(owner: DaemonSet, ctx: Context) -> None:
    if owner.metadata.deletion_timestamp or not (revision := await latest_revision(owner, REVISION_LABEL, ctx)):
        return
    digest = revision.metadata.labels.get(REVISION_LABEL, "")
    model = model_pod(owner, digest, ctx)
    fleet = Fleet(owner, digest, terrain_for(model.spec, tuple(ctx.cache(Node))), ctx)
    plan = fleet.placement()
    if not (plan.create or plan.delete) and owner.spec.update_strategy.type == "RollingUpdate":
        plan = fleet.update()
    try:
        await create_pods(owner, [pinned_to(node, model) for node in plan.create[:BURST]], ctx)
        await delete_pods(owner, plan.delete[:BURST], ctx)
    finally:
        await ctx.set_status(owner, fleet.status())
    await trim_history(owner, [revision.metadata.name], lambda each: each.metadata.labels.get(REVISION_LABEL), ctx)
