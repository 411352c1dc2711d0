"""Long work is done in turns, so that requests are served meanwhile and changes gather for the next reconcile."""

import asyncio
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

V = TypeVar("V")

_PER_TURN = 500


async def give_way(count: int, per_turn: int = _PER_TURN) -> None:
    """For a loop that has done `count` steps."""
    if count % per_turn == 0:
        await asyncio.sleep(0)


async def in_turns(lazy: Iterable[V], per_turn: int = _PER_TURN) -> list[V]:
    """As `list(lazy)`. Others run in between, so it must not iterate over what they may change."""
    rest = iter(lazy)
    found: list[V] = []
    while len(batch := list(islice(rest, per_turn))) == per_turn:
        found += batch
        await asyncio.sleep(0)
    return found + batch
