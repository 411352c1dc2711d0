"""A local copy of one resource's objects, its indexes, and the handlers that hear of its changes."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, Generic

from kubeling.api.objects import Key, Object, T, key_of
from kubeling.api.selectors import Selector, selector
from kubeling.runtime.changes import Changed, classify
from kubeling.runtime.indexes import BY_LABEL, BY_NAMESPACE, BY_SELECTOR, Index, label_terms, selector_terms

Handler = Callable[[T | None, T | None, int], None]
"""Called with the old object (None if added), the new one (None if deleted) and the `Changed` flags."""

_Entries = dict[Hashable, dict[Key, None]]


class Cache(Generic[T]):
    def __init__(self, on_failure: Callable[[BaseException], None]) -> None:
        self.objects: dict[Key, T] = {}
        self._on_failure = on_failure
        self._indexes: dict[Index[T], _Entries] = {}
        self._handlers: list[tuple[Handler[T], int]] = []
        self._interested: dict[int, tuple[list[tuple[Index[T], _Entries]], list[Handler[T]]]] = {}

    def __len__(self) -> int:
        return len(self.objects)

    def __iter__(self) -> Iterator[T]:
        return iter(list(self.objects.values()))

    def get(self, name: str, namespace: str = "") -> T | None:
        return self.objects.get((namespace, name))

    def lookup(self, index: Index[T], value: Hashable) -> list[T]:
        objects = self.objects
        return [objects[key] for key in self._entries(index).get(value, ())]

    def indexed(self, index: Index[T]) -> Mapping[Any, Collection[Key]]:
        """The keys under each value, oldest first. It is live, so copy what is needed before an `await`."""
        return self._entries(index)

    def in_namespace(self, namespace: str) -> list[T]:
        return self.lookup(BY_NAMESPACE, namespace)

    def select(self, namespace: str, wanted: Selector, index: Index[T] = BY_LABEL) -> list[T]:
        entries = self._entries(index)
        narrowest = min(selector_terms(namespace, wanted), key=lambda term: len(entries.get(term, ())))
        return matching(self.lookup(index, narrowest), wanted)

    def selecting(self, obj: Object) -> list[T]:
        """Those in the object's namespace whose `spec.selector` picks it."""
        if not self._entries(BY_SELECTOR):
            return []
        candidates: list[Any] = [each for term in label_terms(obj) for each in self.lookup(BY_SELECTOR, term)]
        return [each for each in candidates if selector(each.spec.selector).matches(obj.metadata.labels)]

    def subscribe(self, handler: Handler[T], when: int, *, replay: bool = True) -> Callable[[], None]:
        """With `replay`, what is already here arrives at once, as added. Returns the way to stop."""

        def stop() -> None:
            self._handlers.remove((handler, when))
            self._interested.clear()

        self._handlers.append((handler, when))
        self._interested.clear()
        for obj in self if replay and when & Changed.ADDED else ():
            handler(None, obj, Changed.ADDED)
        return stop

    def put(self, new: T) -> None:
        meta = new.metadata
        key = (meta.namespace, meta.name)
        old = self.objects.get(key)
        if old is not None and old.metadata.uid != meta.uid:
            self.drop(old)
            old = None
        if old is None or old.metadata.resource_version != meta.resource_version:
            self.objects[key] = new
            self._changed(key, old, new, Changed.ADDED if old is None else classify(old, new))

    def drop(self, last: T) -> None:
        if old := self.objects.pop(key_of(last), None):
            self._changed(key_of(old), old, None, Changed.DELETED)

    def replace_all(self, present: list[T]) -> None:
        """Takes a fresh list. What is missing from it was deleted unseen."""
        keys = set(map(key_of, present))
        for old in [obj for key, obj in self.objects.items() if key not in keys]:
            self.drop(old)
        for obj in present:
            self.put(obj)

    def abandon(self) -> None:
        """Empties the cache of a resource that is no longer served."""
        for key, old in list(self.objects.items()):
            del self.objects[key]
            self._changed(key, old, None, Changed.DELETED | Changed.UNSERVED)

    def _entries(self, index: Index[T]) -> _Entries:
        if (entries := self._indexes.get(index)) is None:
            entries = {}
            keys = iter(self.objects)
            for values, run in groupby(map(index.values, self.objects.values())):  # Replicas come in runs.
                alike = dict.fromkeys(islice(keys, len(list(run))))
                for value in values:
                    entries.setdefault(value, {}).update(alike)
            self._indexes[index] = entries
            self._interested.clear()
        return entries

    def _changed(self, key: Key, old: T | None, new: T | None, flags: int) -> None:
        if (interested := self._interested.get(flags)) is None:
            interested = self._interested[flags] = (
                [each for each in self._indexes.items() if flags & (each[0].when | Changed.EXISTENCE)],
                [handler for handler, when in self._handlers if flags & when],
            )
        for index, entries in interested[0]:
            if old is None or new is None or index.values(old) != index.values(new):
                if old is not None:
                    _leave(entries, key, index.values(old))
                if new is not None:
                    _enter(entries, key, index.values(new))
        for handler in interested[1]:
            try:
                handler(old, new, flags)
            except Exception as error:
                self._on_failure(error)


def matching(objects: Iterable[T], wanted: Selector) -> list[T]:
    found, labels, matches = [], None, False
    for obj in objects:
        if obj.metadata.labels != labels:  # replicas come in runs with equal labels
            labels = obj.metadata.labels
            matches = wanted.matches(labels)
        if matches:
            found.append(obj)
    return found


def _enter(entries: _Entries, key: Key, values: Iterable[Hashable]) -> None:
    for value in values:
        if value in entries:
            entries[value][key] = None
        else:
            entries[value] = {key: None}


def _leave(entries: _Entries, key: Key, values: Iterable[Hashable]) -> None:
    for value in values:
        if (keys := entries.get(value)) is not None:
            keys.pop(key, None)
            if not keys:
                del entries[value]
