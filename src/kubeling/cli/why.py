"""`kubeling why`: explain a pod or a workload that is not ready."""

import click

from kubeling.cli import questions
from kubeling.whatif.why import why as explain


@click.command()
@click.argument("name", required=False, metavar="[[NAMESPACE/][KIND/]NAME]")
@questions.about_a_cluster
@questions.output()
def why(name: str | None, subject: questions.Subject, output: str) -> None:
    """Say why a pod or a workload is not ready, and which small changes would help.

    Without a name, do so for the workloads that are not ready.
    """
    questions.show(subject.ask(lambda copy: explain(copy, name)), output)
