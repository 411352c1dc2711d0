"""What process groups use of this machine, as Linux tells it. Elsewhere nothing is known."""

import contextlib
import os
from collections import Counter
from pathlib import Path

from kubeling.client.node_access import Usage

_FRESH_SECONDS = 1
_GROUP, _TIMES, _PAGES = 2, slice(11, 15), 21  # in /proc/PID/stat, counting from after the program's name


class UsageMeter:
    def __init__(self) -> None:
        self._sampled = self._sampled_before = 0.0
        self._ticks, self._ticks_before, self._pages = Counter[int](), Counter[int](), Counter[int]()

    def of(self, group: int, started: float, now: float) -> Usage | None:
        """CPU is averaged since it was last asked for."""
        if now - self._sampled >= _FRESH_SECONDS:
            self._sample(now)
        if group not in self._pages:
            return None
        seconds = max(self._sampled - max(started, self._sampled_before), _FRESH_SECONDS)
        spent = max(self._ticks[group] - self._ticks_before[group], 0) / os.sysconf("SC_CLK_TCK")
        return Usage(round(1000 * spent / seconds), self._pages[group] * os.sysconf("SC_PAGE_SIZE"))

    def _sample(self, now: float) -> None:
        self._sampled_before, self._ticks_before = self._sampled, self._ticks
        self._sampled, self._ticks, self._pages = now, Counter(), Counter()
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):  # It may have ended meanwhile.
                fields = (process / "stat").read_bytes().rpartition(b")")[2].split()
                self._ticks[int(fields[_GROUP])] += sum(map(int, fields[_TIMES]))
                self._pages[int(fields[_GROUP])] += int(fields[_PAGES])
