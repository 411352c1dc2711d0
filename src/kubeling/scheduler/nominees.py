"""The pods for which preemption is making room, and where."""

import math
from collections import defaultdict

import numpy as np

from kubeling.scheduler.attempt import Supposition
from kubeling.scheduler.nodes import Nodes
from kubeling.scheduler.pod_info import PodInfo


class Nominees:
    """One supposition holds them all from attempt to attempt, so that an attempt need not walk them."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self.by_uid: dict[str, tuple[PodInfo, str]] = {}
        self._by_node: defaultdict[str, dict[str, PodInfo]] = defaultdict(dict)
        self._lineup: _Lineup | None = None

    def on(self, node: str) -> list[PodInfo]:
        return list(self._by_node[node].values()) if node in self._by_node else []

    def add(self, info: PodInfo, node: str) -> None:
        self.by_uid[info.uid] = info, node
        self._by_node[node][info.uid] = info
        if self._lineup:
            self._lineup.add(self._located([(info, node)]))

    def remove(self, uid: str) -> None:
        _, node = self.by_uid.pop(uid)
        del self._by_node[node][uid]
        if not self._by_node[node]:
            del self._by_node[node]
        if self._lineup and len(self._lineup.supposition.pods) > 2 * len(self.by_uid):
            self._lineup = None
        elif self._lineup:
            self._lineup.strike(uid)

    def rows_moved(self) -> None:
        self._lineup = None

    def rivals(self, info: PodInfo) -> Supposition | None:
        """Those whose room this pod must leave alone. It holds until the next call."""
        if not self.by_uid:
            return None
        if self._lineup is None:
            self._lineup = _Lineup()
            self._lineup.add(self._located(list(self.by_uid.values())))
        return self._lineup.ahead_of(info)

    def _located(self, nominees: list[tuple[PodInfo, str]]) -> list[PodInfo]:
        for info, node in nominees:
            info.row = self._nodes.row_of.get(node, -1)
        return [info for info, _ in nominees if info.row >= 0]


class _Lineup:
    def __init__(self) -> None:
        self.supposition = Supposition([], 1)
        self._places: dict[str, int] = {}
        self._priorities = np.zeros(0)

    def add(self, pods: list[PodInfo]) -> None:
        self._places.update({info.uid: place for place, info in enumerate(pods, len(self._priorities))})
        self._priorities = np.append(self._priorities, [info.priority for info in pods])
        self.supposition.extend(pods)

    def strike(self, uid: str) -> None:
        if uid in self._places:
            self._priorities[self._places.pop(uid)] = -math.inf

    def ahead_of(self, info: PodInfo) -> Supposition | None:
        signs = (self._priorities >= info.priority).astype(float)
        if info.uid in self._places:
            signs[self._places[info.uid]] = 0
        self.supposition.reuse(signs)
        return self.supposition if signs.any() else None
