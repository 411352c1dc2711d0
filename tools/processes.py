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

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        """A refused connection counts as not ready."""
        deadline = time.monotonic() + timeout
        while self.child.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if ready():
                    return
            time.sleep(0.02)
        fate = f"was not ready in {timeout} s" if self.child.poll() is None else f"exited with {self.child.returncode}"
        raise RuntimeError(f"{self.log.stem} {fate}:\n{self.log.read_text(errors='replace')[-3000:]}")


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
