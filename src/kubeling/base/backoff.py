"""Exponential back-off."""

from typing import NamedTuple


class Backoff(NamedTuple):
    first: float
    longest: float

    def delay(self, failures: int) -> float:
        """Seconds to wait after this many failures in a row."""
        return min(self.first * 2.0 ** min(failures - 1, 64), self.longest)
