"""`kubeling scheduler`: schedule the pods of any cluster."""

from pathlib import Path

import click

from kubeling.cli import logs, options
from kubeling.cli.remote import run_against
from kubeling.scheduler import Scheduler


@click.command()
@options.kubeconfig
@options.scheduler("")
@logs.options
def scheduler(kubeconfig: Path, scheduler: Scheduler) -> None:
    """Schedule a cluster's pods until Ctrl-C.

    It takes the pods whose schedulerName is that of one of its profiles: by default, default-scheduler.
    """
    run_against(kubeconfig, "kube-scheduler", [scheduler])
