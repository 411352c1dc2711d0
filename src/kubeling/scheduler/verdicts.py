"""What the filters said of each node, and upstream's summary of it."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from kubeling.scheduler.attempt import Findings, Supposition, unrefused
from kubeling.scheduler.framework import Plugin, Refusal
from kubeling.scheduler.nodes import Mask


class Verdicts:
    __slots__ = ("among", "blanket", "findings", "fitting", "suppose")

    def __init__(self, among: Mask, findings: Findings, suppose: Callable[[Supposition], "Verdicts"]) -> None:
        self.among, self.findings = among, findings
        self.suppose = suppose
        """Judges again as if some pods had come or gone."""
        self.blanket = ""
        """Why PreFilter refused every node at once, if it did."""
        self.fitting = unrefused(among, findings)

    def first(self, among: Mask | None = None) -> Iterator[tuple[Plugin, Refusal]]:
        """As upstream reports them: for each node, only what the first plugin to refuse it said."""
        left = self.among if among is None else among
        for plugin, refusals in self.findings:
            reached = left
            for refusal in refusals:
                if (nodes := refusal.nodes & reached).any():
                    left = left & ~nodes
                    yield plugin, Refusal(nodes, refusal.reason, nodes & refusal.final)

    def reasons(self, among: Mask | None = None) -> Counter[str]:
        counts: Counter[str] = Counter()
        for _, refusal in self.first(among):
            counts[refusal.reason] += int(np.count_nonzero(refusal.nodes))
        return counts

    def curable(self) -> Mask:
        """The nodes on which preemption might help."""
        nodes = self.among & ~self.fitting
        for _, refusal in self.first():
            nodes &= ~np.asarray(refusal.final)
        return nodes


def summary(nodes: int, reasons: Counter[str] | str) -> str:
    if not isinstance(reasons, str):
        reasons = ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items() if count))
    return f"0/{nodes} nodes are available: {reasons}."
