"""The objects of one resource, with their recent history and those who watch them."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple

from kubeling.api.codec import encode
from kubeling.api.objects import T

HISTORY = 10_000
"""Changes kept for each resource, for watches that resume and lists that continue."""
HISTORY_BYTES = 64 * 2**20
"""Or as many as would fill this with JSON, if that is fewer."""

_WEIGH_EVERY = 37
"""Encoding every change only to learn its size would cost more than the change."""


class Change(NamedTuple, Generic[T]):
    revision: int
    old: T | None
    new: T | None


Observer = Callable[[Change[T]], None]


class Compacted(Exception):
    """The history no longer reaches back to the revision that was asked for."""


class Table(Generic[T]):
    def __init__(self, name: str, revision: int) -> None:
        self.name = name
        self.revision = revision
        """Of the last change."""
        self.oldest = revision
        """The earliest revision that can still be listed or watched from."""
        self.namespaces: dict[str, dict[str, T]] = {}
        self._history: deque[Change[T]] = deque()
        self._changes = self._weight = 0
        self._weights: deque[tuple[int, int]] = deque()
        self.observer_count = 0
        self._observers: tuple[Observer[T], ...] = ()
        self._indexed: dict[Callable[[T], str], dict[str, tuple[Observer[T], ...]]] = {}

    def get(self, name: str, namespace: str = "") -> T | None:
        objects = self.namespaces.get(namespace)
        return objects.get(name) if objects else None

    def values(self, namespace: str = "") -> Iterator[T]:
        """Of one namespace or all, in no promised order."""
        for objects in [self.namespaces.get(namespace, {})] if namespace else self.namespaces.values():
            yield from objects.values()

    def listed(self, namespace: str = "", revision: int | None = None) -> list[T]:
        """As they stood at the revision, in etcd's order of `namespace/name`."""
        spaces = dict(self.namespaces)
        copied = set()
        for _, old, new in reversed(self.since(revision)) if revision is not None else ():
            meta = (old or new).metadata
            if meta.namespace not in copied:
                copied.add(meta.namespace)
                spaces[meta.namespace] = dict(spaces.get(meta.namespace, {}))
            if old:
                spaces[meta.namespace][meta.name] = old
            else:
                del spaces[meta.namespace][meta.name]
        chosen = [namespace] if namespace else sorted(spaces, key=lambda space: space + "/")
        return [objects[name] for space in chosen if (objects := spaces.get(space)) for name in sorted(objects)]

    def since(self, revision: int) -> list[Change[T]]:
        if revision < self.oldest:
            raise Compacted
        changes = []
        for change in reversed(self._history):
            if change.revision <= revision:
                break
            changes.append(change)
        return changes[::-1]

    def observe(self, observer: Observer[T], where: tuple[Callable[[T], str], str] | None = None) -> Callable[[], None]:
        """Calls the observer within each change, and returns the way to stop, to be called once.

        With `where`, a field's reader and a value, only for objects that have or had that value.
        """

        def stop() -> None:
            self.observer_count -= 1
            if where is None:
                self._observers = tuple(other for other in self._observers if other != observer)
            elif others := tuple(other for other in by_value.pop(where[1], ()) if other != observer):
                by_value[where[1]] = others

        self.observer_count += 1
        if where is None:
            self._observers += (observer,)
        else:
            by_value = self._indexed.setdefault(where[0], {})
            by_value[where[1]] = (*by_value.get(where[1], ()), observer)
        return stop

    def apply(self, change: Change[T], namespace: str, name: str) -> None:
        self.revision, old, new = change
        if new is None:
            del self.namespaces[namespace][name]
            if not self.namespaces[namespace]:
                del self.namespaces[namespace]
        elif namespace in self.namespaces:
            self.namespaces[namespace][name] = new
        else:
            self.namespaces[namespace] = {name: new}
        self._history.append(change)
        if len(self._history) > HISTORY:
            self.oldest = self._history.popleft().revision
        self._changes += 1
        if not self._changes % _WEIGH_EVERY:
            self._weigh(change)
        for observer in self._observers:
            observer(change)
        if self._indexed:
            self._notify_indexed(change, [obj for obj in (old, new) if obj])

    def compact(self, revision: int) -> None:
        while self._history and self._history[0].revision <= revision:
            self.oldest = self._history.popleft().revision

    def _weigh(self, change: Change[T]) -> None:
        weight = len(encode(change.old or change.new)) * _WEIGH_EVERY
        self._weights.append((change.revision, weight))
        self._weight += weight
        while len(self._weights) > 1 and (self._weight > HISTORY_BYTES or self._weights[0][0] <= self.oldest):
            revision, weight = self._weights.popleft()
            self._weight -= weight
            self.compact(revision)

    def _notify_indexed(self, change: Change[T], versions: list[T]) -> None:
        for read, by_value in list(self._indexed.items()):
            for value in dict.fromkeys(map(read, versions)) if by_value else ():
                for observer in by_value.get(value, ()):
                    observer(change)
