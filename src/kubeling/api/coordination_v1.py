"""The types of coordination/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from kubeling.api.model import (
    Int32,
    MicroTime,
    Struct,
    always,
)
from kubeling.api.objects import Object


class LeaseSpec(Struct, kw_only=True):
    holder_identity: str | None = None
    lease_duration_seconds: Int32 | None = None
    acquire_time: MicroTime | None = None
    renew_time: MicroTime | None = None
    lease_transitions: Int32 | None = None
    strategy: str | None = None
    preferred_holder: str | None = None


class Lease(Object, kw_only=True):
    kind: str = always("Lease")
    api_version: str = always("coordination.k8s.io/v1")
    spec: LeaseSpec = always(LeaseSpec())
