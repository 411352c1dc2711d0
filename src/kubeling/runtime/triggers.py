"""What wakes a controller besides its own objects: `owns` and `watches`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from kubeling.api.objects import Key, Object, T, controller_of, key_of
from kubeling.client.protocol import Kind
from kubeling.runtime.changes import Changed, When
from kubeling.runtime.informer import Informer, Informers

Claims = Callable[[Any, Any], bool]


@dataclass(frozen=True, slots=True)
class Owns:
    kind: Kind[Any]
    when: When
    adopt: bool
    claims: Claims | None

    def keys(self, obj: Object, owners: Informer[Any], informers: Informers) -> Iterable[Key]:
        if reference := controller_of(obj):
            namespace = obj.metadata.namespace if owners.resource.namespaced else ""
            return ((namespace, reference.name),) if reference.kind == owners.resource.kind else ()
        return map(key_of, owners.selecting(obj)) if self.adopt else ()


@dataclass(frozen=True, slots=True)
class Watches:
    kind: Kind[Any]
    when: When
    to: Callable[[Any, Informers], Iterable[Key]]

    def keys(self, obj: Object, owners: Informer[Any], informers: Informers) -> Iterable[Key]:
        return self.to(obj, informers)


Trigger = Owns | Watches


def owns(kind: Kind[Any], *, when: When = Changed.UPDATED, adopt: bool = False, claims: Claims | None = None) -> Owns:
    """A change to an object of this kind wakes the object that controls it, and the one that did before.

    With `adopt`, orphans that the owner's `spec.selector` picks are taken in, and those that it no longer
    picks are let go. `claims(owner, obj)` narrows what the selector picks.
    """
    if isinstance(when, int):
        when |= Changed.OWNERS | (Changed.LABELS if adopt else 0)
    return Owns(kind, when, adopt, claims)


def its_namespace(obj: Object, informers: Informers) -> Iterable[Key]:
    """For `watches` in a controller of Namespaces."""
    return (("", obj.metadata.namespace),)


def its_name(obj: Object, informers: Informers) -> Iterable[Key]:
    """For `watches`: the object of the same name and namespace."""
    return (key_of(obj),)


def watches(kind: Kind[T], to: Callable[[T, Informers], Iterable[Key]], *, when: When = Changed.UPDATED) -> Watches:
    """A change to an object of this kind wakes the keys that `to` gives for its old state and for its new."""
    return Watches(kind, when, to)
