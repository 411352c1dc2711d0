"""The COMMAND of `kubeling up`."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from kubeling.base.environment import Environment

_CANNOT_RUN = 127


async def run_command(command: Sequence[str], kubeconfig: Path, stops: asyncio.Queue[int], env: Environment) -> int:
    """Returns its status as a shell would."""
    try:
        child = await asyncio.create_subprocess_exec(*command, env=os.environ | {"KUBECONFIG": str(kubeconfig)})
    except OSError as error:
        click.echo(f"kubeling: cannot run {command[0]}: {error.strerror}", err=True)
        return _CANNOT_RUN

    async def pass_on_signals() -> None:
        while True:
            number = await stops.get()
            # A terminal has sent its Ctrl-C to the whole process group already, and on Windows nothing else can.
            if number != signal.SIGINT or not (sys.stdin.isatty() or os.name == "nt"):
                with contextlib.suppress(ProcessLookupError):
                    child.send_signal(number)

    env.spawn(pass_on_signals(), "signals")
    status = await child.wait()
    return status if status >= 0 else 128 - status
