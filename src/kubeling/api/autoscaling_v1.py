"""The types of autoscaling/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

import msgspec

from kubeling.api.model import (
    Int32,
    Int64,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class ScaleSpec(Struct, kw_only=True):
    replicas: Int32 = 0


class ScaleStatus(Struct, kw_only=True):
    replicas: Int32 = always(0)
    selector: str = ""


class Scale(Object, kw_only=True):
    kind: str = always("Scale")
    api_version: str = always("autoscaling/v1")
    spec: ScaleSpec = always(ScaleSpec())
    status: ScaleStatus = always(ScaleStatus())


class CrossVersionObjectReference(Struct, kw_only=True):
    atomic = True
    kind: str = always("")
    name: str = always("")
    api_version: str = ""


class HorizontalPodAutoscalerSpec(Struct, kw_only=True):
    scale_target_ref: CrossVersionObjectReference = always(CrossVersionObjectReference())
    min_replicas: Int32 | None = None
    max_replicas: Int32 = always(0)
    target_cpu_utilization_percentage: Int32 | None = msgspec.field(default=None, name="targetCPUUtilizationPercentage")


class HorizontalPodAutoscalerStatus(Struct, kw_only=True):
    observed_generation: Int64 | None = None
    last_scale_time: Time | None = None
    current_replicas: Int32 = always(0)
    desired_replicas: Int32 = always(0)
    current_cpu_utilization_percentage: Int32 | None = msgspec.field(
        default=None, name="currentCPUUtilizationPercentage"
    )


class HorizontalPodAutoscaler(Object, kw_only=True):
    kind: str = always("HorizontalPodAutoscaler")
    api_version: str = always("autoscaling/v1")
    spec: HorizontalPodAutoscalerSpec = always(HorizontalPodAutoscalerSpec())
    status: HorizontalPodAutoscalerStatus = always(HorizontalPodAutoscalerStatus())
