"""The types of apiregistration/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

import msgspec

from kubeling.api.model import (
    Int32,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class ServiceReference(Struct, kw_only=True):
    namespace: str = ""
    name: str = ""
    port: Int32 | None = None


class APIServiceSpec(Struct, kw_only=True):
    service: ServiceReference | None = None
    group: str = ""
    version: str = ""
    insecure_skip_tls_verify: bool = msgspec.field(default=False, name="insecureSkipTLSVerify")
    ca_bundle: bytes = b""
    group_priority_minimum: Int32 = always(0)
    version_priority: Int32 = always(0)


class APIServiceCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class APIServiceStatus(Struct, kw_only=True):
    conditions: Annotated[
        tuple[APIServiceCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class APIService(Object, kw_only=True):
    kind: str = always("APIService")
    api_version: str = always("apiregistration.k8s.io/v1")
    spec: APIServiceSpec = always(APIServiceSpec())
    status: APIServiceStatus = always(APIServiceStatus())
