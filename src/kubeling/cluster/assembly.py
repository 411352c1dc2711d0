"""An API server on a store, with the parts that run against it, on whichever loop is running."""

import asyncio
import contextlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from kubeling.agent.nodes import default_nodes
from kubeling.api.core_v1 import Namespace, Node, ResourceQuota, ServiceAccount
from kubeling.api.errors import AlreadyExists
from kubeling.apiserver.bootstrap import ensure_system_objects, seed_store
from kubeling.apiserver.direct import CheckedClient, DirectClient
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.environment import Environment
from kubeling.client.event_sender import EventSender
from kubeling.client.protocol import Client
from kubeling.cluster.settings import Settings
from kubeling.controllers.published_ca import PUBLISHERS
from kubeling.runtime.informer import Informers
from kubeling.runtime.leader import Leader
from kubeling.runtime.part import Part, Runtime
from kubeling.server.address import Address
from kubeling.storage.store import Store

if TYPE_CHECKING:
    from kubeling.server.https import Server

_TURNS = 100
"""Turns of the loop within which a running controller has reacted, unless something refuses its write."""
_SHARED_TURN = 0.05
"""Seconds that count as a turn where the controller may be in another process."""
_LEASES = {"kubelet": "kubeling-agent", "kubeling": "kubeling-providers"}
"""By field manager. The other two are named as their managers are, as upstream's are."""
_LOOPBACK = Address()


class Assembly:
    def __init__(self, store: Store, env: Environment, settings: Settings) -> None:
        self.env, self.settings = env, settings
        seed_store(store, env.clock.now())
        self.api = ApiServer(
            store, env, disabled_admission=settings.disabled_admission, serves_metrics=settings.serves_metrics
        )
        self.api.node_access = lambda: settings.agent.access
        if store.is_shared:
            self.api.events.record = EventSender(DirectClient(self.api, "kubeling"), env).record
        for route in settings.routes:
            self.api.webhooks.add_route(route)
        self.client: Client = CheckedClient(self.api, "kubeling")
        """For whoever drives the cluster."""
        self.informers = Informers(DirectClient(self.api, ""), env)
        self.running: list[tuple[Part, Runtime]] = []
        self._ca_pem = "There is no certificate until the cluster is served.\n"

    async def start(self) -> None:
        """Returns once a pod can be created."""
        await ensure_system_objects(self.api)
        kubelet = DirectClient(self.api, "kubelet")
        for node in default_nodes(self.settings.nodes):
            if not self.api.stored(Node).get(node.metadata.name, ""):
                with contextlib.suppress(AlreadyExists):  # Another server may be starting too.
                    await kubelet.create(node)
        await self._start_parts(self.settings.parts(self._ca_pem))
        await self.ready_for_pods("default")

    async def stop(self, names: Collection[str]) -> list[tuple[str, Part]]:
        """Stops the built-in parts with these names as a crash would. Returns them, each with its field manager."""
        for part, runtime in [each for each in self.running if each[0].name in names]:
            self.running.remove((part, runtime))
            await runtime.env.close()
        return [(manager, part) for manager, part in self.settings.parts(self._ca_pem) if part.name in names]

    async def restart(self, *names: str) -> None:
        """By default, every part."""
        await self._start_parts(await self.stop(names or [part.name for part, _ in self.running]))

    async def _start_parts(self, parts: list[tuple[str, Part]]) -> None:
        if self.api.store.is_shared:
            parts = _elected(parts)
        started = [
            (part, Runtime(DirectClient(self.api, manager), self.informers, self.env.child()))
            for manager, part in parts
        ]
        self.running += started
        await asyncio.gather(*(part.start(runtime) for part, runtime in started))

    async def ready_for_pods(self, namespace: str) -> None:
        """Waits for a new namespace's default service account, if anything is going to make it."""
        accounts, found = self.api.stored(ServiceAccount), self.api.stored(Namespace).get(namespace)
        if found and found.status.phase == "Active":
            await self._wait_for("serviceaccount", lambda: accounts.get("default", namespace))

    async def quota_in_force(self, quota: ResourceQuota) -> None:
        """A quota limits nothing until its usage has been counted."""

        def is_counted() -> bool:
            stored = self.api.stored(ResourceQuota).get(quota.metadata.name, quota.metadata.namespace)
            return stored is None or stored.status.hard == stored.spec.hard

        await self._wait_for("resourcequota", is_counted)

    async def _wait_for(self, controller: str, is_done: Callable[[], object]) -> None:
        is_shared = self.api.store.is_shared
        maker = "kube-controller-manager" if is_shared else controller
        for _ in range(_TURNS * any(part.name == maker for part, _ in self.running)):
            if is_done():
                return
            await asyncio.sleep(_SHARED_TURN if is_shared else 0)

    async def serve(self, directory: Path, address: Address = _LOOPBACK, env: Environment | None = None) -> "Server":
        from kubeling.server.https import Server

        server = await Server.start(self.api, env or self.env, directory, address)
        self._ca_pem = server.ca_pem
        if self.running:
            await self.restart(*PUBLISHERS)
        return server

    def take_over(self, server: "Server") -> None:
        """Before it starts: answers at the address of a server that served another cluster."""
        server.api, self._ca_pem = self.api, server.ca_pem


def _elected(parts: list[tuple[str, Part]]) -> list[tuple[str, Part]]:
    """The parts of each field manager, run by whichever server holds that manager's Lease."""
    groups: dict[str, list[Part]] = {}
    for manager, part in parts:
        groups.setdefault(manager, []).append(part)
    return [(name, Leader(_LEASES.get(name, name), *group, namespace="kube-system")) for name, group in groups.items()]
