"""`kubeling controllers`: be the controller manager of any cluster."""

from collections.abc import Sequence
from pathlib import Path

import click

from kubeling.cli import logs, options
from kubeling.cli.remote import as_bad_input, elected, run_against
from kubeling.client.kubeconfig import load
from kubeling.cluster.settings import Settings, names_in
from kubeling.controllers.published_ca import PUBLISHERS

_MANAGER = "kube-controller-manager"


@click.command()
@options.kubeconfig
@click.option("--disable", multiple=True, metavar="NAME,...", help="Controllers to leave out.")
@options.leader_elect
@logs.options
def controllers(kubeconfig: Path, disable: Sequence[str], lease: str) -> None:
    """Run the built-in controllers against a cluster.

    They take the place of kube-controller-manager, until Ctrl-C.
    """
    with as_bad_input():
        ca_pem = load(kubeconfig).credential().ca_pem
    # Which clients to believe is for the cluster's own API server to publish.
    settings = Settings(disable=("agent", "scheduler", PUBLISHERS[1], *names_in(disable)))
    run_against(kubeconfig, _MANAGER, elected(lease, "kube-system", [part for _, part in settings.parts(ca_pem)]))
