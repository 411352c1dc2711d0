"""The types of scheduling/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from kubeling.api.model import (
    Int32,
    always,
)
from kubeling.api.objects import Object


class PriorityClass(Object, kw_only=True):
    kind: str = always("PriorityClass")
    api_version: str = always("scheduling.k8s.io/v1")
    value: Int32 = always(0)
    global_default: bool = False
    description: str = ""
    preemption_policy: str | None = None
