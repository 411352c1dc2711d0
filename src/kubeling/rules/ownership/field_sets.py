"""Sets of field paths, as trees in the very form of FieldsV1.

A step is `f:name`, `k:{"key":...}` or `v:value`. An empty node is a member, and so is one that holds ".".
Trees share their subtrees and are never changed. None is the empty set.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, TypeAlias

import msgspec

from kubeling.api.codec import encode
from kubeling.api.field_errors import quoted
from kubeling.api.model import FieldsV1

Tree: TypeAlias = dict[str, "Tree"]
LEAF: Tree = {}
_SELF: Tree = {".": LEAF}


class OwnedFields(FieldsV1):
    """A tree whose JSON is worked out when it is asked for."""

    __slots__ = ("tree",)

    def __init__(self, tree: Tree) -> None:
        self.tree, self._json = tree, b""

    @property
    def json(self) -> bytes:
        self._json = self._json or encode(self.tree)
        return self._json


def tree_of(fields: FieldsV1 | None) -> Tree | None:
    """Raises ValueError if a client wrote something that is no set of fields."""
    if isinstance(fields, OwnedFields):
        return fields.tree
    return _parse(fields.json) if fields else None


@lru_cache(512)
def _parse(json: bytes) -> Tree | None:
    return _normalised(msgspec.json.decode(json)) or None


def _normalised(raw: Any) -> Tree:
    if not isinstance(raw, dict):
        raise ValueError("expected an object")
    tree = {}
    for step, below in raw.items():
        if step.startswith(("k:", "v:", "i:")):
            tree[step_to(step[:2], msgspec.json.decode(step[2:]))] = _normalised(below)
        elif step == "." or step.startswith("f:"):
            tree[step] = _normalised(below)
        elif step[1:2] != ":":
            raise ValueError(f"{step} is no path element")
    return _closed(tree) or LEAF


def step_to(prefix: str, value: object) -> str:
    return prefix + encode(value).decode()


def _closed(children: Tree) -> Tree | None:
    return LEAF if children == _SELF else children or None


def is_member(tree: Tree | None) -> bool:
    return tree is not None and (not tree or "." in tree)


def with_self(tree: Tree | None) -> Tree:
    return {".": LEAF, **tree} if tree else LEAF


def union(first: Tree | None, second: Tree | None) -> Tree | None:
    if first is None or second is None or first == second:
        return second if first is None else first
    result = dict(first or _SELF)
    for step, below in (second or _SELF).items():
        result[step] = union(result.get(step), below) or LEAF
    return result


def minus(tree: Tree | None, unwanted: Tree | None) -> Tree | None:
    """`tree` itself if nothing is taken from it."""
    if tree is None or unwanted is None:
        return tree
    if not tree:
        return None if is_member(unwanted) else tree
    result = tree
    for step, below in (unwanted or _SELF).items():
        if step in tree and (left := minus(tree[step], below)) is not tree[step]:
            result = dict(tree) if result is tree else result
            if left is None:
                del result[step]
            else:
                result[step] = left
    return tree if result is tree else _closed(result)


def intersection(first: Tree | None, second: Tree | None) -> Tree | None:
    return minus(first, minus(first, second))


def without_subtrees(tree: Tree | None, paths: tuple[str, ...]) -> Tree | None:
    """Drops dotted paths such as `metadata.labels`, with all that is under them."""
    for steps in _steps_of(paths):
        tree = tree and _without(tree, steps)
    return tree


@cache
def _steps_of(paths: tuple[str, ...]) -> list[list[str]]:
    return [[f"f:{name}" for name in path.split(".")] for path in paths]


def _without(tree: Tree, steps: list[str]) -> Tree | None:
    if steps[0] not in tree:
        return tree
    result = dict(tree)
    below = result.pop(steps[0])
    if len(steps) > 1 and (left := _without(below, steps[1:])) is not None:
        result[steps[0]] = left
    return _closed(result)


def paths_in(tree: Tree, prefix: str = "") -> Iterator[str]:
    """As upstream writes and orders them: `.spec.containers[name="app"].image`."""
    steps = sorted((step for step in tree if step != "."), key=_order)
    yield from (prefix + shown(step) for step in steps if is_member(tree[step]))
    for step in steps:
        yield from paths_in(tree[step], prefix + shown(step))


def _order(step: str) -> tuple[str, list[Any]]:
    value = step[2:] if step[0] == "f" else msgspec.json.decode(step[2:])
    values = value.values() if isinstance(value, dict) else [value]
    return step[0], [(0, each) if isinstance(each, int | float) else (1, str(each)) for each in values]


def shown(step: str) -> str:
    if step[0] == "f":
        return f".{step[2:]}"
    value = msgspec.json.decode(step[2:])
    if step[0] == "k":
        return f"[{','.join(f'{key}={_shown_value(each)}' for key, each in value.items())}]"
    return f"[={_shown_value(value)}]"


def _shown_value(value: object) -> str:
    return quoted(value) if isinstance(value, str) else encode(value).decode()
