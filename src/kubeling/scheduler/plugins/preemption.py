"""DefaultPreemption: finds the node on which evicting pods of lower priority makes room at the least cost."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from kubeling.api.conditions import find_condition
from kubeling.api.core_v1 import Node, Pod
from kubeling.api.model import Struct
from kubeling.api.policy_v1 import PodDisruptionBudget
from kubeling.scheduler.attempt import Supposition
from kubeling.scheduler.evictions import PREEMPTED
from kubeling.scheduler.framework import Attempt, Changed, Plugin, Remedy, Wake
from kubeling.scheduler.nodes import Mask, Rows
from kubeling.scheduler.pod_info import PodInfo
from kubeling.scheduler.verdicts import Verdicts, summary


class _Candidate(NamedTuple):
    row: int
    victims: list[PodInfo]
    violations: int

    def cost(self) -> tuple[float, ...]:
        foremost = min(self.victims, key=_importance)
        # The offset makes every victim add to the sum, even one of negative priority.
        priorities = sum(victim.priority + 2**31 for victim in self.victims)
        return self.violations, foremost.priority, priorities, len(self.victims), -_importance(foremost)[1]


class DefaultPreemption(Plugin):
    needs = (PodDisruptionBudget,)

    class Args(Struct):
        min_candidate_nodes_percentage: Annotated[int, msgspec.Meta(ge=0, le=100)] = 10
        min_candidate_nodes_absolute: Annotated[int, msgspec.Meta(ge=0)] = 100

    args: Args

    def reads(self, pod: Pod) -> Hashable:
        return pod.spec.priority, pod.spec.preemption_policy, self._nominated(pod) and pod.metadata.uid

    def wakes(self) -> Iterable[Wake]:
        """A nominee looks again when its node changes: it may have room now, or be holding room in vain."""
        return [
            Wake(Pod, Changed.EXISTENCE, lambda pod, old, new: (new or old).spec.node_name == self._nominated(pod)),
            Wake(
                Node,
                Changed.DELETED | Changed.LABELS | Changed.SPEC | Changed.NODE_ALLOCATABLE,
                lambda pod, old, _: old.metadata.name == self._nominated(pod),
            ),
        ]

    def post_filter(self, attempt: Attempt, verdicts: Verdicts) -> Remedy:
        curable = verdicts.curable()
        if attempt.pod.spec.preemption_policy == "Never":
            return Remedy("preemption: not eligible due to preemptionPolicy=Never.")
        if self._awaits_victims(attempt.info, curable):
            return Remedy("preemption: not eligible due to a terminating pod on the nominated node.", obstacles=(self,))
        hopeful = curable & (self.nodes.by_pods(_lowest_priority) < attempt.info.priority)
        candidates, reasons, obstacles = self._search(attempt.info, verdicts, hopeful, int(curable.sum()))
        if candidates:
            return self._cheapest(candidates)
        reasons["No preemption victims found for incoming pod"] = int(np.count_nonzero(curable & ~hopeful))
        reasons["Preemption is not helpful for scheduling"] = self.nodes.count - int(np.count_nonzero(curable))
        return Remedy(f"preemption: {summary(self.nodes.count, reasons)}", node="", obstacles=tuple(obstacles))

    def _nominated(self, pod: Pod) -> str:
        return self.cache.nominated(pod.metadata.uid)

    def _awaits_victims(self, info: PodInfo, curable: Mask) -> bool:
        row = self.nodes.row_of.get(self._nominated(info.pod))
        return row is not None and curable[row] and any(map(_is_preempted, self._lesser(row, info)))

    def _lesser(self, row: int, info: PodInfo) -> list[PodInfo]:
        return [other for other in self.nodes.pods[row].values() if other.priority < info.priority]

    def _search(
        self, info: PodInfo, verdicts: Verdicts, hopeful: Mask, curable: int
    ) -> tuple[list[_Candidate], Counter[str], list[Plugin]]:
        """As upstream, it starts at a random node and stops once it has enough candidates, one within all budgets."""
        candidates: list[_Candidate] = []
        reasons: Counter[str] = Counter()
        obstacles: list[Plugin] = []
        enough = max(
            curable * self.args.min_candidate_nodes_percentage // 100, self.args.min_candidate_nodes_absolute, 1
        )
        for rows in self._batches(hopeful.nonzero()[0], enough):
            lesser = {row: self._lesser(row, info) for row in rows.tolist()}
            emptied = verdicts.suppose(Supposition([each for pods in lesser.values() for each in pods], -1))
            among = np.zeros(self.nodes.size, bool)
            among[rows] = True
            reasons += emptied.reasons(among)
            obstacles += [plugin for plugin, _ in emptied.first(among)]
            candidates += self._reprieve(verdicts, {row: pods for row, pods in lesser.items() if emptied.fitting[row]})
            if len(candidates) >= enough and not all(candidate.violations for candidate in candidates):
                break
        return candidates, reasons, obstacles

    def _batches(self, rows: Rows, size: int) -> Iterator[Rows]:
        if len(rows) > size:
            rows = np.roll(rows, self.handle.runtime.env.streams["scheduler"].randrange(len(rows)))
        return (rows[start : start + size] for start in range(0, len(rows), size))

    def _reprieve(self, verdicts: Verdicts, lesser: dict[int, list[PodInfo]]) -> list[_Candidate]:
        """Gives each node its pods back one at a time, all nodes in step. Those that leave no room are the victims."""
        if not lesser:
            return []
        lines = [self._in_order_of_mercy(pods) for pods in lesser.values()]
        pods, guarded = zip(*(pair for line in lines for pair in line), strict=True)
        places = np.concatenate([np.arange(len(line)) for line in lines])
        gone = Supposition(list(pods), -1)
        for place in range(max(map(len, lines))):
            turn = (places == place).nonzero()[0]
            gone.signs[turn] = 0
            gone.signs[turn[~verdicts.suppose(gone).fitting[gone.rows[turn]]]] = -1
        victims: dict[int, list[int]] = {}
        for index in gone.signs.nonzero()[0].tolist():
            victims.setdefault(pods[index].row, []).append(index)
        return [
            _Candidate(row, [pods[i] for i in each], sum(guarded[i] for i in each)) for row, each in victims.items()
        ]

    def _in_order_of_mercy(self, pods: list[PodInfo]) -> list[tuple[PodInfo, bool]]:
        """Each with whether its going would break a budget. Those come first, and then the more important."""
        budgets, spent = self.informers[PodDisruptionBudget], Counter[str]()

        def breaks_budget(pod: Pod) -> bool:
            broken = False
            for budget in budgets.selecting(pod) if pod.metadata.labels else ():
                wanted, status = budget.spec.selector, budget.status
                selective = wanted and (wanted.match_labels or wanted.match_expressions)
                if selective and pod.metadata.name not in status.disrupted_pods:
                    spent[budget.metadata.uid] += 1
                    broken |= spent[budget.metadata.uid] > status.disruptions_allowed
            return broken

        ranked = sorted(pods, key=_importance)
        if not len(budgets):
            return [(info, False) for info in ranked]
        return sorted([(info, breaks_budget(info.pod)) for info in ranked], key=lambda pair: not pair[1])

    def _cheapest(self, candidates: list[_Candidate]) -> Remedy:
        costs = [candidate.cost() for candidate in candidates]
        least = min(costs)
        ties = tuple(
            Remedy(node=self.nodes.names[candidate.row], victims=tuple(candidate.victims))
            for candidate, cost in zip(candidates, costs, strict=True)
            if cost == least
        )
        return ties[0]._replace(ties=ties, obstacles=(self,))


def _importance(info: PodInfo) -> tuple[int, float]:
    """The most important sorts first: the highest priority, and then the longest running."""
    started = info.pod.status.start_time
    return -info.priority, started.timestamp() if started else math.inf


def _is_preempted(info: PodInfo) -> bool:
    condition = find_condition(info.pod.status.conditions, "DisruptionTarget")
    marked = condition is not None and (condition.status, condition.reason) == ("True", PREEMPTED)
    return marked and info.pod.metadata.deletion_timestamp is not None


def _lowest_priority(pods: Iterable[PodInfo]) -> float:
    return min([info.priority for info in pods], default=math.inf)
