"""A plan of faults: each names the one request or watch delivery that it strikes, so any can be left out alone."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from kubeling.base.streams import Stream
from kubeling.cluster.faults import API_FAULTS

Point = Literal["write", "watch"]

KINDS: dict[Point, tuple[str, ...]] = {
    "write": ("crash", "crash", "slow", *API_FAULTS),
    "watch": ("crash", "lag", "lag", "drop"),
}
_PAUSES = (0.05, 0.3, 1.0, 3.0)
_MOST_FAULTS, _MOST_RETRIES = 6, 3
_SPELLING = re.compile(r"([^:]+):(write|watch):(\d+):([a-z-]+):(\d+(?:\.\d+)?)")

Chances = Mapping[tuple[str, Point], int]
"""By process, how many writes it made and how many deliveries it got in a run without faults."""


class Fault(NamedTuple):
    process: str
    point: Point
    number: int
    """Which write or delivery, from 1."""
    kind: str
    seconds: float
    """How long a crash, a lag or a slow request lasts."""

    def __str__(self) -> str:
        return ":".join(map(str, self))


class Plan(NamedTuple):
    seed: int
    faults: tuple[Fault, ...] = ()

    def __str__(self) -> str:
        return ",".join([str(self.seed), *map(str, self.faults)])

    def smaller(self) -> Iterator["Plan"]:
        """With one fault left out. The retries that it caused go with it, so later faults may have to move up."""
        for shift in range(_MOST_RETRIES + 1):
            for gone in self.faults:
                moved = (
                    each._replace(number=each.number - shift) if each[:2] == gone[:2] and each > gone else each
                    for each in self.faults
                    if each != gone
                )
                yield Plan(self.seed, tuple(moved))


def draw(seed: int, chances: Chances) -> Plan:
    """A few faults. A run with faults takes more steps than one without, so some land a little beyond its end."""
    chance, places = Stream(f"faults/{seed}"), sorted(chances)
    faults = {}
    for _ in range(chance.randint(1, _MOST_FAULTS) if places else 0):
        process, point = chance.choice(places)
        number = chance.randint(1, chances[process, point] + 1)
        faults[process, point, number] = Fault(
            process, point, number, chance.choice(KINDS[point]), chance.choice(_PAUSES)
        )
    return Plan(seed, tuple(sorted(faults.values())))


def parse_plan(text: str) -> Plan:
    """Raises ValueError."""
    seed, *words = text.split(",")
    faults = []
    for word in words:
        found = _SPELLING.fullmatch(word)
        point: Point = "write" if found and found[2] == "write" else "watch"
        if not found or found[4] not in KINDS[point]:
            raise ValueError(f"{word!r} is not a fault; copy the whole option from the failure's last line")
        faults.append(Fault(found[1], point, int(found[3]), found[4], float(found[5])))
    return Plan(int(seed), tuple(faults))
