"""What a row of the benchmark is: a function that does some work once and gives its figures."""

from collections.abc import Callable
from typing import NamedTuple

from tools.clusters import Side

Scaled = Callable[[int], int]
"""Turns a full size into the size for this run."""


def scale_by(factor: float, size: int) -> int:
    return max(1, round(size * factor))


class Figure(NamedTuple):
    label: str
    value: float
    unit: str
    goal: str = ""
    """For the ratio, or for the value where there is no ratio."""


class Row(NamedTuple):
    measure: Callable[[Side, Scaled], list[Figure]]
    sides: tuple[Side, ...]
    about: str
    against: str = ""
    """For work that only we do, another row. Our first figure is divided by upstream's there, or else by ours."""
