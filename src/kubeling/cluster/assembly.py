"""An API server on a store, with the parts that run against it, on whichever loop is running."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from kubeling.agent.nodes import default_nodes
from kubeling.api.core_v1 import Namespace, Node, ServiceAccount
from kubeling.apiserver.bootstrap import ensure_system_objects, seed_store
from kubeling.apiserver.direct import CheckedClient, DirectClient
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.environment import Environment
from kubeling.client.protocol import Client
from kubeling.cluster.settings import Settings
from kubeling.runtime.informer import Informers
from kubeling.runtime.part import Part, Runtime
from kubeling.storage.store import Store

if TYPE_CHECKING:
    from kubeling.server.https import Server

_TURNS = 100
"""Turns of the loop within which a running controller has reacted, unless something refuses its write."""


class Assembly:
    def __init__(self, store: Store, env: Environment, settings: Settings) -> None:
        self.env, self.settings = env, settings
        seed_store(store, env.clock.now())
        self.api = ApiServer(store, env, disabled_admission=settings.disabled_admission)
        self.client: Client = CheckedClient(self.api, "kubeling")
        """For whoever drives the cluster."""
        self.informers = Informers(DirectClient(self.api, ""), env)
        self.running: list[tuple[Part, Runtime]] = []

    async def start(self) -> None:
        """Returns once a pod can be created."""
        await ensure_system_objects(self.api)
        kubelet = DirectClient(self.api, "kubelet")
        for node in default_nodes(self.settings.nodes):
            if not self.api.stored(Node).get(node.metadata.name, ""):
                await kubelet.create(node)
        await asyncio.gather(
            *(self.start_part(part, DirectClient(self.api, manager)) for manager, part in self.settings.parts())
        )
        await self.ready_for_pods("default")

    async def start_part(self, part: Part, client: Client, informers: Informers | None = None) -> None:
        runtime = Runtime(client, informers or self.informers, self.env.child())
        self.running.append((part, runtime))
        await part.start(runtime)

    async def ready_for_pods(self, namespace: str) -> None:
        """Waits for a new namespace's default service account, if anything is going to make it."""
        accounts, found = self.api.stored(ServiceAccount), self.api.stored(Namespace).get(namespace)
        if found and found.status.phase == "Active" and any(part.name == "serviceaccount" for part, _ in self.running):
            for _ in range(_TURNS):
                if accounts.get("default", namespace):
                    return
                await asyncio.sleep(0)

    async def serve(self, directory: Path, port: int | None = None) -> "Server":
        from kubeling.server.https import Server

        return await Server.start(self.api, self.env, directory, port=port)
