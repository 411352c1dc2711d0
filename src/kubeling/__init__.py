"""A whole Kubernetes cluster in one Python process.

The names here, and the generated types in `kubeling.api`, are the public API. They load on first use.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubeling.api.conditions import find_condition, with_condition
    from kubeling.api.errors import ApiError
    from kubeling.api.model import Map, Struct, replace
    from kubeling.api.objects import CustomObject, Object, with_metadata
    from kubeling.cluster.errors import InputError, NotSettled
    from kubeling.cluster.handle import AsyncCluster, Cluster
    from kubeling.cluster.snapshot import Snapshot
    from kubeling.cluster.waiting import WaitFailed
    from kubeling.runtime.changes import Changed, changed
    from kubeling.runtime.context import Context
    from kubeling.runtime.controller import controller
    from kubeling.runtime.leader import Leader
    from kubeling.runtime.triggers import owns, watches

__all__ = [
    "ApiError",
    "AsyncCluster",
    "Changed",
    "Cluster",
    "Context",
    "CustomObject",
    "InputError",
    "Leader",
    "Map",
    "NotSettled",
    "Object",
    "Snapshot",
    "Struct",
    "WaitFailed",
    "changed",
    "controller",
    "find_condition",
    "owns",
    "replace",
    "watches",
    "with_condition",
    "with_metadata",
]

_HOMES = {
    "api.conditions": ["find_condition", "with_condition"],
    "api.objects": ["CustomObject", "Object", "with_metadata"],
    "cluster.snapshot": ["Snapshot"],
    "cluster.waiting": ["WaitFailed"],
    "runtime.leader": ["Leader"],
    "api.errors": ["ApiError"],
    "api.model": ["Map", "Struct", "replace"],
    "cluster.errors": ["InputError", "NotSettled"],
    "cluster.handle": ["AsyncCluster", "Cluster"],
    "runtime.changes": ["Changed", "changed"],
    "runtime.context": ["Context"],
    "runtime.controller": ["controller"],
    "runtime.triggers": ["owns", "watches"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"kubeling.{home}"), name)
        raise AttributeError(f"module 'kubeling' has no attribute {name!r}")
