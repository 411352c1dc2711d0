"""Garbage collection for a command that owns its process."""

import gc

from kubeling.base.environment import Environment

_QUIET_SECONDS = 10
_MOST_POSTPONED = 500
"""Collections of the middle generation after which a full one is made although the cluster is busy."""


def collect_young_only() -> None:
    """Objects form no cycles, so a full collection finds little, and its pause grows with the cluster."""
    gc.freeze()
    gc.set_threshold(10_000, 4, 2**30)


def collect_fully_when_idle(env: Environment, progress: int = -1) -> None:
    postponed = gc.get_count()[2]
    if (postponed and progress == env.clock.progress) or postponed > _MOST_POSTPONED:
        gc.collect()
    seen = env.clock.progress
    env.call_later(_QUIET_SECONDS, lambda: collect_fully_when_idle(env, seen))
