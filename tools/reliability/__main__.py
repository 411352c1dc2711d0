"""python -m tools.reliability crashes | churn | fuzz [HOW MUCH]"""

import tempfile
from pathlib import Path

import click

from tools.reliability import churn, crashes, fuzz

RUNS = {"crashes": (crashes.run, 200), "churn": (churn.run, 600), "fuzz": (fuzz.run, 50_000)}


@click.command()
@click.argument("name", type=click.Choice(list(RUNS)))
@click.argument("amount", type=int, required=False)
def main(name: str, amount: int | None) -> None:
    """AMOUNT is rounds of kill -9, seconds of churn, or requests."""
    run, usual = RUNS[name]
    with tempfile.TemporaryDirectory(prefix="kubeling-") as folder:
        print(run(Path(folder), amount or usual))


main()
