"""How large and how deep an object may be. Whatever passes can be merged, written and read back by recursive code."""

from itertools import accumulate

from kubeling.api import errors

MOST_BYTES = 3 * 2**20
MOST_LEVELS = 200

_STEPS = {ord("{"): 1, ord("["): 1, ord("}"): -1, ord("]"): -1}
_NEITHER_BRACKET_NOR_QUOTE = bytes(set(range(256)) - set(b'{}[]"'))


def too_large() -> errors.RequestEntityTooLarge:
    return errors.RequestEntityTooLarge(f"Request entity too large: limit is {MOST_BYTES}")


def require_shallow(json: bytes) -> None:
    if json.count(b"{") + json.count(b"[") > MOST_LEVELS:
        marks = json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NEITHER_BRACKET_NOR_QUOTE)
        outside_strings = b"".join(marks.split(b'"')[::2])
        if max(accumulate(map(_STEPS.__getitem__, outside_strings)), default=0) > MOST_LEVELS:
            raise errors.BadRequest(f"the object is nested too deeply: the limit is {MOST_LEVELS} levels")


def require_modest(json: bytes) -> None:
    """For the result of a patch, since small patches add up."""
    if len(json) > MOST_BYTES:
        raise too_large()
    require_shallow(json)
