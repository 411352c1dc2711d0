"""Outcomes as plain text."""

from collections.abc import Sequence

from kubeling.whatif.outcome import Outcome


def printable(text: str) -> str:
    """Control characters in users' text are shown, not obeyed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [printable("   ".join(map(str.ljust, row, widths)).rstrip()) for row in rows]


def summary(outcome: Outcome) -> str:
    rows = [
        (pod.namespace, pod.name, "yes" if pod.ready else "no", pod.phase, pod.node or "<none>", pod.reason or "")
        for pod in outcome.pods
    ]
    unready = [each for each in outcome.workloads if each.ready < each.desired]
    return "\n".join(
        [
            *(_columns([("NAMESPACE", "NAME", "READY", "PHASE", "NODE", "REASON"), *rows]) if rows else ["No pods."]),
            "",
            *(
                f"{each.kind} {each.namespace}/{each.name} has {each.ready} of {each.desired} ready."
                for each in unready
            ),
            f"{len(outcome.workloads) - len(unready)} of {len(outcome.workloads)} workloads are ready.",
        ]
    )
