"""DaemonSets: one pod on every node that suits it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kubeling.api import core_v1 as core
from kubeling.api.apps_v1 import ControllerRevision, DaemonSet
from kubeling.api.core_v1 import Node, Pod, PodSpec, Toleration
from kubeling.api.model import replace
from kubeling.api.objects import Key, display, key_of
from kubeling.base.backoff import Backoff
from kubeling.controllers.history import REVISION_LABEL, latest_revision, trim_history
from kubeling.controllers.pod_control import BURST, create_pods, delete_pods, is_available, pod_from
from kubeling.rules.placement import matches_node_affinity, required_node_affinity, untolerated_taint
from kubeling.rules.pods import has_ended, is_ready
from kubeling.rules.templates import scaled, with_labels
from kubeling.runtime.changes import Changed
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.informer import Informers
from kubeling.runtime.triggers import owns, watches

_TOLERATED = (
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
)
_REPLACING_FAILED = Backoff(1, 900)


class _Failures(dict[tuple[Key, str], tuple[int, float]]):
    """By DaemonSet and node: how many pods in a row have ended there, and when the last was removed."""


@dataclass
class _Plan:
    create: list[str] = field(default_factory=list)
    """Names of nodes."""
    delete: list[Pod] = field(default_factory=list)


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
    fleet = _Fleet(owner, revision.metadata.labels.get(REVISION_LABEL, ""), ctx)
    plan = fleet.placement()
    if not (plan.create or plan.delete) and owner.spec.update_strategy.type == "RollingUpdate":
        plan = fleet.update()
    try:
        await create_pods(owner, [fleet.pod_for(node) for node in plan.create[:BURST]], ctx)
        await delete_pods(owner, plan.delete[:BURST], ctx)
    finally:
        await fleet.report()
    used = {fleet.hash, *(pod.metadata.labels.get(REVISION_LABEL) for pod in ctx.owned(Pod))}
    await trim_history(
        owner,
        [each for each in ctx.owned(ControllerRevision) if each.metadata.labels.get(REVISION_LABEL) not in used],
        ctx,
    )


def _tolerant(spec: PodSpec) -> PodSpec:
    """A daemon stays through the troubles that drive other pods away."""
    troubles = [*_TOLERATED, *[("network-unavailable", "NoSchedule")] * spec.host_network]
    added = {(f"node.kubernetes.io/{name}", effect) for name, effect in troubles}
    own = (each for each in spec.tolerations if (each.key, each.effect) not in added)
    return replace(
        spec,
        tolerations=(
            *own,
            *(
                Toleration(key=f"node.kubernetes.io/{name}", operator="Exists", effect=effect)
                for name, effect in troubles
            ),
        ),
    )


def _node_of(pod: Pod) -> str:
    if pod.spec.node_name or not (required := required_node_affinity(pod.spec)):
        return pod.spec.node_name
    return next(
        (name for term in required.node_selector_terms for each in term.match_fields for name in each.values), ""
    )


class _Fleet:
    """A DaemonSet's pods and the cluster's nodes, side by side."""

    def __init__(self, owner: DaemonSet, hash: str, ctx: Context) -> None:
        self.owner, self.hash, self.ctx = owner, hash, ctx
        generation = owner.metadata.annotations.get("deprecated.daemonset.template.generation", "1")
        template = with_labels(owner.spec.template, {REVISION_LABEL: hash, "pod-template-generation": generation})
        self.model = pod_from(replace(template, spec=_tolerant(template.spec)), owner, ctx)
        self.pods: dict[str, list[Pod]] = {}
        for pod in sorted(ctx.owned(Pod), key=lambda pod: (not pod.spec.node_name, pod.metadata.creation_timestamp)):
            if not (pod.metadata.deletion_timestamp and has_ended(pod)):
                self.pods.setdefault(_node_of(pod), []).append(pod)
        spec = self.model.spec
        suiting = [
            node
            for node in ctx.cache(Node)
            if spec.node_name in ("", node.metadata.name) and matches_node_affinity(spec, node)
        ]
        self.wanted = dict.fromkeys(
            node.metadata.name for node in suiting if not untolerated_taint(node.spec.taints, spec.tolerations)
        )
        self.allowed = {
            node.metadata.name
            for node in suiting
            if not untolerated_taint(node.spec.taints, spec.tolerations, ["NoExecute"])
        }
        """Where a pod that is there may stay."""
        rolling = (
            owner.spec.update_strategy.rolling_update if owner.spec.update_strategy.type == "RollingUpdate" else None
        )
        self.surge = scaled(rolling.max_surge, len(self.wanted), round_up=True) if rolling else 0
        self.most_unavailable = (
            scaled(rolling.max_unavailable, len(self.wanted), round_up=True) if rolling else 0
        ) or int(not self.surge)

    def pod_for(self, node: str) -> Pod:
        """It goes through the scheduler, with an affinity for that node alone."""
        spec = self.model.spec
        named = core.NodeSelectorRequirement(key="metadata.name", operator="In", values=(node,))
        required = core.NodeSelector(node_selector_terms=(core.NodeSelectorTerm(match_fields=(named,)),))
        affinity = spec.affinity or core.Affinity()
        pinned = replace(
            affinity.node_affinity or core.NodeAffinity(), required_during_scheduling_ignored_during_execution=required
        )
        return replace(self.model, spec=replace(spec, affinity=replace(affinity, node_affinity=pinned)))

    def _is_updated(self, pod: Pod) -> bool:
        return pod.metadata.labels.get(REVISION_LABEL) == self.hash

    def _is_available(self, pod: Pod) -> bool:
        return not pod.metadata.deletion_timestamp and is_available(pod, self.owner.spec.min_ready_seconds, self.ctx)

    def placement(self) -> _Plan:
        plan, nodes = _Plan(create=[node for node in self.wanted if node not in self.pods]), self.ctx.cache(Node)
        for node, pods in self.pods.items():
            staying = [pod for pod in pods if not pod.metadata.deletion_timestamp]
            if node not in self.allowed:  # a pod bound to a node that has gone is the pod garbage collector's
                plan.delete += [pod for pod in staying if nodes.get(node) or not pod.spec.node_name]
                continue
            running = [pod for pod in staying if not has_ended(pod)]
            if len(running) < len(staying) and self._may_replace_failed(node):
                plan.delete += [self._found_ended(pod, node) for pod in staying if has_ended(pod)]
            if len(running) > 1:
                plan.delete += self._duplicates(running)
        return plan

    def _found_ended(self, pod: Pod, node: str) -> Pod:
        phase, failed = pod.status.phase, pod.status.phase == "Failed"
        found = f"Found {phase.lower()} daemon pod {display(key_of(pod))} on node {node}"
        message = f"{found}, will try to {'kill' if failed else 'delete'} it"
        self.ctx.event(self.owner, f"{phase}DaemonPod", message, warning=failed)
        return pod

    def _duplicates(self, running: list[Pod]) -> list[Pod]:
        """While surging, an old pod stays beside a new one until that is available."""
        new = next(filter(self._is_updated, running), None)
        old = next((pod for pod in running if not self._is_updated(pod)), None)
        if not (self.surge and new and old):
            return running[1:]
        keep = [new] if self._is_available(new) or not is_ready(old) else [new, old]
        return [pod for pod in running if pod not in keep]

    def _may_replace_failed(self, node: str) -> bool:
        failures, ctx = self.ctx.state(_Failures), self.ctx
        count, last = failures.get((ctx.key, node), (0, 0))
        count = count if ctx.time - last < 2 * _REPLACING_FAILED.longest else 0
        if count and not ctx.reached(last + _REPLACING_FAILED.delay(count)):
            return False
        failures[ctx.key, node] = (count + 1, ctx.time)
        return True

    def update(self) -> _Plan:
        """An old pod that is unavailable is replaced at once, and the others as the limits allow."""
        broken: list[Pod] = []
        sound: list[Pod] = []
        in_flux = 0
        for node, pods in self.pods.items():
            if node not in self.allowed:
                continue
            old = [pod for pod in pods if not self._is_updated(pod) and not pod.metadata.deletion_timestamp]
            if len(old) == len(pods) == 1:
                (sound if self._is_available(old[0]) else broken).append(old[0])
            elif bool(old) if self.surge else not all(map(self._is_available, pods)):
                in_flux += 1
        if self.surge:
            # Where no new pod may start beside it, a sound one just goes.
            stranded = [pod for pod in sound if _node_of(pod) not in self.wanted]
            urgent, others = ([node for node in map(_node_of, old) if node in self.wanted] for old in (broken, sound))
            return _Plan(create=urgent + others[: max(self.surge - in_flux, 0)], delete=stranded)
        return _Plan(delete=broken + sound[: max(self.most_unavailable - in_flux - len(broken), 0)])

    async def report(self) -> None:
        oldest = [self.pods[node][0] for node in self.wanted if node in self.pods]
        available = sum(is_available(pod, self.owner.spec.min_ready_seconds, self.ctx) for pod in oldest)
        status = replace(
            self.owner.status,
            observed_generation=self.owner.metadata.generation,
            desired_number_scheduled=len(self.wanted),
            current_number_scheduled=len(oldest),
            updated_number_scheduled=sum(map(self._is_updated, oldest)),
            number_misscheduled=sum(node not in self.wanted and bool(self.ctx.get(Node, node)) for node in self.pods),
            number_ready=sum(map(is_ready, oldest)),
            number_available=available,
            number_unavailable=len(self.wanted) - available,
        )
        await self.ctx.set_status(self.owner, status)
