"""The types of storage/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    core_v1,
    meta_v1,
)
from kubeling.api.model import (
    EMPTY,
    Int32,
    Int64,
    Map,
    Merge,
    Quantity,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class TokenRequest(Struct, kw_only=True):
    audience: str = always("")
    expiration_seconds: Int64 | None = None


class CSIDriverSpec(Struct, kw_only=True):
    attach_required: bool | None = None
    pod_info_on_mount: bool | None = None
    volume_lifecycle_modes: Annotated[tuple[str, ...], Merge(apply="set")] = ()
    storage_capacity: bool | None = None
    fs_group_policy: str | None = None
    token_requests: tuple[TokenRequest, ...] = ()
    requires_republish: bool | None = None
    se_linux_mount: bool | None = None
    node_allocatable_update_period_seconds: Int64 | None = None


class CSIDriver(Object, kw_only=True):
    kind: str = always("CSIDriver")
    api_version: str = always("storage.k8s.io/v1")
    spec: CSIDriverSpec = always(CSIDriverSpec())


class VolumeNodeResources(Struct, kw_only=True):
    count: Int32 | None = None


class CSINodeDriver(Struct, kw_only=True):
    name: str = always("")
    node_id: str = always("", "nodeID")
    topology_keys: tuple[str, ...] = always(())
    allocatable: VolumeNodeResources | None = None


class CSINodeSpec(Struct, kw_only=True):
    drivers: Annotated[
        tuple[CSINodeDriver, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = always(())


class CSINode(Object, kw_only=True):
    kind: str = always("CSINode")
    api_version: str = always("storage.k8s.io/v1")
    spec: CSINodeSpec = always(CSINodeSpec())


class CSIStorageCapacity(Object, kw_only=True):
    kind: str = always("CSIStorageCapacity")
    api_version: str = always("storage.k8s.io/v1")
    node_topology: meta_v1.LabelSelector | None = None
    storage_class_name: str = always("")
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None


class StorageClass(Object, kw_only=True):
    kind: str = always("StorageClass")
    api_version: str = always("storage.k8s.io/v1")
    provisioner: str = always("")
    parameters: Map[str] = EMPTY
    reclaim_policy: str | None = None
    mount_options: tuple[str, ...] = ()
    allow_volume_expansion: bool | None = None
    volume_binding_mode: str | None = None
    allowed_topologies: tuple[core_v1.TopologySelectorTerm, ...] = ()


class VolumeAttachmentSource(Struct, kw_only=True):
    persistent_volume_name: str | None = None
    inline_volume_spec: core_v1.PersistentVolumeSpec | None = None


class VolumeAttachmentSpec(Struct, kw_only=True):
    attacher: str = always("")
    source: VolumeAttachmentSource = always(VolumeAttachmentSource())
    node_name: str = always("")


class VolumeError(Struct, kw_only=True):
    time: Time | None = always(None)
    message: str = ""
    error_code: Int32 | None = None


class VolumeAttachmentStatus(Struct, kw_only=True):
    attached: bool = always(False)
    attachment_metadata: Map[str] = EMPTY
    attach_error: VolumeError | None = None
    detach_error: VolumeError | None = None


class VolumeAttachment(Object, kw_only=True):
    kind: str = always("VolumeAttachment")
    api_version: str = always("storage.k8s.io/v1")
    spec: VolumeAttachmentSpec = always(VolumeAttachmentSpec())
    status: VolumeAttachmentStatus = always(VolumeAttachmentStatus())


class VolumeAttributesClass(Object, kw_only=True):
    kind: str = always("VolumeAttributesClass")
    api_version: str = always("storage.k8s.io/v1")
    driver_name: str = always("")
    parameters: Map[str] = EMPTY
