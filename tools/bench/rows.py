"""What a row of the benchmark is: a function that does some work once and gives its figures."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple, TypeVar

from tools.clusters import Side

T = TypeVar("T")

Scaled = Callable[[int], int]
"""Turns a full size into the size for this run."""


def scale_by(factor: float, size: int) -> int:
    return max(1, round(size * factor))


def in_fresh_process(work: Callable[..., T], *arguments: object) -> T:
    """So that no cache is warm."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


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
