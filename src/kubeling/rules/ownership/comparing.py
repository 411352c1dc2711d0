"""Which fields differ between two values. Structs, frozen JSON and plain JSON all go through the one walk."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from msgspec.structs import astuple

from kubeling.api.model import Struct
from kubeling.api.objects import CustomObject, Object
from kubeling.api.schema import fields_of
from kubeling.rules.merge_schema import MergeSchema
from kubeling.rules.ownership.field_sets import LEAF, Tree, step_to, union, with_self

Changes = tuple[Tree | None, Tree | None]
"""The fields that were added or modified, and those that were removed."""

ABSENT: Any = object()
_SAME: Changes = None, None
_WRITTEN: Changes = LEAF, None
_REMOVED: Changes = None, LEAF


def compare_objects(old: Object, new: Object, schema: MergeSchema) -> Changes:
    if isinstance(old, CustomObject) and isinstance(new, CustomObject):
        return _compare_maps(_members(old), _members(new), schema)
    return _compare_structs(old, new, schema)


def _members(obj: CustomObject) -> dict[str, Any]:
    named = {"metadata": obj.metadata, "spec": obj.spec, "status": obj.status}
    return {name: value for name, value in named.items() if value is not None} | obj.rest


def compare(old: Any, new: Any, node: MergeSchema) -> Changes:
    """Of two values that differ. Either may be ABSENT."""
    if not node.granular:
        return _REMOVED if new is ABSENT else _WRITTEN
    if node.form == "list":
        walk = _compare_frozen_lists if isinstance(old, tuple) or isinstance(new, tuple) else _compare_lists
        written, removed = walk(old, new, node)
    elif isinstance(new, Struct) or isinstance(old, Struct):
        written, removed = _compare_structs(old, new, node)
    else:
        written, removed = _compare_maps(old, new, node)
    if old is ABSENT:
        return with_self(written), None
    if new is ABSENT:
        return None, with_self(removed)
    if written is None and removed is None and node.form != "list" and not isinstance(new, dict | Struct):
        return _WRITTEN
    if node.form == "any" and isinstance(old, dict) != isinstance(new, dict) and None not in (old, new):
        return with_self(written), removed
    return (LEAF if not old and not new else written), removed


@cache
def _columns(node: MergeSchema, cls: type[Struct]) -> list[tuple[str, MergeSchema, Any]]:
    """For each field: its step, its schema, and the value at which it is left out of JSON."""
    return [
        (f"f:{wire}", node.member(wire), ABSENT if field.always else field.zero)
        for wire, field in fields_of(cls).items()
    ]


@cache
def _omitted(node: MergeSchema, cls: type[Struct]) -> tuple[Any, ...]:
    return tuple(column[2] for column in _columns(node, cls))


def _compare_structs(old: Any, new: Any, node: MergeSchema) -> Changes:
    cls: type = type(old if new is ABSENT else new)
    before = _omitted(node, cls) if old is ABSENT else astuple(old)
    after = _omitted(node, cls) if new is ABSENT else astuple(new)
    written: Tree = {}
    removed: Tree = {}
    for was, now, column in zip(before, after, _columns(node, cls), strict=True):
        if was is now or was == now:
            continue
        step, child, omitted = column
        if not child.granular:
            (removed if now == omitted else written)[step] = LEAF
            continue
        below, gone = compare(ABSENT if was == omitted else was, ABSENT if now == omitted else now, child)
        if below is not None:
            written[step] = below
        if gone is not None:
            removed[step] = gone
    return written or None, removed or None


def _compare_maps(old: Any, new: Any, node: MergeSchema) -> Changes:
    before, after = (value if isinstance(value, dict) else {} for value in (old, new))
    pairs = ((name, before.get(name, ABSENT), after.get(name, ABSENT)) for name in {**before, **after})
    return _gathered((f"f:{name}", compare(was, now, node.member(name))) for name, was, now in pairs if was != now)


def _compare_lists(old: Any, new: Any, node: MergeSchema) -> Changes:
    before, after = items_by_step(old, node), items_by_step(new, node)
    pairs = ((step, before.get(step, []), after.get(step, [])) for step in before | after)
    return _gathered((step, _compare_items(was, now, node.element)) for step, was, now in pairs if was != now)


_compare_frozen_lists = lru_cache(512)(_compare_lists)


def _compare_items(old: list[Any], new: list[Any], node: MergeSchema) -> Changes:
    """Items that share a key are owned together, as one field."""
    was, now = (items[0] if len(items) == 1 else ABSENT for items in (old, new))
    written, removed = _SAME if was is now else compare(was, now, node)
    if len(new) > 1:
        return union(written, LEAF), removed
    return written, union(removed, LEAF) if len(old) > 1 else removed


def _gathered(children: Iterable[tuple[str, Changes]]) -> Changes:
    written: Tree = {}
    removed: Tree = {}
    for step, (below, gone) in children:
        if below is not None:
            written[step] = below
        if gone is not None:
            removed[step] = gone
    return written or None, removed or None


def items_by_step(items: Any, node: MergeSchema) -> dict[str, list[Any]]:
    grouped: dict[str, list[Any]] = {}
    for item in items if isinstance(items, list | tuple) else ():
        grouped.setdefault(step_of(item, node), []).append(item)
    return grouped


def step_of(item: Any, node: MergeSchema) -> str:
    """What names an item of a granular list."""
    return step_to("k:", key_of_item(item, node)) if node.keys else step_to("v:", item)


def key_of_item(item: Any, node: MergeSchema) -> dict[str, Any]:
    key = dict(node.key_defaults)
    if isinstance(item, Struct):
        fields = fields_of(type(item))
        for wire in node.keys:
            field = fields[wire]
            if (value := getattr(item, field.name)) != field.zero or field.always:
                key[wire] = value
    elif isinstance(item, dict):
        key.update((name, item[name]) for name in node.keys if name in item)
    return key
