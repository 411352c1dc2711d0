"""One attempt to place one pod, what filters find during it, and the what-ifs that they are asked about."""

from collections.abc import Callable, Hashable
from itertools import repeat
from types import MethodType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from kubeling.api.core_v1 import Pod
from kubeling.scheduler.nodes import Mask, Nodes, Numbers, Rows
from kubeling.scheduler.pod_info import PodInfo

if TYPE_CHECKING:
    from kubeling.scheduler.framework import Plugin

V = TypeVar("V")
Measure: TypeAlias = Callable[..., float]

_MOST_MEASURES = 32
_NONE = np.zeros(0)


class Refusal(NamedTuple):
    nodes: Mask
    reason: str
    final: Mask | bool = False
    """Where no preemption could help."""


Findings: TypeAlias = list[tuple["Plugin", list[Refusal]]]


def unrefused(among: Mask, findings: Findings) -> Mask:
    refused = ~among
    for _, refusals in findings:
        for refusal in refusals:
            refused |= refusal.nodes
    return ~refused


class Supposition:
    """Pods supposed to be on a node (sign 1) or gone from it (-1). Each counts only when its own node is judged.

    That is how nominees hold their room, and how preemption tries out victims on many nodes at once.
    """

    def __init__(self, pods: list[PodInfo], sign: int) -> None:
        self.pods, self.are_coming = pods, sign > 0
        self.rows = _rows(pods)
        self.signs: Numbers = np.full(len(pods), sign, float)
        self._measured: dict[tuple[Measure, Hashable], Numbers] = {}

    def extend(self, pods: list[PodInfo]) -> None:
        """They count from the next `reuse`."""
        self.pods += pods
        self.rows = np.append(self.rows, _rows(pods))

    def reuse(self, signs: Numbers) -> None:
        """For another attempt. What a method measured is forgotten, since its object may have changed."""
        self.signs = signs
        latest = list(self._measured.items())[-_MOST_MEASURES:]
        self._measured = {key: values for key, values in latest if not isinstance(key[0], MethodType)}

    def measured(self, measure: Measure, *arguments: Hashable) -> Numbers:
        """For each pod, whether or not it counts just now."""
        values = self._measured.get((measure, arguments), _NONE)
        if len(values) < len(self.pods):
            more = map(measure, self.pods[len(values) :], *map(repeat, arguments))
            values = self._measured[measure, arguments] = np.concatenate((values, np.fromiter(more, float)))
        return values

    def change(self, size: int, measure: Measure, *arguments: Hashable) -> Numbers:
        """What it adds to each node's count."""
        return np.bincount(self.rows, self.measured(measure, *arguments) * self.signs, size).astype(float, copy=False)


def _rows(pods: list[PodInfo]) -> Rows:
    return np.array([info.row for info in pods], np.intp)


class Attempt:
    __slots__ = ("_nodes", "findings", "info", "pod", "state", "supposed")

    def __init__(self, pod: Pod, nodes: Nodes) -> None:
        self.pod = pod
        self.info = PodInfo(pod)
        self.state: dict[Hashable, Any] = {}
        """For plugins to pass things from one extension point to a later one."""
        self.supposed: tuple[Supposition, ...] = ()
        self.findings: Findings = []
        self._nodes = nodes

    def unrefused(self) -> Mask:
        """For filters that work node by node: those that no earlier filter has refused."""
        return unrefused(self._nodes.present, self.findings)

    def once(self, compute: Callable[[Pod], V]) -> V:
        """`compute(pod)`, remembered for the rest of this attempt."""
        if compute not in self.state:
            self.state[compute] = compute(self.pod)
        known: V = self.state[compute]
        return known

    def adjusted(self, counts: Numbers, measure: Measure, *arguments: Hashable) -> Numbers:
        """For filters that count pods: each node's count, with `measure(info, *arguments)` of the supposed ones."""
        for supposition in self.supposed:
            counts = counts + supposition.change(self._nodes.size, measure, *arguments)
        return counts

    def pods_on(self, row: int) -> list[PodInfo]:
        """For filters that look at one node's pods: those that it is supposed to hold."""
        pods = dict(self._nodes.pods[row])
        for supposition in self.supposed:
            for index in (supposition.rows == row).nonzero()[0].tolist():
                info = supposition.pods[index]
                if supposition.signs[index] > 0:
                    pods[info.uid] = info
                elif supposition.signs[index] < 0:
                    del pods[info.uid]
        return list(pods.values())
