"""How fast an autoscaler may follow its metrics: stabilisation windows, rate policies and bounds."""

import math
from typing import NamedTuple

from kubeling.api.autoscaling_v2 import HorizontalPodAutoscalerSpec, HPAScalingRules

_DOWN_WINDOW = 300
_LONGEST_MEMORY = 3600
_STABILISED = "recent recommendations were {} than current one, applying the {} recent recommendation"

REASONS = {
    "ReadyForNewScale": "recommended size matches current size",
    "ScaleUpStabilized": _STABILISED.format("lower", "lowest"),
    "ScaleDownStabilized": _STABILISED.format("higher", "highest"),
    "DesiredWithinRange": "the desired count is within the acceptable range",
    "ScaleUpLimit": "the desired replica count is increasing faster than the maximum scale rate",
    "ScaleDownLimit": "the desired replica count is decreasing faster than the maximum scale rate",
    "TooManyReplicas": "the desired replica count is more than the maximum replica count",
    "TooFewReplicas": "the desired replica count is less than the minimum replica count",
}


class Decision(NamedTuple):
    replicas: int
    stabilised: str
    limited: str
    """Both are keys of `REASONS`."""


def _window(rules: HPAScalingRules | None, default: int) -> int:
    seconds = rules.stabilization_window_seconds if rules else None
    return default if seconds is None else seconds


class Memory:
    """One autoscaler's recent past."""

    def __init__(self, replicas: int, now: float) -> None:
        self._proposals = [(now, replicas)]
        self._changes: list[tuple[float, int]] = []

    def scaled(self, change: int, now: float) -> None:
        self._changes = [*(each for each in self._changes if each[0] > now - _LONGEST_MEMORY), (now, change)]

    def decide(self, spec: HorizontalPodAutoscalerSpec, current: int, proposed: int, now: float) -> Decision:
        up, down = (spec.behavior.scale_up, spec.behavior.scale_down) if spec.behavior else (None, None)
        windows = _window(up, 0), _window(down, _DOWN_WINDOW)
        rising, falling = (
            [proposed, *(count for time, count in self._proposals if time > now - window)] for window in windows
        )
        self._proposals = [*(each for each in self._proposals if each[0] > now - max(windows)), (now, proposed)]
        steady = min(max(current, min(rising)), max(falling)) if spec.behavior else max(falling)
        stabilised = "ReadyForNewScale"
        if steady != proposed:
            stabilised = "ScaleUpStabilized" if steady < proposed else "ScaleDownStabilized"

        most = max(self._limit(up, current, +1, now), current) if up else max(2 * current, 4)
        least = min(self._limit(down, current, -1, now), current) if down else 0
        if steady > min(most, spec.max_replicas):
            return Decision(
                min(most, spec.max_replicas),
                stabilised,
                "ScaleUpLimit" if most < spec.max_replicas else "TooManyReplicas",
            )
        if steady < max(least, floor := spec.min_replicas or 0):
            return Decision(max(least, floor), stabilised, "ScaleDownLimit" if least > floor else "TooFewReplicas")
        return Decision(steady, stabilised, "DesiredWithinRange")

    def _limit(self, rules: HPAScalingRules, current: int, direction: int, now: float) -> int:
        """The furthest that the policies allow in one direction, each counted from the start of its period."""
        reaches = []
        for policy in rules.policies if rules.select_policy != "Disabled" else ():
            start = current - sum(change for time, change in self._changes if time > now - policy.period_seconds)
            step = policy.value if policy.type == "Pods" else math.ceil(start * policy.value / 100)
            reaches.append(start * direction + step)
        return (min if rules.select_policy == "Min" else max)(reaches, default=current * direction) * direction
