"""The types of discovery/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    core_v1,
)
from kubeling.api.model import (
    EMPTY,
    Int32,
    Map,
    Merge,
    Struct,
    always,
)
from kubeling.api.objects import Object


class EndpointConditions(Struct, kw_only=True):
    ready: bool | None = None
    serving: bool | None = None
    terminating: bool | None = None


class ForZone(Struct, kw_only=True):
    name: str = always("")


class ForNode(Struct, kw_only=True):
    name: str = always("")


class EndpointHints(Struct, kw_only=True):
    for_zones: tuple[ForZone, ...] = ()
    for_nodes: tuple[ForNode, ...] = ()


class Endpoint(Struct, kw_only=True):
    addresses: Annotated[tuple[str, ...], Merge(apply="set")] = always(())
    conditions: EndpointConditions = always(EndpointConditions())
    hostname: str | None = None
    target_ref: core_v1.ObjectReference | None = None
    deprecated_topology: Map[str] = EMPTY
    node_name: str | None = None
    zone: str | None = None
    hints: EndpointHints | None = None


class EndpointPort(Struct, kw_only=True):
    atomic = True
    name: str | None = None
    protocol: str | None = None
    port: Int32 | None = None
    app_protocol: str | None = None


class EndpointSlice(Object, kw_only=True):
    kind: str = always("EndpointSlice")
    api_version: str = always("discovery.k8s.io/v1")
    address_type: str = always("")
    endpoints: tuple[Endpoint, ...] = always(())
    ports: tuple[EndpointPort, ...] = always(())
