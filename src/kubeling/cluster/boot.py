"""A small cluster boots once in a process. Each later one starts from what that boot wrote."""

import dataclasses

from kubeling.cluster.settings import Settings
from kubeling.cluster.simulation import Simulation
from kubeling.cluster.snapshot import Snapshot

_MOST_NODES, _MOST_KEPT = 10, 16
_SEED = -(2**63)
"""Of the boot. No cluster that goes on from there may draw its UIDs again."""

_booted: dict[object, Snapshot] = {}


async def started(origin: Settings | Snapshot) -> Simulation:
    if isinstance(origin, Settings) and origin.nodes <= _MOST_NODES:
        origin = (await _boot(origin)).under(origin)  # The first too, or a seed would give two histories.
    simulation = Simulation(origin)
    await simulation.start()
    return simulation


async def _boot(settings: Settings) -> Snapshot:
    key = settings.nodes, settings.start, settings.disable
    if (snapshot := _booted.get(key)) is None:
        simulation = Simulation(dataclasses.replace(settings, seed=_SEED))
        try:
            await simulation.start()
            await simulation.restore(await simulation.snapshot())  # A write that lost a race is made with no wait.
            snapshot = await simulation.snapshot()
        finally:
            await simulation.close()
        simulation.raise_failure()
        if len(_booted) >= _MOST_KEPT:
            _booted.clear()
        _booted[key] = snapshot
    return snapshot
