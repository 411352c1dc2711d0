"""`Agent`: the part of a cluster that stands for its kubelets."""

from collections.abc import Callable

from kubeling.agent.node_keeper import node_keeper
from kubeling.agent.pods import PodWorkers
from kubeling.agent.runtimes.protocol import ContainerRuntime
from kubeling.agent.runtimes.simulated import SimulatedRuntime
from kubeling.agent.scripts import Scripts
from kubeling.api.core_v1 import Node, Pod
from kubeling.rules.nodes import AGENT
from kubeling.runtime.part import Runtime


class Agent:
    """Runs the nodes that are claimed in the name of `claims`: by default, those that no one has claimed.

    `strict` holds a pod for as long as it lacks a ConfigMap or a Secret. Without `renews`, leases are marked as
    implied, which only our node lifecycle controller understands.
    """

    name = "agent"

    def __init__(
        self,
        *,
        strict: bool = True,
        scripts: Scripts | None = None,
        claims: str = "",
        renews: bool = False,
        containers: Callable[[Runtime, Scripts], ContainerRuntime] = SimulatedRuntime,
    ) -> None:
        self.scripts = scripts or Scripts()
        self._strict, self._claims, self._renews, self._make_containers = strict, claims, renews, containers

    async def start(self, runtime: Runtime) -> None:
        await node_keeper(self._is_mine, renews=self._renews).start(runtime)
        await runtime.synced(Pod)
        containers = self._make_containers(runtime, self.scripts)
        workers = PodWorkers(runtime, containers, self.scripts, self._is_mine, strict=self._strict)
        self.scripts.on_change = workers.rescript

    def _is_mine(self, node: Node) -> bool:
        return node.metadata.annotations.get(AGENT, "") == self._claims
