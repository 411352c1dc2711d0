"""Servers as child processes, each with a log, that end with the block that started them."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    child: subprocess.Popen[bytes]
    log: Path

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{self.log.stem} {what}:\n{self.log.read_text(errors='replace')[-3000:]}")


def wait_until(ready: Callable[[], object], processes: Sequence[Process], timeout: float = 90) -> None:
    """Gives up as soon as one of the processes exits. A refused connection counts as not ready."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        for process in processes:
            if process.child.poll() is not None:
                raise process.failure(f"exited with {process.child.returncode}")
        with contextlib.suppress(OSError):
            if ready():
                return
        time.sleep(0.02)
    raise processes[-1].failure(f"was not ready in {timeout} s")


@contextlib.contextmanager
def started(command: Sequence[object], log: Path, grace: float = 0) -> Iterator[Process]:
    """Runs in the log's folder. At the end it has `grace` seconds to stop by itself."""
    with log.open("wb") as output:
        child = subprocess.Popen(
            list(map(str, command)), cwd=log.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        yield Process(child, log)
    finally:
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(grace)
        child.kill()
        child.wait()
