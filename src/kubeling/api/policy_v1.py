"""The types of policy/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    meta_v1,
)
from kubeling.api.model import (
    EMPTY,
    Int32,
    Int64,
    IntOrString,
    Map,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class Eviction(Object, kw_only=True):
    kind: str = always("Eviction")
    api_version: str = always("policy/v1")
    delete_options: meta_v1.DeleteOptions | None = None


class PodDisruptionBudgetSpec(Struct, kw_only=True):
    min_available: IntOrString | None = None
    selector: Annotated[meta_v1.LabelSelector | None, Merge(strategy="replace")] = None
    max_unavailable: IntOrString | None = None
    unhealthy_pod_eviction_policy: str | None = None


class PodDisruptionBudgetStatus(Struct, kw_only=True):
    observed_generation: Int64 = 0
    disrupted_pods: Map[Time] = EMPTY
    disruptions_allowed: Int32 = always(0)
    current_healthy: Int32 = always(0)
    desired_healthy: Int32 = always(0)
    expected_pods: Int32 = always(0)
    conditions: Annotated[
        tuple[meta_v1.Condition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class PodDisruptionBudget(Object, kw_only=True):
    kind: str = always("PodDisruptionBudget")
    api_version: str = always("policy/v1")
    spec: PodDisruptionBudgetSpec = always(PodDisruptionBudgetSpec())
    status: PodDisruptionBudgetStatus = always(PodDisruptionBudgetStatus())
