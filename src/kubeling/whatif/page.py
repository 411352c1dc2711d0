"""A report as one HTML page that needs nothing else."""

from importlib.resources import files

import msgspec

from kubeling.whatif.report import Report
from kubeling.whatif.terminal import extra_nodes, headline


def page_of(report: Report) -> str:
    """The page draws itself from the report's JSON, and sets every string as text."""
    data = msgspec.json.encode({"report": report, "headline": headline(report), "growth": extra_nodes(report)})
    page, script = (files("kubeling.whatif").joinpath(name).read_text("utf-8") for name in ("page.html", "page.js"))
    return page.replace("SCRIPT", script).replace("REPORT", data.decode().replace("<", "\\u003c"))
