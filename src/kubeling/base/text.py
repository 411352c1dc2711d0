"""Users' text on its way to a terminal."""


def printable(text: str) -> str:
    """Control characters are shown, not obeyed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
