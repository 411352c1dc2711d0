"""DefaultPreemption: finds the node on which evicting pods of lower priority makes room at the least cost."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, compress, groupby, islice
from operator import attrgetter
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from kubeling.api.conditions import find_condition
from kubeling.api.core_v1 import Pod
from kubeling.api.model import Struct
from kubeling.api.policy_v1 import PodDisruptionBudget
from kubeling.scheduler.attempt import Supposition
from kubeling.scheduler.evictions import PREEMPTED
from kubeling.scheduler.framework import Attempt, Plugin, Remedy
from kubeling.scheduler.nodes import Mask
from kubeling.scheduler.pod_info import PodInfo
from kubeling.scheduler.verdicts import Verdicts, summary


class _Trial(NamedTuple):
    """What the filters say of some nodes once all their lesser pods have gone."""

    rows: list[int]
    emptied: Verdicts


class _Candidate(NamedTuple):
    victims: tuple[PodInfo, ...]
    violations: int
    cost: tuple[float, ...]


class DefaultPreemption(Plugin):
    needs = (PodDisruptionBudget,)

    class Args(Struct):
        min_candidate_nodes_percentage: Annotated[int, msgspec.Meta(ge=0, le=100)] = 10
        min_candidate_nodes_absolute: Annotated[int, msgspec.Meta(ge=0)] = 100

    args: Args

    def reads(self, pod: Pod) -> Hashable:
        return pod.spec.priority, pod.spec.preemption_policy

    def post_filter(self, attempt: Attempt, verdicts: Verdicts) -> Remedy:
        info, curable = attempt.info, verdicts.curable()
        if attempt.pod.spec.preemption_policy == "Never":
            return Remedy("preemption: not eligible due to preemptionPolicy=Never.")
        if self._awaits_victims(info, curable):
            return Remedy("preemption: not eligible due to a terminating pod on the nominated node.")
        hopeful = curable & (self.nodes.by_pods(_lowest_priority) < info.priority)
        share = int(np.count_nonzero(curable)) * self.args.min_candidate_nodes_percentage // 100
        enough = max(share, self.args.min_candidate_nodes_absolute, 1)
        trials: list[_Trial] = []
        promised = self._promised(info)
        for nodes in (hopeful & ~promised, hopeful & promised):
            if candidates := self._search(verdicts, self._clearable(info, verdicts, nodes, enough, trials), enough):
                return self._cheapest(candidates)
        return self._no_remedy(trials, curable, hopeful)

    def _awaits_victims(self, info: PodInfo, curable: Mask) -> bool:
        row = self.nodes.row_of.get(self.cache.nominated(info.uid))
        return row is not None and curable[row] and any(map(_is_preempted, self._lesser(row, info)))

    def _promised(self, info: PodInfo) -> Mask:
        """The nodes whose nominees alone leave too little room. They are tried last, mostly to learn the reason."""
        nodes, rivals = self.nodes, self.cache.nominees.rivals(info)
        promised = np.zeros(nodes.size, bool)
        for name in ("cpu", "memory"):
            if rivals and (wanted := info.requests.get(name)):
                promised |= nodes.allocatable[name] - rivals.change(nodes.size, _requested, name) < float(wanted)
        return promised

    def _lesser(self, row: int, info: PodInfo) -> list[PodInfo]:
        return [other for other in self.nodes.pods[row].values() if other.priority < info.priority]

    def _clearable(
        self, info: PodInfo, verdicts: Verdicts, hopeful: Mask, size: int, trials: list[_Trial]
    ) -> Iterator[list[PodInfo]]:
        """The lesser pods of each node that would fit without them. As upstream, it starts at a random node."""
        rows = hopeful.nonzero()[0].tolist()
        if len(rows) > size:
            first = self.handle.runtime.env.streams["scheduler"].randrange(len(rows))
            rows = rows[first:] + rows[:first]
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            lesser = [self._lesser(row, info) for row in batch]
            emptied = verdicts.suppose(Supposition(list(chain.from_iterable(lesser)), -1))
            trials.append(_Trial(batch, emptied))
            yield from compress(lesser, emptied.fitting[batch].tolist())

    def _search(self, verdicts: Verdicts, clearable: Iterator[list[PodInfo]], enough: int) -> list[_Candidate]:
        """As upstream, it stops once it has enough candidates, one of them within all budgets."""
        candidates: list[_Candidate] = []
        while all(each.violations for each in candidates) and (nodes := list(islice(clearable, enough))):
            candidates += self._reprieve(verdicts, nodes)
        return candidates

    def _reprieve(self, verdicts: Verdicts, lines: list[list[PodInfo]]) -> list[_Candidate]:
        """Gives each node its pods back one at a time, all nodes in step. Those that leave no room are the victims.

        Those whose going would break a budget come back first, and then the more important.
        """
        guarded: set[PodInfo] = set()
        has_budgets = len(self.informers[PodDisruptionBudget]) > 0
        for line in lines:
            line.sort(key=_importance)
            if has_budgets:
                guarded.update(self._over_budget(line))
                line.sort(key=lambda info: info not in guarded)
        gone = Supposition(list(chain.from_iterable(lines)), -1)
        places = np.array([place for line in lines for place in range(len(line))])
        for place in range(max(map(len, lines))):
            turn = (places == place).nonzero()[0]
            gone.signs[turn] = 0
            gone.signs[turn[~verdicts.suppose(gone).fitting[gone.rows[turn]]]] = -1
        by_node = groupby(compress(gone.pods, gone.signs.tolist()), attrgetter("row"))
        return [_candidate(tuple(victims), guarded) for _, victims in by_node]

    def _over_budget(self, pods: list[PodInfo]) -> Iterator[PodInfo]:
        """Those that would break a budget if they went in this order."""
        spent = Counter[str]()
        for info in pods:
            meta = info.pod.metadata
            for budget in self.informers[PodDisruptionBudget].selecting(info.pod) if meta.labels else ():
                wanted, status = budget.spec.selector, budget.status
                selective = wanted and (wanted.match_labels or wanted.match_expressions)
                if selective and meta.name not in status.disrupted_pods:
                    spent[budget.metadata.uid] += 1
                    if spent[budget.metadata.uid] > status.disruptions_allowed:
                        yield info

    def _cheapest(self, candidates: list[_Candidate]) -> Remedy:
        least = min([each.cost for each in candidates])
        cheapest = [each.victims for each in candidates if each.cost == least]
        return _remedy(cheapest[0])._replace(ties=map(_remedy, cheapest))

    def _no_remedy(self, trials: list[_Trial], curable: Mask, hopeful: Mask) -> Remedy:
        reasons: Counter[str] = Counter()
        obstacles: list[Plugin] = []
        for rows, emptied in trials:
            among = np.zeros(self.nodes.size, bool)
            among[rows] = True
            reasons += emptied.reasons(among)
            obstacles += [plugin for plugin, _ in emptied.first(among)]
        reasons["No preemption victims found for incoming pod"] = int(np.count_nonzero(curable & ~hopeful))
        reasons["Preemption is not helpful for scheduling"] = self.nodes.count - int(np.count_nonzero(curable))
        return Remedy(f"preemption: {summary(self.nodes.count, reasons)}", node="", obstacles=tuple(obstacles))


def _candidate(victims: tuple[PodInfo, ...], guarded: set[PodInfo]) -> _Candidate:
    rank, started = min(map(_importance, victims))
    violations = len(guarded.intersection(victims))
    # The offset makes every victim add to the sum, even one of negative priority.
    priorities = sum([victim.priority + 2**31 for victim in victims])
    return _Candidate(victims, violations, (violations, -rank, priorities, len(victims), -started))


def _remedy(victims: tuple[PodInfo, ...]) -> Remedy:
    return Remedy(node=victims[0].pod.spec.node_name, victims=victims)


def _importance(info: PodInfo) -> tuple[int, float]:
    """The most important sorts first: the highest priority, and then the longest running."""
    started = info.pod.status.start_time
    return -info.priority, started.timestamp() if started else math.inf


def _requested(info: PodInfo, name: str) -> int:
    return info.requests.get(name, 0)


def _is_preempted(info: PodInfo) -> bool:
    condition = find_condition(info.pod.status.conditions, "DisruptionTarget")
    marked = condition is not None and (condition.status, condition.reason) == ("True", PREEMPTED)
    return marked and info.pod.metadata.deletion_timestamp is not None


def _lowest_priority(pods: Iterable[PodInfo]) -> float:
    return min([info.priority for info in pods], default=math.inf)
