"""`kubeling agent`: give any cluster simulated nodes."""

import secrets
from pathlib import Path

import click

from kubeling.agent import Agent, Scripts
from kubeling.agent.registration import register
from kubeling.api.errors import ApiError
from kubeling.base.clock import Clock
from kubeling.base.environment import Environment
from kubeling.base.loop import run_in_real_time
from kubeling.base.streams import Streams
from kubeling.cli import options
from kubeling.cli.signals import stop_requests
from kubeling.client.http import HttpClient
from kubeling.client.kubeconfig import KubeconfigError
from kubeling.cluster.errors import InputError
from kubeling.cluster.settings import DEFAULT_NODES
from kubeling.runtime.informer import Informers
from kubeling.runtime.part import Runtime


@click.command()
@click.option("--kubeconfig", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.option("--nodes", type=click.IntRange(1), default=DEFAULT_NODES, show_default=True)
@click.option(
    "--name", default="agent", show_default=True, help="What it claims its nodes as. Each agent needs its own."
)
@options.strict
@options.scripts
def agent(kubeconfig: Path, nodes: int, name: str, strict: bool, scripts: Scripts) -> None:
    """Register simulated nodes with a cluster, and run their pods until Ctrl-C."""
    if not name:
        raise InputError("--name cannot be empty")
    try:
        run_in_real_time(_run(Agent(strict=strict, scripts=scripts, claims=name, renews=True), kubeconfig, nodes, name))
    except (KubeconfigError, ApiError) as error:
        raise InputError(str(error)) from None


async def _run(part: Agent, kubeconfig: Path, nodes: int, name: str) -> None:
    stops, env = stop_requests(), Environment(Clock(), Streams(secrets.randbits(64)))
    client = await HttpClient.connect(kubeconfig, env, "kubelet")
    own = env.child()
    try:
        await register(client, name, nodes)
        own.spawn(part.start(Runtime(client, Informers(client, own), own)), part.name)
        await stops.get()
    finally:
        await own.close()
        await client.close()
