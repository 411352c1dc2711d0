"""Counts of pods on each node, kept up to date so that no decision has to walk the pods."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from kubeling.api.core_v1 import Pod
from kubeling.api.model import Map, Struct
from kubeling.api.selectors import Selector
from kubeling.scheduler.nodes import Domains, Mask, Numbers
from kubeling.scheduler.pod_info import PodInfo

H = TypeVar("H", bound=Hashable)
Kin = tuple[str, Map[str], bool]
"""All that a selection can tell about a pod: its namespace, its labels and whether it is terminating."""

_MOST_SELECTIONS = 4096


class Tally:
    """How many pods of some sort each node holds. Only nodes that have held one take up room."""

    __slots__ = ("_counts", "_rows", "_slots", "total")

    def __init__(self) -> None:
        self.total = 0
        self._slots: dict[int, int] = {}
        self._rows, self._counts = np.zeros(8, np.intp), np.zeros(8)

    def add(self, row: int, count: int) -> None:
        if (slot := self._slots.get(row)) is None:
            slot = self._slots[row] = len(self._slots)
            if slot == len(self._rows):
                self._rows = np.concatenate((self._rows, np.zeros_like(self._rows)))
                self._counts = np.concatenate((self._counts, np.zeros_like(self._counts)))
            self._rows[slot] = row
        self._counts[slot] += count
        self.total += count

    def by_node(self, size: int, weight: float = 1) -> Numbers:
        return np.bincount(self._rows, self._counts * weight, size).astype(float, copy=False)

    def around(self, domains: Domains, weight: float = 1) -> Numbers:
        """For each node, the count of its whole domain."""
        if not domains.are_nodes:
            return (self.by_domain(domains) * weight).take(domains.codes)
        counts = self._counts * weight * (domains.codes[self._rows] > 0)
        return np.bincount(self._rows, counts, len(domains.codes)).astype(float, copy=False)

    def by_domain(self, domains: Domains, among: Mask | None = None) -> Numbers:
        """Indexed by the domains' codes. Pods on nodes that are in no domain are not counted."""
        counts = self._counts if among is None else self._counts * among[self._rows]
        sums = np.bincount(domains.codes[self._rows], counts, len(domains.code_of)).astype(float, copy=False)
        sums[0] = 0
        return sums


class Census(Generic[H]):
    """A tally for each mark, such as a host port, that some placed pod bears."""

    def __init__(self, marks: Callable[[Pod], Iterable[H]]) -> None:
        self._marks = marks
        self.tallies: dict[H, Tally] = {}
        self.on_mark: list[Callable[[H, bool], None]] = []
        """Told when a mark appears (True) or its last bearer goes (False)."""

    def add(self, pod: Pod, row: int, count: int) -> None:
        for mark in self._marks(pod):
            if fresh := mark not in self.tallies:
                self.tallies[mark] = Tally()
            self.tallies[mark].add(row, count)
            if gone := not self.tallies[mark].total:
                del self.tallies[mark]
            for tell in self.on_mark if fresh or gone else ():
                tell(mark, fresh)


class Selection(Struct):
    """Pods, by their labels."""

    namespaces: frozenset[str] | None
    """None means all."""
    selector: Selector
    with_terminating: bool = True

    def __call__(self, pod: Pod) -> bool:
        return self.covers(*kin_of(pod))

    def covers(self, namespace: str, labels: Map[str], terminating: bool) -> bool:
        return (
            (self.namespaces is None or namespace in self.namespaces)
            and (self.with_terminating or not terminating)
            and self.selector.matches(labels)
        )


def kin_of(pod: Pod) -> Kin:
    meta = pod.metadata
    return meta.namespace, meta.labels, meta.deletion_timestamp is not None


class LabelIndex(Generic[H]):
    """Things filed under labels. What is filed under None goes with any labels."""

    def __init__(self) -> None:
        self._filed: dict[tuple[str, str] | None, dict[H, None]] = {}

    def file(self, item: H, label: tuple[str, str] | None, present: bool = True) -> None:
        if present:
            self._filed.setdefault(label, {})[item] = None
        else:
            del self._filed[label][item]
            if not self._filed[label]:
                del self._filed[label]

    def under(self, label: tuple[str, str] | None) -> dict[H, None]:
        return self._filed.get(label, {})

    def under_any(self, labels: Map[str]) -> Iterator[H]:
        for label in (None, *labels.items()):
            yield from self._filed.get(label, ())


class Selections:
    """A tally for each selection that has been asked about lately."""

    def __init__(self) -> None:
        self._kin: dict[Kin, tuple[dict[int, int], list[Tally]]] = {}
        self._kin_index: LabelIndex[Kin] = LabelIndex()
        self._tallies: dict[Selection, Tally] = {}
        self._selection_index: LabelIndex[Selection] = LabelIndex()

    def __getitem__(self, selection: Selection) -> Tally:
        return self._tallies.get(selection) or self._count(selection)

    def add(self, pod: Pod, row: int, count: int) -> None:
        kin = kin_of(pod)
        if (known := self._kin.get(kin)) is None:
            candidates = self._selection_index.under_any(kin[1])
            known = self._kin[kin] = {}, [self._tallies[each] for each in candidates if each.covers(*kin)]
            self._file(kin, True)
        rows, tallies = known
        for tally in tallies:
            tally.add(row, count)
        if left := rows.pop(row, 0) + count:
            rows[row] = left
        elif not rows:
            del self._kin[kin]
            self._file(kin, False)

    def _file(self, kin: Kin, present: bool) -> None:
        for label in (None, *kin[1].items()):
            self._kin_index.file(kin, label, present)

    def _count(self, selection: Selection) -> Tally:
        if len(self._tallies) >= _MOST_SELECTIONS:
            self._tallies, self._selection_index = {}, LabelIndex()
            for _, tallies in self._kin.values():
                tallies.clear()
        tally = self._tallies[selection] = Tally()
        rarest = min(selection.selector.exact_labels(), key=lambda each: len(self._kin_index.under(each)), default=None)
        self._selection_index.file(selection, rarest)
        for kin in self._kin_index.under(rarest):
            if selection.covers(*kin):
                rows, tallies = self._kin[kin]
                tallies.append(tally)
                for row, count in rows.items():
                    tally.add(row, count)
        return tally


def is_selected(info: PodInfo, selection: Selection) -> bool:
    """A measure for `Attempt.adjusted`."""
    return selection(info.pod)
