"""The fault search: one scenario under many plans of faults, with a failure shrunk to the fewest that cause it."""

import multiprocessing
import os
import platform
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

from kubeling.api.catalog import kind_of
from kubeling.api.codec import recast
from kubeling.api.objects import T
from kubeling.cluster.handle import Cluster
from kubeling.cluster.simulation import Simulation
from kubeling.cluster.snapshot import Snapshot
from kubeling.testing.end_state import EndState, compare, end_state
from kubeling.testing.faults import Chances, Fault, Plan, draw
from kubeling.testing.saboteur import Saboteur
from kubeling.testing.timeline import named

_AFTERMATH = "10m"
"""Time for what the faults delayed to catch up, and then as much again in which nothing may be written."""
_SEEDS_PER_TASK = 10
_DIFFERENCES_SHOWN = 6


class FaultFound(AssertionError):
    """The message tells the story. `plan` replays it."""

    def __init__(self, message: str, plan: Plan) -> None:
        super().__init__(message)
        self.plan = plan


class State:
    """What an invariant is given: the stored objects, as they stand after one write."""

    def __init__(self, simulation: Simulation) -> None:
        self._api = simulation.assembly.api

    def list(self, kind: type[T] | str) -> list[T]:
        """Takes a class, or a name that kubectl would take."""
        api_version, name = ("", kind) if isinstance(kind, str) else kind_of(kind)
        name = f"{name}.{api_version.rpartition('/')[0]}".rstrip(".")
        served = (self._api.registry[each.id] for each in self._api.registry.resources if each.answers_to(name))
        found = next((each.table.listed() for each in served), [])
        return found if isinstance(kind, str) else [recast(obj, kind) for obj in found]


class _Run(NamedTuple):
    problem: str
    story: list[str]
    struck: list[Fault]
    chances: Chances
    end: EndState
    was_quiet: bool


@dataclass
class Search:
    cluster: Cluster
    """Each run starts from its present state, and uses this very handle."""
    scenario: Callable[[], object]
    invariant: Callable[[State], object] | None = None
    built_in: bool = False
    _start: Snapshot = field(init=False)
    _calm: _Run | None = None

    def run(self, seeds: int, replay: Plan | None = None) -> None:
        """Raises FaultFound, or whatever the scenario raises without any fault."""
        self._start = self.cluster.snapshot()
        self._calm = calm = self._attempt(Plan(self._start.settings.seed), raising=True)
        if not calm.chances:
            raise ValueError("there is nothing to fault: run a controller with cluster.run, or pass built_in=True")
        plans = [draw(seed, calm.chances) for seed in range(1, seeds + 1)]
        if failing := replay or self._first_failure(plans):
            plan, run = (failing, self._attempt(failing)) if replay else self._shrunk(failing)
            if run.problem:
                told = "\n".join(f"  {line}" for line in run.story or ["(none: the seed alone does it)"])
                raise FaultFound(
                    f"{run.problem}\n\nThe faults:\n{told}\n\nReplay it with --kubeling-replay={plan}", plan
                )

    def first_of(self, plans: Sequence[Plan]) -> Plan | None:
        return next((plan for plan in plans if self._attempt(plan).problem), None)

    def _first_failure(self, plans: list[Plan]) -> Plan | None:
        global _forked
        batches = [plans[start : start + _SEEDS_PER_TASK] for start in range(0, len(plans), _SEEDS_PER_TASK)]
        workers = min(os.cpu_count() or 1, len(batches))
        # macOS has fork too, but its system libraries may crash in the child.
        if workers < 2 or platform.system() != "Linux" or "PYTEST_XDIST_WORKER" in os.environ:
            return self.first_of(plans)
        self.cluster._close(quietly=True)  # a thread does not survive a fork
        _forked = self
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
        try:
            return next(filter(None, pool.map(_first_of, batches)), None)
        finally:
            pool.shutdown(cancel_futures=True)
            self.cluster._open(self._start)

    def _shrunk(self, plan: Plan) -> tuple[Plan, _Run]:
        run = self._attempt(plan)
        if not run.problem:
            raise RuntimeError(
                f"the plan {plan} failed once and then passed: the scenario depends on something outside"
            )
        while True:
            plan = Plan(plan.seed, tuple(run.struck))
            if not (
                smaller := next((attempt for attempt in map(self._attempt, plan.smaller()) if attempt.problem), None)
            ):
                return plan, self._attempt(plan)  # once more, so that the cluster is left as that run leaves it
            run = smaller

    def _attempt(self, plan: Plan, *, raising: bool = False) -> _Run:
        cluster, start = self.cluster, self._start.reseeded(plan.seed)
        if cluster._thread.stopped:
            cluster._open(start)
        simulation = cluster._simulation
        saboteur, broken = Saboteur(simulation, plan), list[str]()
        cluster._thread.run(self._prepare(simulation, start, saboteur, broken))
        end, noise = EndState(), list[str]()
        try:
            self.scenario()
            cluster.settle()
            cluster.advance(_AFTERMATH)
            cluster.settle()
            before = simulation.store.revision
            cluster.advance(_AFTERMATH)
            changed = (change.new or change.old for _, change in simulation.store.recent if change.revision > before)
            noise = [named(obj) for obj in changed if obj and obj.kind != "Lease"]
            end = end_state(simulation.store)
            if broken:
                raise AssertionError(broken[0])
            problem = self._judge(end, noise)
        except (Exception, pytest.fail.Exception) as error:
            if raising:
                raise
            problem = broken[0] if broken else _spelled(error)
        return _Run(problem, saboteur.story, saboteur.struck, saboteur.chances, end, not noise)

    async def _prepare(self, simulation: Simulation, start: Snapshot, saboteur: Saboteur, broken: list[str]) -> None:
        def check() -> None:
            try:
                if not broken and self.invariant and self.invariant(State(simulation)) is False:
                    broken.append("The invariant returned False")
            except Exception as error:
                broken.append(f"The invariant failed: {_spelled(error)}")

        simulation.launch = saboteur.launch
        await simulation.restore(start)
        simulation.store.after_change = check
        if self.built_in:
            await saboteur.take_over_built_in()

    def _judge(self, end: EndState, noise: list[str]) -> str:
        if self._calm is None:
            return ""
        if noise and self._calm.was_quiet:
            return f"The cluster did not stay quiet: {noise[-1]} was still being written"
        lines = list(compare(self._calm.end, end))[:_DIFFERENCES_SHOWN]
        return "\n  ".join(["The cluster did not end as it does without faults:", *lines]) if lines else ""


_forked: Search
"""The search that forked workers carry on. A scenario is a closure, which could not be sent to them."""


def _first_of(plans: Sequence[Plan]) -> Plan | None:
    return _forked.first_of(plans)


def _spelled(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{''.join(traceback.format_exception_only(error)).strip()}\n  at {place.filename}:{place.lineno}"
