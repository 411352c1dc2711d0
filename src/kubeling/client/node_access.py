"""`NodeAccess`: what the API server asks of a node, beyond what objects can carry."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from kubeling.api.core_v1 import Pod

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
