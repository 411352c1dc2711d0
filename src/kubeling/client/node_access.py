"""`NodeAccess`: what the API server asks of a node, beyond what objects can carry."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from kubeling.api.core_v1 import Pod
from kubeling.api.errors import BadRequest

STREAMED = frozenset(["attach", "exec", "log", "portforward", "proxy"])
"""Subresources that a node answers. A request for one, once allowed, is given the object that it is about."""

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class LogOptions(NamedTuple):
    follow: bool = False
    previous: bool = False
    tail_lines: int | None = None
    since: float = 0
    """Seconds since the Unix epoch."""
    timestamps: bool = False


class Stdio(NamedTuple):
    """The streams of a command."""

    stdin: AsyncIterator[bytes] | None
    stdout: Callable[[bytes], Awaitable[None]]
    stderr: Callable[[bytes], Awaitable[None]]
    tty: bool = False


class Usage(NamedTuple):
    millicores: int
    memory_bytes: int


class NodeAccess(Protocol):
    """Failures are raised as ApiError. A pod on a node of another process is refused by name."""

    async def logs(self, pod: Pod, container: str, options: LogOptions) -> AsyncIterator[bytes]:
        """Whole lines."""

    async def exec(self, pod: Pod, container: str, command: Sequence[str], stdio: Stdio) -> int:
        """Returns the exit code."""

    async def dial(self, pod: Pod, port: int) -> Connection: ...

    def usage(self, pod: Pod) -> Mapping[str, Usage]:
        """By running container. Empty where nothing is known."""

    def reports(self, node: str) -> bool:
        """Whether the node is of this process, and answering."""

    def gauges(self, node: str) -> Mapping[str, int]:
        """A kubelet's, by their Prometheus names."""


def not_run_here(node: str) -> BadRequest:
    return BadRequest(f'node "{node}" is not run by this process, so kubeling cannot reach its kubelet')


def chosen_container(pod: Pod, asked: str) -> str:
    """Raises BadRequest unless the pod has that container, or none is asked for and it has just one."""
    spec, name = pod.spec, pod.metadata.name
    if not asked and len(spec.containers) == 1:
        return spec.containers[0].name
    names = [each.name for each in spec.init_containers + spec.containers]
    names += [each.name for each in spec.ephemeral_containers]
    if not asked:
        raise BadRequest(f"a container name must be specified for pod {name}, choose one of: [{' '.join(names)}]")
    if asked not in names:
        raise BadRequest(f"container {asked} is not valid for pod {name}")
    return asked
