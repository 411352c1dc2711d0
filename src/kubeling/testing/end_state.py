"""How a run ended, without all that may differ between two correct runs."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kubeling.api.codec import encode, parse_json, to_json
from kubeling.api.objects import CustomObject, Object
from kubeling.storage.store import Store

EndState = Counter[tuple[str, bytes]]
"""Objects, each as its name and its JSON."""

_LEFT_OUT = ("events", "leases.coordination.k8s.io", "ipaddresses.networking.k8s.io")
_INCIDENTAL = frozenset(
    [
        *("managedFields", "resourceVersion", "generation", "observedGeneration", "containerID", "lastState"),
        *("restartCount", "nodePort", "healthCheckNodePort", "zone", "hints", "nodeAffinity", "nominatedNodeName"),
    ]
)
_UNORDERED = frozenset(["conditions", "endpoints", "addresses", "notReadyAddresses", "ownerReferences", "finalizers"])
_VARYING = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)|\b\d{1,3}(\.\d{1,3}){3}\b"
)


def end_state(store: Store) -> EndState:
    objects = [obj for name, table in store.tables.items() if name not in _LEFT_OUT for obj in table.values()]
    aliases = {obj.metadata.name: f"{obj.metadata.generate_name}*" for obj in objects if _has_generated_name(obj)}
    aliases |= {node.metadata.name: "*" for node in store.table("nodes").values()}
    # Also within a longer name, since children are often called after their owner.
    choices = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    aliased = re.compile(rf"(?<![a-z0-9])(?:{choices})(?![a-z0-9])")
    state = EndState()
    for obj in objects:
        text = _VARYING.sub("*", _essentials(obj))
        if aliases:
            text = aliased.sub(lambda name: aliases[name[0]], text)
        plain = _sorted(parse_json(text))
        name = "/".join(filter(None, [obj.metadata.namespace, plain["metadata"]["name"]]))
        state[f"{obj.kind} {name}", encode(plain)] += 1
    return state


def _has_generated_name(obj: Object) -> bool:
    meta = obj.metadata
    return bool(meta.generate_name) and len(meta.name) == len(meta.generate_name[:58]) + 5


@lru_cache(1024)
def _essentials(obj: Object) -> str:
    verbatim = {"data", "labels", *(["spec"] if isinstance(obj, CustomObject) else [])}  # The user chose these keys.

    def kept(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: item if key in verbatim else kept(item) for key, item in value.items() if key not in _INCIDENTAL
            }
        return list(map(kept, value)) if isinstance(value, list) else value

    return encode(kept(to_json(obj))).decode()


def _sorted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _sorted(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return sorted(map(_sorted, value), key=encode) if key in _UNORDERED else list(map(_sorted, value))
    return value


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, object, object]]:
    """The deepest paths at which two JSON values differ, with what each has there."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif old != new:
        yield path, old, new


def compare(expected: EndState, found: EndState) -> Iterator[str]:
    lost, extra = list((expected - found).elements()), list((found - expected).elements())
    for name, body in extra:
        if twin := next((each for each in lost if each[0] == name), None):
            lost.remove(twin)
            for path, wanted, got in differences(parse_json(twin[1]), parse_json(body)):
                yield f"{name} has {path} = {encode(got).decode()[:200]} instead of {encode(wanted).decode()[:200]}"
        else:
            yield f"there is one {name} too many"
    yield from (f"a {name} is missing" for name, _ in lost)
