"""`kubeling agent`: give any cluster simulated nodes."""

from pathlib import Path

import click

from kubeling.agent import Agent, Scripts
from kubeling.agent.registration import register
from kubeling.cli import options
from kubeling.cli.remote import run_against
from kubeling.cluster.errors import InputError
from kubeling.cluster.settings import DEFAULT_NODES


@click.command()
@options.kubeconfig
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
    part = Agent(strict=strict, scripts=scripts, claims=name, renews=True)
    run_against(kubeconfig, "kubelet", [part], first=lambda client: register(client, name, nodes))
