"""The shared tick. Simulated delays end on one, so that changes come in batches."""

import math

TICK = 0.1


def on_tick(when: float) -> float:
    """The nearest tick."""
    return math.floor(when * 10 + 0.5) / 10
