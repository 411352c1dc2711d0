"""`kubeling up`: serve a cluster in real time."""

import asyncio
import contextlib
import dataclasses
import gc
import os
import secrets
import shlex
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from kubeling.agent import Scripts
from kubeling.api.core_v1 import Pod
from kubeling.base.clock import Clock
from kubeling.base.environment import Environment
from kubeling.base.loop import run_in_real_time
from kubeling.base.streams import Streams
from kubeling.cli import options
from kubeling.cli.signals import stop_requests
from kubeling.client.webhooks import Route
from kubeling.cluster.assembly import Assembly
from kubeling.cluster.errors import InputError
from kubeling.cluster.loading import load
from kubeling.cluster.manifests import Manifest, read_manifests
from kubeling.cluster.settings import Settings, names_in
from kubeling.scheduler import Scheduler
from kubeling.storage.database import StorageError
from kubeling.storage.sqlite import SqliteStore
from kubeling.storage.store import Store
from kubeling.whatif.outcome import outcome_of
from kubeling.whatif.terminal import summary

_SECONDS_TO_READY = 10
_CANNOT_RUN = 127


def _state_folder() -> Path:
    if sys.platform != "linux":
        return Path(click.get_app_dir("kubeling", roaming=False))
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "kubeling")


@dataclasses.dataclass(frozen=True)
class _Plan:
    settings: Settings
    keeps_its_nodes: bool
    """Whether a cluster that has run before gets no more nodes."""
    manifests: Sequence[Manifest]
    directory: Path
    memory: bool
    port: int | None
    command: Sequence[str]
    runtime: str


@click.command()
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the kubeconfig, the keys and the database live.  [default: your state folder]",
)
@click.option("--memory", is_flag=True, help="Keep objects in memory only.")
@options.nodes
@click.option("--port", type=click.IntRange(0, 65535), help="[default: the last one used, or any that is free]")
@options.disable
@click.option(
    "--preset",
    type=click.Choice(["envtest"]),
    help="envtest: the API server, garbage collector and namespace controller alone, for Go suites.",
)
@options.scheduler("scheduler-")
@options.runtime
@options.static_pods
@options.strict
@options.scripts
@options.routes
@options.files(required=False)
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
def up(
    directory: Path | None,
    memory: bool,
    nodes: int | None,
    port: int | None,
    disable: Sequence[str],
    preset: str | None,
    scheduler: Scheduler,
    runtime: str,
    static_pods: tuple[Pod, ...] | None,
    strict: bool,
    scripts: Scripts,
    routes: tuple[Route, ...],
    paths: Sequence[str],
    command: Sequence[str],
) -> None:
    """Serve a cluster on loopback until Ctrl-C.

    With a COMMAND, run that with KUBECONFIG set and exit with its status. Without --dir its cluster is temporary.
    """
    manifests = read_manifests(paths)
    settings = Settings(
        nodes=options.node_count(nodes, manifests),
        seed=secrets.randbits(64),
        strict=strict,
        scripts=scripts,
        routes=routes,
        scheduler=scheduler,
        static_pods=static_pods,
        disable=names_in(disable),
    )
    if preset:
        settings = dataclasses.replace(settings.as_envtest(), nodes=nodes or 0)
    with contextlib.ExitStack() as stack:
        if command and not directory:
            directory, memory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kubeling-"))), True
        plan = _Plan(
            settings, nodes is None, manifests, (directory or _state_folder()).resolve(), memory, port, command, runtime
        )
        try:
            status = run_in_real_time(_serve(plan))
        except (OSError, StorageError) as error:
            raise InputError(str(error)) from None
    sys.exit(status)


async def _serve(plan: _Plan) -> int:
    stops = stop_requests()
    env, kubeconfig = Environment(Clock(), Streams(plan.settings.seed)), plan.directory / "kubeconfig"
    plan.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with contextlib.AsyncExitStack() as stack:
        store = Store() if plan.memory else SqliteStore(plan.directory / "state.db", env)
        stack.push_async_callback(store.close)
        kubeconfig.unlink(missing_ok=True)  # its presence says that the cluster is ready
        settings = (
            dataclasses.replace(plan.settings, nodes=0) if store.revision and plan.keeps_its_nodes else plan.settings
        )
        assembly = Assembly(store, env.child(), settings)
        stack.push_async_callback(assembly.env.close)
        server = await assembly.serve(plan.directory, plan.port)
        stack.push_async_callback(server.close)
        if plan.runtime == "process":
            settings.agent.run_processes(plan.directory, server.url)
        await assembly.start()
        await load(assembly, plan.manifests)
        server.write_kubeconfig(kubeconfig)
        stack.callback(kubeconfig.unlink, missing_ok=True)
        gc.freeze()
        if plan.command:
            return await _run_command(plan.command, kubeconfig, stops, env)
        assembly.env.spawn(_announce(assembly, server.url, kubeconfig, show_pods=bool(plan.manifests)), "announcement")
        await stops.get()
        return 0


async def _announce(assembly: Assembly, url: str, kubeconfig: Path, *, show_pods: bool) -> None:
    if show_pods:
        deadline = assembly.env.clock.time() + _SECONDS_TO_READY
        while not (outcome := await outcome_of(assembly.client)).ready and assembly.env.clock.time() < deadline:
            await assembly.env.sleep(0.2)
        click.echo(summary(outcome) + "\n", err=True)
    click.echo(
        f"Serving {url} until Ctrl-C. In another terminal:\n\n    export KUBECONFIG={shlex.quote(str(kubeconfig))}\n",
        err=True,
    )


async def _run_command(command: Sequence[str], kubeconfig: Path, stops: asyncio.Queue[int], env: Environment) -> int:
    try:
        child = await asyncio.create_subprocess_exec(*command, env=os.environ | {"KUBECONFIG": str(kubeconfig)})
    except OSError as error:
        click.echo(f"kubeling: cannot run {command[0]}: {error.strerror}", err=True)
        return _CANNOT_RUN

    async def pass_on_signals() -> None:
        while True:
            number = await stops.get()
            # A terminal has sent its Ctrl-C to the whole process group already.
            if number != signal.SIGINT or not sys.stdin.isatty():
                with contextlib.suppress(ProcessLookupError):
                    child.send_signal(number)

    env.spawn(pass_on_signals(), "signals")
    status = await child.wait()
    return status if status >= 0 else 128 - status
