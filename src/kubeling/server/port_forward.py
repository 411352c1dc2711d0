"""Port forwarding over a WebSocket: kubectl's SPDY tunnel, and the numbered channels of other clients."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from kubeling.api import errors
from kubeling.api.core_v1 import Pod
from kubeling.client.node_access import NodeAccess
from kubeling.server import spdy
from kubeling.server.exchange import Socket, Upgrade
from kubeling.server.options import Parameters
from kubeling.server.remote_command import PROTOCOLS

TUNNEL = "SPDY/3.1+portforward.k8s.io"

_CHUNK = 1 << 15
_MOST_PORTS = 128


def upgrade(nodes: NodeAccess, pod: Pod, given: Parameters, offered: Sequence[str]) -> Upgrade:
    if TUNNEL in offered:
        return Upgrade(TUNNEL, partial(_tunnel, nodes, pod))
    ports = [_port(text) for listed in given.get("ports", ()) for text in listed.split(",")]
    if not 0 < len(ports) <= _MOST_PORTS or not all(ports):
        raise errors.BadRequest('query parameter "ports" is required: up to 128 numbers from 1 to 65535')
    return Upgrade(PROTOCOLS[-1] if PROTOCOLS[-1] in offered else "", partial(_channels, nodes, pod, ports))


def _port(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 6 and int(text) < 2**16 else 0


class _Forward:
    """One connection to a pod's port."""

    def __init__(self) -> None:
        self._dialled = asyncio.Event()
        self._writer: asyncio.StreamWriter | None = None

    async def run(self, nodes: NodeAccess, pod: Pod, port: int, send: Callable[[bytes], Awaitable[None]]) -> bytes:
        """Sends on whatever the pod says. Returns what went wrong, if anything did."""
        try:
            reader, self._writer = await nodes.dial(pod, port)
        except errors.ApiError as error:
            return f"error forwarding port {port} to pod {pod.metadata.name}: {error}".encode()
        finally:
            self._dialled.set()
        with contextlib.closing(self._writer), contextlib.suppress(ConnectionError):
            while chunk := await reader.read(_CHUNK):
                await send(chunk)
        return b""

    async def write(self, chunk: bytes, *, last: bool = False) -> None:
        await self._dialled.wait()
        if self._writer and not self._writer.is_closing():
            with contextlib.suppress(OSError, RuntimeError):
                self._writer.write(chunk)
                if last:
                    self._writer.write_eof()
                await self._writer.drain()


async def _channels(nodes: NodeAccess, pod: Pod, ports: Sequence[int], socket: Socket) -> None:
    """Port i has channel 2i for its data and 2i+1 for its error. Each opens with the port's number."""
    forwards = {bytes([2 * index]): _Forward() for index in range(len(ports))}

    async def forward(data: bytes, port: int) -> None:
        if problem := await forwards[data].run(nodes, pod, port, lambda chunk: socket.send(data + chunk)):
            await socket.send(bytes([data[0] + 1]) + problem)
        del forwards[data]
        if not forwards:
            listening.cancel()

    async def listen() -> None:
        while (message := await socket.receive()) is not None:
            if wanted := forwards.get(message[:1]):
                await wanted.write(message[1:])
        for task in forwarding:
            task.cancel()

    for channel in range(2 * len(ports)):
        await socket.send(bytes([channel]) + ports[channel // 2].to_bytes(2, "little"))
    async with asyncio.TaskGroup() as tasks:
        forwarding = [tasks.create_task(forward(*each)) for each in zip(forwards, ports, strict=True)]
        listening = tasks.create_task(listen())


async def _tunnel(nodes: NodeAccess, pod: Pod, socket: Socket) -> None:
    """Each connection opens an error stream and then a data stream. It is over when we have ended both."""
    session, error_streams = spdy.Session(), dict[str, int]()
    forwards: dict[int, tuple[_Forward, asyncio.Task[None]]] = {}

    async def forward(link: _Forward, stream: int, error_stream: int, port: int) -> None:
        problem = await link.run(nodes, pod, port, lambda chunk: socket.send(spdy.data(stream, chunk)))
        forwards.pop(stream, None)
        await socket.send(spdy.data(stream, b"", last=True) + spdy.data(error_stream, problem, last=True))

    async def take(frame: spdy.Frame) -> None:
        match frame:
            case spdy.Opened(stream, headers):
                await socket.send(session.accept(stream))
                request, link = headers.get("requestid", ""), _Forward()
                if headers.get("streamtype") == "error":
                    error_streams[request] = stream
                elif request in error_streams:
                    work = forward(link, stream, error_streams.pop(request), _port(headers.get("port", "")))
                    forwards[stream] = link, tasks.create_task(work)
            case spdy.Data(stream, chunk, last) if stream in forwards:
                await forwards[stream][0].write(chunk, last=last)
            case spdy.Reset(stream) if stream in forwards:
                forwards.pop(stream)[1].cancel()
            case spdy.Ping(whole):
                await socket.send(whole)

    async with asyncio.TaskGroup() as tasks:
        with contextlib.suppress(spdy.Malformed):
            while (message := await socket.receive()) is not None:
                for frame in session.feed(message):
                    await take(frame)
        for _, task in forwards.values():
            task.cancel()
