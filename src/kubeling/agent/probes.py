"""One probe of one run of a container: when it is due, and what its results add up to."""

from kubeling.agent.scripts import ProbeKind
from kubeling.api.core_v1 import Probe


class Prober:
    __slots__ = ("_contrary", "due", "kind", "passing", "probe", "running")

    def __init__(self, kind: ProbeKind, probe: Probe, started: float, passing: bool | None) -> None:
        self.kind, self.probe, self.passing = kind, probe, passing
        """`passing` is None until enough results agree."""
        self.due = started + probe.initial_delay_seconds
        self.running = False
        self._contrary = 0

    @property
    def is_work(self) -> bool:
        """Whether readiness is in the balance, so that `settle` waits for the next result."""
        return self.kind == "readiness" and (self.passing is None or self._contrary > 0)

    def note(self, passed: bool) -> None:
        if passed == self.passing:
            self._contrary = 0
            return
        self._contrary += 1
        if self._contrary >= (self.probe.success_threshold if passed else self.probe.failure_threshold):
            self.passing, self._contrary = passed, 0
        elif self.passing is None and self.kind == "readiness":
            self.passing, self._contrary = False, int(passed)
