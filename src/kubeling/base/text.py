"""Users' text on its way to a terminal."""

from collections.abc import Iterable

_NAMED = 3


def printable(text: str) -> str:
    """Control characters are shown, not obeyed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def some(names: Iterable[str]) -> str:
    """`a, b, c and 4 more`."""
    every = list(dict.fromkeys(names))
    return ", ".join(every[:_NAMED]) + (f" and {len(every) - _NAMED} more" if len(every) > _NAMED else "")
