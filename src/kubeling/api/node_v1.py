"""The types of node/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    core_v1,
)
from kubeling.api.model import (
    ATOMIC,
    EMPTY,
    Map,
    Quantity,
    Struct,
    always,
)
from kubeling.api.objects import Object


class Overhead(Struct, kw_only=True):
    pod_fixed: Map[Quantity] = EMPTY


class Scheduling(Struct, kw_only=True):
    node_selector: Annotated[Map[str], ATOMIC] = EMPTY
    tolerations: tuple[core_v1.Toleration, ...] = ()


class RuntimeClass(Object, kw_only=True):
    kind: str = always("RuntimeClass")
    api_version: str = always("node.k8s.io/v1")
    handler: str = always("")
    overhead: Overhead | None = None
    scheduling: Scheduling | None = None
