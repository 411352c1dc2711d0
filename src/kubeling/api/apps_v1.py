"""The types of apps/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    core_v1,
    meta_v1,
)
from kubeling.api.model import (
    Int32,
    Int64,
    IntOrString,
    Json,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class ControllerRevision(Object, kw_only=True):
    kind: str = always("ControllerRevision")
    api_version: str = always("apps/v1")
    data: Json = always(None)
    revision: Int64 = always(0)


class RollingUpdateDaemonSet(Struct, kw_only=True):
    max_unavailable: IntOrString | None = None
    max_surge: IntOrString | None = None


class DaemonSetUpdateStrategy(Struct, kw_only=True):
    type: str = ""
    rolling_update: RollingUpdateDaemonSet | None = None


class DaemonSetSpec(Struct, kw_only=True):
    selector: meta_v1.LabelSelector | None = None
    template: core_v1.PodTemplateSpec = always(core_v1.PodTemplateSpec())
    update_strategy: DaemonSetUpdateStrategy = always(DaemonSetUpdateStrategy())
    min_ready_seconds: Int32 = 0
    revision_history_limit: Int32 | None = None


class DaemonSetCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class DaemonSetStatus(Struct, kw_only=True):
    current_number_scheduled: Int32 = always(0)
    number_misscheduled: Int32 = always(0)
    desired_number_scheduled: Int32 = always(0)
    number_ready: Int32 = always(0)
    observed_generation: Int64 = 0
    updated_number_scheduled: Int32 = 0
    number_available: Int32 = 0
    number_unavailable: Int32 = 0
    collision_count: Int32 | None = None
    conditions: Annotated[
        tuple[DaemonSetCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class DaemonSet(Object, kw_only=True):
    kind: str = always("DaemonSet")
    api_version: str = always("apps/v1")
    spec: DaemonSetSpec = always(DaemonSetSpec())
    status: DaemonSetStatus = always(DaemonSetStatus())


class RollingUpdateDeployment(Struct, kw_only=True):
    max_unavailable: IntOrString | None = None
    max_surge: IntOrString | None = None


class DeploymentStrategy(Struct, kw_only=True):
    type: str = ""
    rolling_update: RollingUpdateDeployment | None = None


class DeploymentSpec(Struct, kw_only=True):
    replicas: Int32 | None = None
    selector: meta_v1.LabelSelector | None = None
    template: core_v1.PodTemplateSpec = always(core_v1.PodTemplateSpec())
    strategy: Annotated[DeploymentStrategy, Merge(strategy="retainKeys")] = always(DeploymentStrategy())
    min_ready_seconds: Int32 = 0
    revision_history_limit: Int32 | None = None
    paused: bool = False
    progress_deadline_seconds: Int32 | None = None


class DeploymentCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_update_time: Time | None = always(None)
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class DeploymentStatus(Struct, kw_only=True):
    observed_generation: Int64 = 0
    replicas: Int32 = 0
    updated_replicas: Int32 = 0
    ready_replicas: Int32 = 0
    available_replicas: Int32 = 0
    unavailable_replicas: Int32 = 0
    terminating_replicas: Int32 | None = None
    conditions: Annotated[
        tuple[DeploymentCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()
    collision_count: Int32 | None = None


class Deployment(Object, kw_only=True):
    kind: str = always("Deployment")
    api_version: str = always("apps/v1")
    spec: DeploymentSpec = always(DeploymentSpec())
    status: DeploymentStatus = always(DeploymentStatus())


class ReplicaSetSpec(Struct, kw_only=True):
    replicas: Int32 | None = None
    min_ready_seconds: Int32 = 0
    selector: meta_v1.LabelSelector | None = None
    template: core_v1.PodTemplateSpec = always(core_v1.PodTemplateSpec())


class ReplicaSetCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class ReplicaSetStatus(Struct, kw_only=True):
    replicas: Int32 = always(0)
    fully_labeled_replicas: Int32 = 0
    ready_replicas: Int32 = 0
    available_replicas: Int32 = 0
    terminating_replicas: Int32 | None = None
    observed_generation: Int64 = 0
    conditions: Annotated[
        tuple[ReplicaSetCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class ReplicaSet(Object, kw_only=True):
    kind: str = always("ReplicaSet")
    api_version: str = always("apps/v1")
    spec: ReplicaSetSpec = always(ReplicaSetSpec())
    status: ReplicaSetStatus = always(ReplicaSetStatus())


class RollingUpdateStatefulSetStrategy(Struct, kw_only=True):
    partition: Int32 | None = None
    max_unavailable: IntOrString | None = None


class StatefulSetUpdateStrategy(Struct, kw_only=True):
    type: str = ""
    rolling_update: RollingUpdateStatefulSetStrategy | None = None


class StatefulSetPersistentVolumeClaimRetentionPolicy(Struct, kw_only=True):
    when_deleted: str = ""
    when_scaled: str = ""


class StatefulSetOrdinals(Struct, kw_only=True):
    start: Int32 = always(0)


class StatefulSetSpec(Struct, kw_only=True):
    replicas: Int32 | None = None
    selector: meta_v1.LabelSelector | None = None
    template: core_v1.PodTemplateSpec = always(core_v1.PodTemplateSpec())
    volume_claim_templates: tuple[core_v1.PersistentVolumeClaim, ...] = ()
    service_name: str = always("")
    pod_management_policy: str = ""
    update_strategy: StatefulSetUpdateStrategy = always(StatefulSetUpdateStrategy())
    revision_history_limit: Int32 | None = None
    min_ready_seconds: Int32 = 0
    persistent_volume_claim_retention_policy: StatefulSetPersistentVolumeClaimRetentionPolicy | None = None
    ordinals: StatefulSetOrdinals | None = None


class StatefulSetCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class StatefulSetStatus(Struct, kw_only=True):
    observed_generation: Int64 = 0
    replicas: Int32 = always(0)
    ready_replicas: Int32 = 0
    current_replicas: Int32 = 0
    updated_replicas: Int32 = 0
    current_revision: str = ""
    update_revision: str = ""
    collision_count: Int32 | None = None
    conditions: Annotated[
        tuple[StatefulSetCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()
    available_replicas: Int32 = always(0)


class StatefulSet(Object, kw_only=True):
    kind: str = always("StatefulSet")
    api_version: str = always("apps/v1")
    spec: StatefulSetSpec = always(StatefulSetSpec())
    status: StatefulSetStatus = always(StatefulSetStatus())
