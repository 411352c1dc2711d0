"""`ContainerRuntime`: the few things that the agent needs from whatever runs containers, shaped like CRI."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from kubeling.agent.logs import Log
from kubeling.agent.scripts import ProbeKind
from kubeling.api.core_v1 import Container, ContainerState, EphemeralContainer, LifecycleHandler, Pod, Probe
from kubeling.api.model import Struct
from kubeling.api.objects import Key
from kubeling.client.node_access import Connection, Stdio, Usage

MIRROR = "kubernetes.io/config.mirror"
NO_STATE = ContainerState()

AnyContainer = Container | EphemeralContainer


class RuntimeFailure(Exception):
    """Something that could not be done, in words for an event."""


class Run(Struct):
    """One attempt at running a container. While its state is empty, it is still being created."""

    id: str
    attempt: int
    image: str
    since: float
    """When it entered its state."""
    state: ContainerState
    last_state: ContainerState = NO_STATE
    """How the attempt before it ended."""
    warm: bool = True
    """False while the runtime knows that it is not ready, whatever its probes say."""


class Sandbox(NamedTuple):
    address: str
    runs: Mapping[str, Run]
    """The latest of each container."""


def sandbox_id(pod: Pod) -> str:
    """A static pod keeps its sandbox when its mirror is made again."""
    meta = pod.metadata
    return f"{meta.namespace}/{meta.name}/{meta.annotations[MIRROR]}" if MIRROR in meta.annotations else meta.uid


class ContainerRuntime(Protocol):
    """Failures are raised as RuntimeFailure."""

    def watch(self, changed: Callable[[Key], None]) -> bool:
        """Asks to hear of every pod whose containers change. A runtime that answers False is polled."""

    async def relist(self) -> Mapping[Key, Sandbox]: ...

    async def inspect(self, pod: Pod) -> Sandbox | None:
        """Also how the runtime learns of a pod's latest version."""

    def is_inherited(self, pod: Pod) -> bool:
        """Whether it was started elsewhere, as in a dump, and is to be left as it stands."""

    def rest(self, pod: Pod) -> bool:
        """Nothing more is to be done for now. True if the pod's status says it all, and the runtime has let go."""

    async def run_sandbox(self, pod: Pod, address: str) -> None: ...

    async def remove_sandbox(self, pod: Pod) -> None:
        """Ends whatever still runs in it."""

    async def pull_image(self, pod: Pod, container: AnyContainer) -> None: ...

    async def start_container(self, pod: Pod, container: AnyContainer) -> None:
        """Begins its next attempt."""

    async def signal(self, pod: Pod, container: AnyContainer, signal: Literal["stop", "kill"]) -> None: ...

    def probed(self, pod: Pod, container: AnyContainer) -> Mapping[ProbeKind, Probe]:
        """The probes worth running. Any other counts as passing."""

    async def probe(self, pod: Pod, container: AnyContainer, kind: ProbeKind, probe: Probe) -> None: ...

    async def run_hook(self, pod: Pod, container: AnyContainer, hook: LifecycleHandler) -> None: ...

    def log(self, pod: Pod, container: str, previous: bool) -> Log: ...

    async def exec(self, pod: Pod, container: str, command: Sequence[str], stdio: Stdio) -> int: ...

    async def dial(self, pod: Pod, port: int) -> Connection: ...

    def usage(self, pod: Pod, containers: Collection[str]) -> Mapping[str, Usage]: ...
