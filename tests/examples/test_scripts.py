"""The examples that are run for what they print."""

import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_gang_plugin_lets_the_run_that_fits_go_ahead(capsys):
    runpy.run_path(str(EXAMPLES / "compare_schedulers.py"))
    assert capsys.readouterr().out.splitlines() == [
        "default: large runs 3 of 4, small runs 0 of 2",
        "gang: large runs 0 of 4, small runs 2 of 2",
    ]
