"""Runs controllers as processes that can crash, behind a client that carries out a plan of faults."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn, cast

from kubeling.api.errors import Expired
from kubeling.api.resource import Resource
from kubeling.apiserver.direct import CheckedClient, DirectClient
from kubeling.client.occurrence import Occurrence
from kubeling.client.protocol import Client
from kubeling.client.request import Reply, Request, Watch, WatchEvent
from kubeling.cluster.faults import WRITES, ApiFault, fail_write
from kubeling.cluster.simulation import Simulation
from kubeling.cluster.snapshot import Guest
from kubeling.runtime.informer import Informers
from kubeling.runtime.part import Part, Runtime
from kubeling.testing.faults import Fault, Plan, Point
from kubeling.testing.timeline import clock_face, named

_BUILT_IN = {"kube-controller-manager": "controllers", "kube-scheduler": "scheduler"}
_TOLD = {
    ("write", "crash"): "crashed after it asked to {what}, and was down for {seconds} s",
    ("write", "slow"): "was held up for {seconds} s before it could {what}",
    ("write", "conflict"): "was refused when it asked to {what}",
    ("write", "error"): "got a 500 when it asked to {what}",
    ("write", "lost-reply"): "asked to {what}; that was done, but the reply was lost",
    ("watch", "crash"): "crashed before it heard that {what}, and was down for {seconds} s",
    ("watch", "lag"): "heard {seconds} s late that {what}",
    ("watch", "drop"): "lost its watch before it heard that {what}, and listed again after {seconds} s",
}


class Saboteur:
    def __init__(self, simulation: Simulation, plan: Plan) -> None:
        self._simulation = simulation
        self._faults = {fault[:3]: fault for fault in plan.faults}
        self.chances: Counter[tuple[str, Point]] = Counter()
        self.struck: list[Fault] = []
        self.story: list[str] = []

    def launch(self, guest: Guest) -> None:
        client = CheckedClient(self._simulation.assembly.api, guest.part.name, guest.user)
        _Process(self, self._simulation, guest.part.name, [guest.part], client, is_guest=True).start()

    async def take_over_built_in(self) -> None:
        """The controllers and the scheduler become two processes with caches of their own, as they are upstream."""
        assembly = self._simulation.assembly
        for manager, process in _BUILT_IN.items():
            names = {part.name for part, runtime in assembly.running if runtime.client.manager == manager}
            parts = [part for _, part in await assembly.stop(names - {"serviceaccount"})]
            _Process(
                self, self._simulation, process, parts, DirectClient(assembly.api, manager), is_guest=False
            ).start()
        await self._simulation.react()

    def fault_at(self, process: str, point: Point, what: str) -> Fault | None:
        self.chances[process, point] += 1
        if fault := self._faults.get((process, point, self.chances[process, point])):
            told = _TOLD[point, fault.kind].format(what=what, seconds=fault.seconds)
            self.struck.append(fault)
            self.story.append(f"{clock_face(self._simulation.env.clock.time())}  {process} {told}")
        return fault


class _Process(Client):
    """One life of a process, and its client. After a crash it makes no more requests."""

    concurrency = 1

    def __init__(
        self,
        saboteur: Saboteur,
        simulation: Simulation,
        name: str,
        parts: Sequence[Part],
        client: Client,
        *,
        is_guest: bool,
    ) -> None:
        super().__init__(client.manager)
        self._saboteur, self._name, self._parts, self._client = saboteur, name, parts, client
        self._outside, self._env = simulation.assembly.env, simulation.assembly.env.child()
        self._env.reports_refusals = is_guest
        self._next_life = lambda: _Process(saboteur, simulation, name, parts, client, is_guest=is_guest).start()
        self._crashed = False

    def start(self) -> None:
        runtime = Runtime(self, Informers(self, self._env), self._env)
        for part in self._parts:
            self._env.spawn(part.start(runtime), part.name)

    async def discover(self, *, refresh: bool = False) -> Sequence[Resource[Any]]:
        return await self._client.discover(refresh=refresh)

    def record(self, occurrence: Occurrence) -> None:
        self._client.record(occurrence)

    async def send(self, request: Request) -> Reply:
        if self._crashed or self._env.closed:  # A fault would hold up the restore that is ending this process.
            raise asyncio.CancelledError
        if request.verb == "watch":
            return Reply(_Watch(self, (await self._client.send(request)).value))
        if request.verb not in WRITES or not (fault := self._saboteur.fault_at(self._name, "write", _intent(request))):
            return await self._client.send(request)
        if fault.kind == "slow":
            await self._pause(fault)
            return await self._client.send(request)
        if fault.kind != "crash":
            return await fail_write(cast(ApiFault, fault.kind), request, self._client.send)
        try:
            await self._client.send(request)
        finally:
            self._crash(fault)

    async def deliver(self, events: list[WatchEvent]) -> list[WatchEvent]:
        type, obj = events[-1]
        if fault := self._saboteur.fault_at(self._name, "watch", f"{named(obj)} was {type.lower()}"):
            if fault.kind == "crash":
                self._crash(fault)
            await self._pause(fault)
            if fault.kind == "drop":
                raise Expired("too old resource version")
        return events

    async def _pause(self, fault: Fault) -> None:
        await self._env.sleep(fault.seconds, work=True, why=f"the fault {fault}")
        self._env.clock.progress += 1  # What failed on a stale cache can succeed now, so `settle` waits for its retry.

    def _crash(self, fault: Fault) -> NoReturn:
        if not self._crashed:
            self._crashed = True
            self._outside.spawn(self._env.close(), "crash")
            self._outside.call_later(fault.seconds, self._next_life, work=True, why=f"the fault {fault}")
        raise asyncio.CancelledError


class _Watch:
    def __init__(self, process: _Process, watch: Watch) -> None:
        self._process, self._watch = process, watch

    async def next(self) -> list[WatchEvent]:
        events = await self._watch.next()
        return events and await self._process.deliver(events)

    def close(self) -> None:
        self._watch.close()


def _intent(request: Request) -> str:
    meta = request.body.metadata if request.body else None
    name = request.name or (meta and (meta.name or f"{meta.generate_name}*")) or ""
    part = f"the {request.subresource} of " if request.subresource else ""
    return f"{request.verb} {part}{request.resource.kind} {'/'.join(filter(None, [request.namespace, name]))}"
