"""A container's log: bounded, and read as `kubectl logs` asks."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from itertools import islice

from kubeling.client.node_access import LogOptions

MOST_BYTES = 2 << 20
_LONGEST_LINE = 16 << 10
_LINE_OVERHEAD = 128


class Log:
    def __init__(self) -> None:
        self._lines: deque[tuple[float, bytes]] = deque()
        self._bytes = 0
        self._written = 0
        self._closed = False
        self._grown = asyncio.Event()

    def write(self, when: float, line: bytes) -> None:
        self._lines.append((when, line))
        self._written += 1
        self._bytes += len(line) + _LINE_OVERHEAD
        while self._bytes > MOST_BYTES:
            self._bytes -= len(self._lines.popleft()[1]) + _LINE_OVERHEAD
        self._grown.set()

    def writer(self, clock: Callable[[], float]) -> Callable[[bytes], Awaitable[None]]:
        """For one stream, whose chunks it cuts into lines. An empty chunk ends the stream."""
        unfinished = b""

        async def write(chunk: bytes) -> None:
            nonlocal unfinished
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in lines:
                self.write(clock(), line + b"\n")
            if unfinished and (not chunk or len(unfinished) > _LONGEST_LINE):
                self.write(clock(), unfinished)
                unfinished = b""

        return write

    def close(self) -> None:
        self._closed = True
        self._grown.set()

    async def read(self, options: LogOptions) -> AsyncIterator[bytes]:
        seen = 0 if options.tail_lines is None else max(self._written - options.tail_lines, 0)
        while True:
            newest, seen = list(islice(reversed(self._lines), self._written - seen)), self._written
            wanted = [(when, line) for when, line in reversed(newest) if when >= options.since]
            if wanted:
                yield b"".join(_stamp(when) + line if options.timestamps else line for when, line in wanted)
            if not options.follow or (self._closed and seen == self._written):
                return
            if seen == self._written:
                self._grown.clear()
                await self._grown.wait()


def _stamp(when: float) -> bytes:
    return f"{datetime.fromtimestamp(when, UTC):%Y-%m-%dT%H:%M:%S.%f}000Z ".encode()
