"""Options that several commands share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from kubeling.cluster.manifests import Manifest
from kubeling.cluster.settings import DEFAULT_NODES

F = TypeVar("F", bound=Callable[..., None])


def files(*, required: bool) -> Callable[[F], F]:
    return click.option(
        "-f",
        "--filename",
        "paths",
        multiple=True,
        required=required,
        metavar="PATH",
        help="A manifest, a folder of them, or - for standard input. May be repeated.",
    )


nodes = click.option(
    "--nodes",
    type=click.IntRange(0),
    help=f"Simulated nodes to add.  [default: {DEFAULT_NODES}, or 0 if the files hold Nodes]",
)
disable = click.option(
    "--disable",
    multiple=True,
    metavar="NAME,...",
    help="Parts to leave out: agent, scheduler, controllers, one controller or one admission plugin.",
)


def node_count(asked: int | None, manifests: Sequence[Manifest]) -> int:
    if asked is not None:
        return asked
    return 0 if any(manifest.kind == "Node" for manifest in manifests) else DEFAULT_NODES
