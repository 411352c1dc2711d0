"""Top-level objects, custom resources, and the identity and ownership that they all share."""

from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import astuple

from kubeling.api.meta_v1 import ObjectMeta, OwnerReference
from kubeling.api.model import EMPTY, Json, Map, Struct, always, replace

Key = tuple[str, str]
"""Namespace and name. The namespace of a cluster-scoped object is empty."""


class Object(Struct, kw_only=True):
    """Anything with a kind and metadata."""

    kind: str = always("")
    api_version: str = always("")
    metadata: ObjectMeta = always(ObjectMeta())


class CustomObject(Object, kw_only=True):
    """A custom resource without a class of its own. Its content is frozen JSON under the names on the wire."""

    spec: Json = None
    status: Json = None
    rest: Map[Json] = EMPTY
    """Every other top-level field. They stand beside `spec` on the wire."""


if TYPE_CHECKING:
    import typing_extensions

    # The default is what a kind that is given by name stands for. `typing` has defaults from Python 3.13.
    T = typing_extensions.TypeVar("T", bound=Object, default=Any)
else:
    T = TypeVar("T", bound=Object)


def same_json(first: Any, second: Any) -> bool:
    """As `==`, but in plain and frozen JSON true is not 1, and false is not 0."""
    return first is second or (first == second and _same_booleans(first, second))


def _same_booleans(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if isinstance(first, dict):
        return all(map(_same_booleans, first.values(), map(second.get, first)))
    if isinstance(first, list | tuple):
        return all(map(_same_booleans, first, second))
    if isinstance(first, CustomObject):
        return _same_booleans(astuple(first), astuple(second))
    return isinstance(first, bool) == isinstance(second, bool)


def key_of(obj: Object) -> Key:
    return obj.metadata.namespace, obj.metadata.name


def display(key: Key) -> str:
    return f"{key[0]}/{key[1]}" if key[0] else key[1]


def with_metadata(obj: T, **changes: Any) -> T:
    return replace(obj, metadata=replace(obj.metadata, **changes))


def controller_of(obj: Object) -> OwnerReference | None:
    for reference in obj.metadata.owner_references:
        if reference.controller:
            return reference
    return None


def controller_reference(owner: Object) -> OwnerReference:
    return OwnerReference(
        api_version=owner.api_version,
        kind=owner.kind,
        name=owner.metadata.name,
        uid=owner.metadata.uid,
        controller=True,
        block_owner_deletion=True,
    )
