"""InterPodAffinity: pods that must, or would rather, be near or far from other pods."""

from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import numpy as np

from kubeling.api.core_v1 import Affinity, Namespace, Node, Pod, PodAffinityTerm
from kubeling.api.model import EMPTY, Struct
from kubeling.api.selectors import Selector, selector
from kubeling.scheduler.framework import MAX_SCORE, Attempt, Changed, Plugin, Refusal, Wake
from kubeling.scheduler.nodes import Mask, Numbers, extremes
from kubeling.scheduler.pod_info import PodInfo
from kubeling.scheduler.tallies import LabelIndex, Selection, Tally, is_selected

_Effect = Literal["needs", "shuns", "prefers"]


class _Term(Struct):
    effect: _Effect
    weight: int
    """Of a preference. Negative for anti-affinity."""
    key: str
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None


class InterPodAffinity(Plugin):
    weight = 2

    class Args(Struct):
        hard_pod_affinity_weight: Annotated[int, msgspec.Meta(ge=0, le=100)] = 1
        ignore_preferred_terms_of_existing_pods: bool = False

    args: Args

    def start(self) -> None:
        self._carried = self.cache.census(_terms)
        self._carried_by_label: LabelIndex[_Term] = LabelIndex()
        self._carried.on_mark.append(self._file)
        for term in self._carried.tallies:
            self._file(term, True)

    def reads(self, pod: Pod) -> Hashable:
        return pod.metadata.namespace, pod.metadata.labels, _terms(pod)

    def wakes(self) -> Iterable[Wake]:
        return [
            Wake(Node, Changed.EXISTENCE | Changed.LABELS),
            Wake(Namespace, Changed.EXISTENCE | Changed.LABELS),
            Wake(Pod, Changed.EXISTENCE | Changed.LABELS, self._bears_on, gist=self.reads),
        ]

    def filter(self, attempt: Attempt) -> Iterable[Refusal]:
        pod, left = attempt.pod, self.nodes.present
        own = _terms(pod)
        if not (own or self._carried.tallies or attempt.supposed):
            return
        if needed := [term for term in own if term.effect == "needs"]:
            lonely = self._lonely(attempt, needed)
            yield Refusal(lonely, "node(s) didn't match pod affinity rules", final=True)
            left = left & ~lonely
        for term in own:
            if term.effect == "shuns":
                crowded = left & self._near(attempt, self._selection(term), term.key)
                yield Refusal(crowded, "node(s) didn't match pod anti-affinity rules")
                left = left ^ crowded
        if (shunned := self._shunned(attempt)) is not None:
            yield Refusal(left & shunned, "node(s) didn't satisfy existing pods anti-affinity rules")

    def _lonely(self, attempt: Attempt, needed: list[_Term]) -> Mask:
        """Only a pod that matches every term counts. The first of a kind that needs its own kind may go anywhere."""
        company = _intersection([self._selection(term) for term in needed])
        labelled = near = self.nodes.present
        anywhere = 0.0
        for term in needed:
            domains = self.nodes.label(term.key)
            labelled = labelled & (domains.codes > 0)
            near = near & self._near(attempt, company, term.key)
            anywhere += self.cache.selections[company].by_domain(domains).sum()
        if company(attempt.pod):
            supposed = attempt.adjusted(np.zeros(self.nodes.size), is_selected, company)
            near = near | (supposed * len(needed) + anywhere == 0)
        return ~(labelled & near)

    def _near(self, attempt: Attempt, others: Selection, key: str) -> Mask:
        """The nodes that share the label's value with one of those pods."""
        domains = self.nodes.label(key)
        near = attempt.adjusted(self.cache.selections[others].around(domains), is_selected, others) > 0
        return near & (domains.codes > 0) if attempt.supposed else near

    def _shunned(self, attempt: Attempt) -> Mask | None:
        repelling = [(term, tally) for term, tally in attempt.once(self._aimed_at) if term.effect == "shuns"]
        if not repelling and not any(each.are_coming and each.measured(_has_terms).any() for each in attempt.supposed):
            return None
        counts = self._sum([(term.key, tally, 1) for term, tally in repelling])
        return attempt.adjusted(counts, self._repels, attempt) > 0

    def _repels(self, info: PodInfo, attempt: Attempt) -> int:
        terms = [term for term in _terms(info.pod) if term.effect == "shuns" and self._selects(term, attempt.pod)]
        return sum(bool(self.nodes.label(term.key).codes[info.row]) for term in terms)

    def score(self, attempt: Attempt, fitting: Mask) -> Numbers | None:
        own = [term for term in _terms(attempt.pod) if term.weight]
        if not own and (self.args.ignore_preferred_terms_of_existing_pods or not self._carried.tallies):
            return None
        pulls = [(term.key, self.cache.selections[self._selection(term)], term.weight) for term in own]
        for term, tally in attempt.once(self._aimed_at):
            if weight := self.args.hard_pod_affinity_weight if term.effect == "needs" else term.weight:
                pulls.append((term.key, tally, weight))
        if not pulls:
            return None
        points = self._sum(pulls)
        least, most = extremes(points, fitting)
        return np.floor(MAX_SCORE * ((points - least) / (most - least))) if most > least else None

    def _sum(self, pulls: list[tuple[str, Tally, int]]) -> Numbers:
        total = np.zeros(self.nodes.size)
        for key, tally, weight in pulls:
            total += tally.around(self.nodes.label(key), weight)
        return total

    def _aimed_at(self, pod: Pod) -> list[tuple[_Term, Tally]]:
        """The terms of placed pods that select this one, and where their bearers are."""
        terms = self._carried_by_label.under_any(pod.metadata.labels)
        return [(term, self._carried.tallies[term]) for term in terms if self._selects(term, pod)]

    def _bears_on(self, pod: Pod, old: Pod | None, new: Pod | None) -> bool:
        for term in _terms(pod):
            was, now = bool(old and self._selects(term, old)), bool(new and self._selects(term, new))
            # Company that goes can help too: it may leave the pod the first of its kind.
            if (term.effect == "needs" and was != now) or (term.effect == "shuns" and was and not now):
                return True
        gone = _terms(old) if old and not new else ()
        return any(term.effect == "shuns" and self._selects(term, pod) for term in gone)

    def _selects(self, term: _Term, pod: Pod) -> bool:
        meta = pod.metadata
        if not term.selector.matches(meta.labels):
            return False
        if meta.namespace in term.namespaces or term.namespace_selector is None:
            return meta.namespace in term.namespaces
        namespace = self.informers[Namespace].get(meta.namespace)
        return term.namespace_selector.matches(namespace.metadata.labels if namespace else EMPTY)

    def _selection(self, term: _Term) -> Selection:
        if (wanted := term.namespace_selector) is None:
            return Selection(term.namespaces, term.selector)
        if not wanted.requirements:
            return Selection(None, term.selector)
        names = [each.metadata.name for each in self.informers[Namespace].select("", wanted)]
        return Selection(term.namespaces.union(names), term.selector)

    def _file(self, term: _Term, present: bool) -> None:
        self._carried_by_label.file(term, max(term.selector.exact_labels(), default=None), present)


def _intersection(selections: list[Selection]) -> Selection:
    limits = [each.namespaces for each in selections if each.namespaces is not None]
    requirements = tuple(requirement for each in selections for requirement in each.selector.requirements)
    return Selection(frozenset.intersection(*limits) if limits else None, Selector(requirements))


def _has_terms(info: PodInfo) -> bool:
    return bool(_terms(info.pod))


def _terms(pod: Pod) -> tuple[_Term, ...]:
    affinity = pod.spec.affinity
    if affinity is None or not (affinity.pod_affinity or affinity.pod_anti_affinity):
        return ()
    return _parsed(affinity, pod.metadata.namespace)


@lru_cache(4096)
def _parsed(affinity: Affinity, namespace: str) -> tuple[_Term, ...]:
    return tuple(
        _Term(
            effect,
            weight,
            term.topology_key,
            selector(term.label_selector),
            frozenset(term.namespaces or ([] if term.namespace_selector else [namespace])),
            selector(term.namespace_selector) if term.namespace_selector else None,
        )
        for effect, weight, term in _stated(affinity)
    )


def _stated(affinity: Affinity) -> Iterator[tuple[_Effect, int, PodAffinityTerm]]:
    for rules, sign in ((affinity.pod_affinity, 1), (affinity.pod_anti_affinity, -1)):
        if rules:
            for term in rules.required_during_scheduling_ignored_during_execution:
                yield "needs" if sign > 0 else "shuns", 0, term
            for each in rules.preferred_during_scheduling_ignored_during_execution:
                yield "prefers", sign * each.weight, each.pod_affinity_term
