"""`simulate`: takes the steps, and reports how the cluster ended up and what happened on the way."""

from collections.abc import Sequence

from kubeling.api.core_v1 import Node, Pod
from kubeling.api.objects import key_of
from kubeling.apiserver.pipeline import ApiServer
from kubeling.rules.pods import is_ready
from kubeling.whatif import growth, nodes
from kubeling.whatif.causes import Inquiry
from kubeling.whatif.copy import Copy
from kubeling.whatif.report import PodOutcome, Refusal, Report, WorkloadOutcome
from kubeling.whatif.scenario import Step
from kubeling.whatif.steps import Player
from kubeling.whatif.workloads import Count, trouble_of

_MOST_EXPLAINED = 10


def pod_outcomes(api: ApiServer) -> list[PodOutcome]:
    return [
        PodOutcome(*key_of(pod), pod.spec.node_name or None, pod.status.phase, is_ready(pod), trouble_of(pod))
        for pod in api.stored(Pod).listed()
    ]


async def simulate(copy: Copy, steps: Sequence[Step]) -> Report:
    """Raises InputError."""
    player, models = Player(copy), nodes.shapes(copy.api.stored(Node).listed())
    await player.play(steps)
    report = await _report(copy, player)
    if growth.waiting_for_room(copy):
        copy.depends_on_placement()
        copy.depends_on("DaemonSet")
    if any(move.successor for move in report.moves):
        copy.notes.append("A pod with no script and no dumped sibling is ready as soon as it starts.")
    copy.qualified(report)
    usable = [
        each
        for each in models
        if not any(lost.matches(nodes.fresh_like(each, "new").metadata.labels) for lost in player.given_up)
    ]
    report.extra_nodes = await growth.grow(
        copy, usable, [each.node for each in player.drains if not (each.completed or each.forced)]
    )
    report.unhelped = len(growth.waiting_for_room(copy))
    return report


async def _report(copy: Copy, player: Player) -> Report:
    history, inquiry = copy.history, Inquiry(copy)
    counts = dict(sorted((dict.fromkeys(history.lost, Count(1, 0)) | inquiry.counts).items()))
    workloads = {
        each: WorkloadOutcome(
            each.kind, each.namespace, each.name, *count, each in copy.unready_in_dump, history.availability(each)
        )
        for each, count in counts.items()
    }
    short = sorted(
        (each for each, count in counts.items() if count.ready < count.desired), key=copy.unready_in_dump.__contains__
    )
    use = nodes.node_use(copy.api)
    return Report(
        ready=not any(each.fails for each in workloads.values()),
        seconds=history.elapsed,
        steps=player.taken,
        workloads=list(workloads.values()),
        pods=pod_outcomes(copy.api),
        moves=history.moves(),
        drains=player.drains,
        refusals=[
            Refusal(f"{each.kind}/{each.name}", each.namespace, message)
            for each in short
            if (message := await inquiry.refusal(each))
        ],
        nodes=use,
        pools=nodes.pool_use(use),
        explanations=[await inquiry.of_workload(each) for each in short[:_MOST_EXPLAINED]],
    )
