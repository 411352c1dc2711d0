"""A local program and whatever it starts, none of which outlives this process."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from pathlib import Path

import psutil

from kubeling.agent.runtimes.protocol import RuntimeFailure
from kubeling.base.clock import wall_time
from kubeling.base.environment import Environment
from kubeling.client.node_access import Stdio, Usage

# It leads the group, and ends it when its input closes: when we say so, and also when we are killed.
_WARDEN = ("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")
_WINDOW_SECONDS = 15
_CHUNK = 1 << 16


class ProcessGroup:
    def __init__(self, command: Sequence[str], variables: Mapping[str, str], folder: Path, stdio: Stdio) -> None:
        """Raises RuntimeFailure if the program cannot be started."""
        self._stdio = stdio
        self._warden = subprocess.Popen(_WARDEN, stdin=subprocess.PIPE, env={}, process_group=0)
        self._sample = (wall_time().timestamp(), 0.0)
        """When its CPU time was last noted, and what it was."""
        if stdio.tty:
            master, terminal = os.openpty()
            ours, theirs = [master, os.dup(master)], [terminal, os.dup(terminal), os.dup(terminal)]
        else:
            (read, write), output, errors = os.pipe(), os.pipe(), os.pipe()
            ours, theirs = [write, output[0], errors[0]], [read, output[1], errors[1]]
        self._input, *self._outputs = [os.fdopen(fd, "rb" if i else "wb", buffering=0) for i, fd in enumerate(ours)]
        try:
            self._child = subprocess.Popen(
                command,
                env=variables,
                cwd=folder,
                stdin=theirs[0],
                stdout=theirs[1],
                stderr=theirs[2],
                process_group=self._warden.pid,
            )
        except (OSError, ValueError) as error:
            self.kill()
            for file in (self._input, *self._outputs):
                file.close()
            raise RuntimeFailure(_start_error(command[0], error)) from None
        finally:
            for fd in theirs:
                os.close(fd)

    def signal(self, name: str) -> None:
        """To the program alone, as a container's first process gets it."""
        self._child.send_signal(signal.Signals.__members__.get(name, signal.SIGTERM))

    def usage(self) -> Usage:
        """CPU is an average since an earlier call."""
        now, (then, spent_then), spent, memory = wall_time().timestamp(), self._sample, 0.0, 0
        with contextlib.suppress(psutil.Error):  # It may just have ended.
            program = psutil.Process(self._child.pid)
            for each in (program, *program.children(recursive=True)):
                spent, memory = spent + sum(each.cpu_times()[:4]), memory + each.memory_info().rss
        if now - then > _WINDOW_SECONDS:
            self._sample = (now, spent)
        return Usage(round(1000 * max(spent - spent_then, 0) / max(now - then, 1)), memory)

    def kill(self) -> None:
        if self._warden.returncode is None:
            # Until it is waited for, the warden keeps the group's number from being given to anyone else.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._warden.pid, signal.SIGKILL)
            self._warden.communicate()

    async def run(self, env: Environment, *, drain: float | None = None) -> int:
        """Carries its input and output until it ends, and returns its exit code.

        `drain` limits the wait for the end of its output, which something that has left the group can hold open.
        """
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wait() -> None:
            self._child.wait()
            with contextlib.suppress(RuntimeError):  # The loop may have closed.
                loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=wait, daemon=True).start()
        sinks = zip(self._outputs, (self._stdio.stdout, self._stdio.stderr), strict=False)
        readers = [env.spawn(_carry(file, sink), "a process's output") for file, sink in sinks]
        feeder = env.spawn(self._feed(self._stdio.stdin), "a process's input")
        try:
            await ended.wait()
            self.kill()
            await asyncio.wait(readers, timeout=drain)
        finally:
            self.kill()
            for task in (*readers, feeder):
                task.cancel()
        return self._child.returncode if self._child.returncode >= 0 else 128 - self._child.returncode

    async def _feed(self, chunks: AsyncIterator[bytes] | None) -> None:
        with self._input, contextlib.suppress(OSError):
            if chunks:
                async for chunk in chunks:
                    await asyncio.to_thread(self._input.write, chunk)


async def _carry(file: object, sink: Callable[[bytes], Awaitable[None]]) -> None:
    reader = asyncio.StreamReader()
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), file)
    # A terminal ends with an error, not with an empty read.
    with contextlib.closing(pipe), contextlib.suppress(OSError):
        while chunk := await reader.read(_CHUNK):
            await sink(chunk)
    await sink(b"")


def _start_error(program: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError) and error.filename == program:
        why = f"stat {program}: no such file or directory" if "/" in program else "executable file not found in $PATH"
    else:
        why = str(error)
    return f'unable to start container process: exec: "{program}": {why}'
