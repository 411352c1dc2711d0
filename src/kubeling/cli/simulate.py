"""`kubeling simulate`: run manifests on virtual time and say how they ended up."""

import asyncio
import gc
import sys
from collections.abc import Sequence

import click
import msgspec

from kubeling.agent import Scripts
from kubeling.base.durations import seconds
from kubeling.base.loop import VirtualLoop
from kubeling.cli import options
from kubeling.cluster.errors import NotSettled
from kubeling.cluster.loading import load
from kubeling.cluster.manifests import Manifest, read_manifests
from kubeling.cluster.settings import Settings, names_in
from kubeling.cluster.simulation import Simulation
from kubeling.scheduler import Scheduler
from kubeling.whatif.outcome import Outcome, outcome_of
from kubeling.whatif.terminal import summary


@click.command()
@options.files(required=True)
@options.nodes
@click.option("--for", "duration", type=seconds, metavar="DURATION", help="Go on for this long once settled: 90s, 24h.")
@click.option("--seed", default=0, help="The same seed gives the same run.")
@options.disable
@options.scheduler("scheduler-")
@options.strict
@options.scripts
@click.option("-o", "--output", type=click.Choice(["table", "json"]), default="table", show_default=True)
def simulate(
    paths: Sequence[str],
    nodes: int | None,
    duration: float | None,
    seed: int,
    disable: Sequence[str],
    scheduler: Scheduler,
    strict: bool,
    scripts: Scripts,
    output: str,
) -> None:
    """Run manifests on a simulated cluster and report on their pods.

    Exits with 0 if every workload is ready or finished, 1 if one is not, and 2 on bad input.
    """
    manifests = read_manifests(paths)
    settings = Settings(
        nodes=options.node_count(nodes, manifests),
        seed=seed,
        strict=strict,
        scripts=scripts,
        scheduler=scheduler,
        disable=names_in(disable),
    )
    gc.freeze()
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        try:
            outcome = runner.run(_run(settings, manifests, duration))
        except NotSettled as error:
            raise click.ClickException(str(error)) from None
    click.echo(msgspec.json.format(msgspec.json.encode(outcome)) if output == "json" else summary(outcome))
    sys.exit(0 if outcome.ready else 1)


async def _run(settings: Settings, manifests: Sequence[Manifest], duration: float | None) -> Outcome:
    simulation = Simulation(settings)
    try:
        await simulation.start()
        await load(simulation.assembly, manifests)
        await simulation.settle()
        if duration:
            await simulation.advance(duration)
        return await outcome_of(simulation.assembly.client)
    finally:
        await simulation.close()
