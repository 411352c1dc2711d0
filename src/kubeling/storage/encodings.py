"""Encode once: a bounded cache through which replies, watchers and the disk share an object's JSON."""

from kubeling.api.codec import encode

GENERATION_BYTES = 16 * 2**20


class Encodings:
    """Two generations: what is asked for again moves to the young one, and the old one is dropped whole."""

    def __init__(self) -> None:
        # An entry holds its object, so that no other can take the same id while it is here.
        self._young: dict[int, tuple[object, bytes]] = {}
        self._old: dict[int, tuple[object, bytes]] = {}
        self._bytes = 0

    def __call__(self, obj: object) -> bytes:
        if entry := self._young.get(id(obj)):
            return entry[1]
        entry = self._old.get(id(obj)) or (obj, encode(obj))
        self._bytes += len(entry[1])
        if self._bytes > GENERATION_BYTES:
            self._old, self._young, self._bytes = self._young, {}, 0
        self._young[id(obj)] = entry
        return entry[1]
