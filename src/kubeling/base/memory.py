"""Garbage collection for a command that owns its process."""

import gc
import sys

from kubeling.base.environment import Environment

_CHECK_SECONDS = 10
_QUICK_BLOCKS = 300_000
"""A full collection of a heap that has grown by less than this is over in a few dozen milliseconds."""
_MOST_POSTPONED = 2000
"""Collections of the middle generation after which a full one is made, however long it takes."""


def collect_young_only() -> None:
    """Objects form no cycles, so a full collection finds little, and its pause grows with the cluster."""
    gc.freeze()
    gc.set_threshold(3000, 2, 2**30)


def collect_seldom() -> None:
    """For a command that answers and exits. Nobody notices a pause, so no object is looked at twice."""
    gc.freeze()
    gc.set_threshold(50_000, 2**30)


def collect_fully_while_quick(env: Environment) -> None:
    """For the few cycles that do grow old, such as those of a connection."""
    quick_below = sys.getallocatedblocks() + _QUICK_BLOCKS

    def check() -> None:
        postponed = gc.get_count()[2]
        if postponed > (0 if sys.getallocatedblocks() < quick_below else _MOST_POSTPONED):
            gc.collect()
        env.call_later(_CHECK_SECONDS, check)

    env.call_later(_CHECK_SECONDS, check)
