"""The types of autoscaling/v2. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    meta_v1,
)
from kubeling.api.model import (
    Int32,
    Int64,
    Merge,
    Quantity,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class CrossVersionObjectReference(Struct, kw_only=True):
    kind: str = always("")
    name: str = always("")
    api_version: str = ""


class MetricTarget(Struct, kw_only=True):
    type: str = always("")
    value: Quantity | None = None
    average_value: Quantity | None = None
    average_utilization: Int32 | None = None


class MetricIdentifier(Struct, kw_only=True):
    name: str = always("")
    selector: meta_v1.LabelSelector | None = None


class ObjectMetricSource(Struct, kw_only=True):
    described_object: CrossVersionObjectReference = always(CrossVersionObjectReference())
    target: MetricTarget = always(MetricTarget())
    metric: MetricIdentifier = always(MetricIdentifier())


class PodsMetricSource(Struct, kw_only=True):
    metric: MetricIdentifier = always(MetricIdentifier())
    target: MetricTarget = always(MetricTarget())


class ResourceMetricSource(Struct, kw_only=True):
    name: str = always("")
    target: MetricTarget = always(MetricTarget())


class ContainerResourceMetricSource(Struct, kw_only=True):
    name: str = always("")
    target: MetricTarget = always(MetricTarget())
    container: str = always("")


class ExternalMetricSource(Struct, kw_only=True):
    metric: MetricIdentifier = always(MetricIdentifier())
    target: MetricTarget = always(MetricTarget())


class MetricSpec(Struct, kw_only=True):
    type: str = always("")
    object: ObjectMetricSource | None = None
    pods: PodsMetricSource | None = None
    resource: ResourceMetricSource | None = None
    container_resource: ContainerResourceMetricSource | None = None
    external: ExternalMetricSource | None = None


class HPAScalingPolicy(Struct, kw_only=True):
    type: str = always("")
    value: Int32 = always(0)
    period_seconds: Int32 = always(0)


class HPAScalingRules(Struct, kw_only=True):
    stabilization_window_seconds: Int32 | None = None
    select_policy: str | None = None
    policies: tuple[HPAScalingPolicy, ...] = ()
    tolerance: Quantity | None = None


class HorizontalPodAutoscalerBehavior(Struct, kw_only=True):
    scale_up: HPAScalingRules | None = None
    scale_down: HPAScalingRules | None = None


class HorizontalPodAutoscalerSpec(Struct, kw_only=True):
    scale_target_ref: CrossVersionObjectReference = always(CrossVersionObjectReference())
    min_replicas: Int32 | None = None
    max_replicas: Int32 = always(0)
    metrics: tuple[MetricSpec, ...] = ()
    behavior: HorizontalPodAutoscalerBehavior | None = None


class MetricValueStatus(Struct, kw_only=True):
    value: Quantity | None = None
    average_value: Quantity | None = None
    average_utilization: Int32 | None = None


class ObjectMetricStatus(Struct, kw_only=True):
    metric: MetricIdentifier = always(MetricIdentifier())
    current: MetricValueStatus = always(MetricValueStatus())
    described_object: CrossVersionObjectReference = always(CrossVersionObjectReference())


class PodsMetricStatus(Struct, kw_only=True):
    metric: MetricIdentifier = always(MetricIdentifier())
    current: MetricValueStatus = always(MetricValueStatus())


class ResourceMetricStatus(Struct, kw_only=True):
    name: str = always("")
    current: MetricValueStatus = always(MetricValueStatus())


class ContainerResourceMetricStatus(Struct, kw_only=True):
    name: str = always("")
    current: MetricValueStatus = always(MetricValueStatus())
    container: str = always("")


class ExternalMetricStatus(Struct, kw_only=True):
    metric: MetricIdentifier = always(MetricIdentifier())
    current: MetricValueStatus = always(MetricValueStatus())


class MetricStatus(Struct, kw_only=True):
    type: str = always("")
    object: ObjectMetricStatus | None = None
    pods: PodsMetricStatus | None = None
    resource: ResourceMetricStatus | None = None
    container_resource: ContainerResourceMetricStatus | None = None
    external: ExternalMetricStatus | None = None


class HorizontalPodAutoscalerCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class HorizontalPodAutoscalerStatus(Struct, kw_only=True):
    observed_generation: Int64 | None = None
    last_scale_time: Time | None = None
    current_replicas: Int32 = 0
    desired_replicas: Int32 = always(0)
    current_metrics: tuple[MetricStatus, ...] = ()
    conditions: Annotated[
        tuple[HorizontalPodAutoscalerCondition, ...],
        Merge(apply="map", keys=("type",), strategy="merge", patch_key="type"),
    ] = ()


class HorizontalPodAutoscaler(Object, kw_only=True):
    kind: str = always("HorizontalPodAutoscaler")
    api_version: str = always("autoscaling/v2")
    spec: HorizontalPodAutoscalerSpec = always(HorizontalPodAutoscalerSpec())
    status: HorizontalPodAutoscalerStatus = always(HorizontalPodAutoscalerStatus())
