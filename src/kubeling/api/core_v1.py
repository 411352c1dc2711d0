"""The types of core/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

import msgspec

from kubeling.api import (
    meta_v1,
)
from kubeling.api.model import (
    ATOMIC,
    EMPTY,
    Int32,
    Int64,
    IntOrString,
    Map,
    Merge,
    MicroTime,
    Quantity,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class ObjectReference(Struct, kw_only=True):
    atomic = True
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    api_version: str = ""
    resource_version: str = ""
    field_path: str = ""


class Binding(Object, kw_only=True):
    kind: str = always("Binding")
    api_version: str = always("v1")
    target: ObjectReference = always(ObjectReference())


class ComponentCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    message: str = ""
    error: str = ""


class ComponentStatus(Object, kw_only=True):
    kind: str = always("ComponentStatus")
    api_version: str = always("v1")
    conditions: Annotated[
        tuple[ComponentCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class ConfigMap(Object, kw_only=True):
    kind: str = always("ConfigMap")
    api_version: str = always("v1")
    immutable: bool | None = None
    data: Map[str] = EMPTY
    binary_data: Map[bytes] = EMPTY


class EndpointAddress(Struct, kw_only=True):
    atomic = True
    ip: str = always("")
    hostname: str = ""
    node_name: str | None = None
    target_ref: ObjectReference | None = None


class EndpointPort(Struct, kw_only=True):
    atomic = True
    name: str = ""
    port: Int32 = always(0)
    protocol: str = ""
    app_protocol: str | None = None


class EndpointSubset(Struct, kw_only=True):
    addresses: tuple[EndpointAddress, ...] = ()
    not_ready_addresses: tuple[EndpointAddress, ...] = ()
    ports: tuple[EndpointPort, ...] = ()


class Endpoints(Object, kw_only=True):
    kind: str = always("Endpoints")
    api_version: str = always("v1")
    subsets: tuple[EndpointSubset, ...] = ()


class EventSource(Struct, kw_only=True):
    component: str = ""
    host: str = ""


class EventSeries(Struct, kw_only=True):
    count: Int32 = 0
    last_observed_time: MicroTime | None = always(None)


class Event(Object, kw_only=True):
    kind: str = always("Event")
    api_version: str = always("v1")
    involved_object: ObjectReference = always(ObjectReference())
    reason: str = ""
    message: str = ""
    source: EventSource = always(EventSource())
    first_timestamp: Time | None = always(None)
    last_timestamp: Time | None = always(None)
    count: Int32 = 0
    type: str = ""
    event_time: MicroTime | None = always(None)
    series: EventSeries | None = None
    action: str = ""
    related: ObjectReference | None = None
    reporting_component: str = always("")
    reporting_instance: str = always("")


class LimitRangeItem(Struct, kw_only=True):
    type: str = always("")
    max: Map[Quantity] = EMPTY
    min: Map[Quantity] = EMPTY
    default: Map[Quantity] = EMPTY
    default_request: Map[Quantity] = EMPTY
    max_limit_request_ratio: Map[Quantity] = EMPTY


class LimitRangeSpec(Struct, kw_only=True):
    limits: tuple[LimitRangeItem, ...] = always(())


class LimitRange(Object, kw_only=True):
    kind: str = always("LimitRange")
    api_version: str = always("v1")
    spec: LimitRangeSpec = always(LimitRangeSpec())


class NamespaceSpec(Struct, kw_only=True):
    finalizers: tuple[str, ...] = ()


class NamespaceCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class NamespaceStatus(Struct, kw_only=True):
    phase: str = ""
    conditions: Annotated[
        tuple[NamespaceCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class Namespace(Object, kw_only=True):
    kind: str = always("Namespace")
    api_version: str = always("v1")
    spec: NamespaceSpec = always(NamespaceSpec())
    status: NamespaceStatus = always(NamespaceStatus())


class Taint(Struct, kw_only=True):
    key: str = always("")
    value: str = ""
    effect: str = always("")
    time_added: Time | None = None


class ConfigMapNodeConfigSource(Struct, kw_only=True):
    namespace: str = always("")
    name: str = always("")
    uid: str = ""
    resource_version: str = ""
    kubelet_config_key: str = always("")


class NodeConfigSource(Struct, kw_only=True):
    config_map: ConfigMapNodeConfigSource | None = None


class NodeSpec(Struct, kw_only=True):
    pod_cidr: str = msgspec.field(default="", name="podCIDR")
    pod_cidrs: Annotated[tuple[str, ...], Merge(apply="set", strategy="merge")] = msgspec.field(
        default=(), name="podCIDRs"
    )
    provider_id: str = msgspec.field(default="", name="providerID")
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    config_source: NodeConfigSource | None = None
    external_id: str = msgspec.field(default="", name="externalID")


class NodeCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_heartbeat_time: Time | None = always(None)
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class NodeAddress(Struct, kw_only=True):
    type: str = always("")
    address: str = always("")


class DaemonEndpoint(Struct, kw_only=True):
    port: Int32 = always(0, "Port")


class NodeDaemonEndpoints(Struct, kw_only=True):
    kubelet_endpoint: DaemonEndpoint = always(DaemonEndpoint())


class NodeSwapStatus(Struct, kw_only=True):
    capacity: Int64 | None = None


class NodeSystemInfo(Struct, kw_only=True):
    machine_id: str = always("", "machineID")
    system_uuid: str = always("", "systemUUID")
    boot_id: str = always("", "bootID")
    kernel_version: str = always("")
    os_image: str = always("")
    container_runtime_version: str = always("")
    kubelet_version: str = always("")
    kube_proxy_version: str = always("")
    operating_system: str = always("")
    architecture: str = always("")
    swap: NodeSwapStatus | None = None


class ContainerImage(Struct, kw_only=True):
    names: tuple[str, ...] = ()
    size_bytes: Int64 = 0


class AttachedVolume(Struct, kw_only=True):
    name: str = always("")
    device_path: str = always("")


class NodeConfigStatus(Struct, kw_only=True):
    assigned: NodeConfigSource | None = None
    active: NodeConfigSource | None = None
    last_known_good: NodeConfigSource | None = None
    error: str = ""


class NodeRuntimeHandlerFeatures(Struct, kw_only=True):
    recursive_read_only_mounts: bool | None = None
    user_namespaces: bool | None = None


class NodeRuntimeHandler(Struct, kw_only=True):
    name: str = always("")
    features: NodeRuntimeHandlerFeatures | None = None


class NodeFeatures(Struct, kw_only=True):
    supplemental_groups_policy: bool | None = None


class NodeStatus(Struct, kw_only=True):
    capacity: Map[Quantity] = EMPTY
    allocatable: Map[Quantity] = EMPTY
    phase: str = ""
    conditions: Annotated[
        tuple[NodeCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()
    addresses: Annotated[
        tuple[NodeAddress, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()
    daemon_endpoints: NodeDaemonEndpoints = always(NodeDaemonEndpoints())
    node_info: NodeSystemInfo = always(NodeSystemInfo())
    images: tuple[ContainerImage, ...] = ()
    volumes_in_use: tuple[str, ...] = ()
    volumes_attached: tuple[AttachedVolume, ...] = ()
    config: NodeConfigStatus | None = None
    runtime_handlers: tuple[NodeRuntimeHandler, ...] = ()
    features: NodeFeatures | None = None


class Node(Object, kw_only=True):
    kind: str = always("Node")
    api_version: str = always("v1")
    spec: NodeSpec = always(NodeSpec())
    status: NodeStatus = always(NodeStatus())


class GCEPersistentDiskVolumeSource(Struct, kw_only=True):
    pd_name: str = always("")
    fs_type: str = ""
    partition: Int32 = 0
    read_only: bool = False


class AWSElasticBlockStoreVolumeSource(Struct, kw_only=True):
    volume_id: str = always("", "volumeID")
    fs_type: str = ""
    partition: Int32 = 0
    read_only: bool = False


class HostPathVolumeSource(Struct, kw_only=True):
    path: str = always("")
    type: str | None = None


class GlusterfsPersistentVolumeSource(Struct, kw_only=True):
    endpoints: str = always("")
    path: str = always("")
    read_only: bool = False
    endpoints_namespace: str | None = None


class NFSVolumeSource(Struct, kw_only=True):
    server: str = always("")
    path: str = always("")
    read_only: bool = False


class SecretReference(Struct, kw_only=True):
    atomic = True
    name: str = ""
    namespace: str = ""


class RBDPersistentVolumeSource(Struct, kw_only=True):
    monitors: tuple[str, ...] = always(())
    image: str = always("")
    fs_type: str = ""
    pool: str = ""
    user: str = ""
    keyring: str = ""
    secret_ref: SecretReference | None = None
    read_only: bool = False


class ISCSIPersistentVolumeSource(Struct, kw_only=True):
    target_portal: str = always("")
    iqn: str = always("")
    lun: Int32 = always(0)
    iscsi_interface: str = ""
    fs_type: str = ""
    read_only: bool = False
    portals: tuple[str, ...] = ()
    chap_auth_discovery: bool = False
    chap_auth_session: bool = False
    secret_ref: SecretReference | None = None
    initiator_name: str | None = None


class CinderPersistentVolumeSource(Struct, kw_only=True):
    volume_id: str = always("", "volumeID")
    fs_type: str = ""
    read_only: bool = False
    secret_ref: SecretReference | None = None


class CephFSPersistentVolumeSource(Struct, kw_only=True):
    monitors: tuple[str, ...] = always(())
    path: str = ""
    user: str = ""
    secret_file: str = ""
    secret_ref: SecretReference | None = None
    read_only: bool = False


class FCVolumeSource(Struct, kw_only=True):
    target_wwns: tuple[str, ...] = msgspec.field(default=(), name="targetWWNs")
    lun: Int32 | None = None
    fs_type: str = ""
    read_only: bool = False
    wwids: tuple[str, ...] = ()


class FlockerVolumeSource(Struct, kw_only=True):
    dataset_name: str = ""
    dataset_uuid: str = msgspec.field(default="", name="datasetUUID")


class FlexPersistentVolumeSource(Struct, kw_only=True):
    driver: str = always("")
    fs_type: str = ""
    secret_ref: SecretReference | None = None
    read_only: bool = False
    options: Map[str] = EMPTY


class AzureFilePersistentVolumeSource(Struct, kw_only=True):
    secret_name: str = always("")
    share_name: str = always("")
    read_only: bool = False
    secret_namespace: str | None = None


class VsphereVirtualDiskVolumeSource(Struct, kw_only=True):
    volume_path: str = always("")
    fs_type: str = ""
    storage_policy_name: str = ""
    storage_policy_id: str = msgspec.field(default="", name="storagePolicyID")


class QuobyteVolumeSource(Struct, kw_only=True):
    registry: str = always("")
    volume: str = always("")
    read_only: bool = False
    user: str = ""
    group: str = ""
    tenant: str = ""


class AzureDiskVolumeSource(Struct, kw_only=True):
    disk_name: str = always("")
    disk_uri: str = always("", "diskURI")
    caching_mode: str | None = None
    fs_type: str | None = None
    read_only: bool | None = None
    kind: str | None = None


class PhotonPersistentDiskVolumeSource(Struct, kw_only=True):
    pd_id: str = always("", "pdID")
    fs_type: str = ""


class PortworxVolumeSource(Struct, kw_only=True):
    volume_id: str = always("", "volumeID")
    fs_type: str = ""
    read_only: bool = False


class ScaleIOPersistentVolumeSource(Struct, kw_only=True):
    gateway: str = always("")
    system: str = always("")
    secret_ref: SecretReference | None = None
    ssl_enabled: bool = False
    protection_domain: str = ""
    storage_pool: str = ""
    storage_mode: str = ""
    volume_name: str = ""
    fs_type: str = ""
    read_only: bool = False


class LocalVolumeSource(Struct, kw_only=True):
    path: str = always("")
    fs_type: str | None = None


class StorageOSPersistentVolumeSource(Struct, kw_only=True):
    volume_name: str = ""
    volume_namespace: str = ""
    fs_type: str = ""
    read_only: bool = False
    secret_ref: ObjectReference | None = None


class CSIPersistentVolumeSource(Struct, kw_only=True):
    driver: str = always("")
    volume_handle: str = always("")
    read_only: bool = False
    fs_type: str = ""
    volume_attributes: Map[str] = EMPTY
    controller_publish_secret_ref: SecretReference | None = None
    node_stage_secret_ref: SecretReference | None = None
    node_publish_secret_ref: SecretReference | None = None
    controller_expand_secret_ref: SecretReference | None = None
    node_expand_secret_ref: SecretReference | None = None


class NodeSelectorRequirement(Struct, kw_only=True):
    key: str = always("")
    operator: str = always("")
    values: tuple[str, ...] = ()


class NodeSelectorTerm(Struct, kw_only=True):
    atomic = True
    match_expressions: tuple[NodeSelectorRequirement, ...] = ()
    match_fields: tuple[NodeSelectorRequirement, ...] = ()


class NodeSelector(Struct, kw_only=True):
    atomic = True
    node_selector_terms: tuple[NodeSelectorTerm, ...] = always(())


class VolumeNodeAffinity(Struct, kw_only=True):
    required: NodeSelector | None = None


class PersistentVolumeSpec(Struct, kw_only=True):
    capacity: Map[Quantity] = EMPTY
    gce_persistent_disk: GCEPersistentDiskVolumeSource | None = None
    aws_elastic_block_store: AWSElasticBlockStoreVolumeSource | None = None
    host_path: HostPathVolumeSource | None = None
    glusterfs: GlusterfsPersistentVolumeSource | None = None
    nfs: NFSVolumeSource | None = None
    rbd: RBDPersistentVolumeSource | None = None
    iscsi: ISCSIPersistentVolumeSource | None = None
    cinder: CinderPersistentVolumeSource | None = None
    cephfs: CephFSPersistentVolumeSource | None = None
    fc: FCVolumeSource | None = None
    flocker: FlockerVolumeSource | None = None
    flex_volume: FlexPersistentVolumeSource | None = None
    azure_file: AzureFilePersistentVolumeSource | None = None
    vsphere_volume: VsphereVirtualDiskVolumeSource | None = None
    quobyte: QuobyteVolumeSource | None = None
    azure_disk: AzureDiskVolumeSource | None = None
    photon_persistent_disk: PhotonPersistentDiskVolumeSource | None = None
    portworx_volume: PortworxVolumeSource | None = None
    scale_io: ScaleIOPersistentVolumeSource | None = msgspec.field(default=None, name="scaleIO")
    local: LocalVolumeSource | None = None
    storageos: StorageOSPersistentVolumeSource | None = None
    csi: CSIPersistentVolumeSource | None = None
    access_modes: tuple[str, ...] = ()
    claim_ref: Annotated[ObjectReference | None, Merge(apply="granular")] = None
    persistent_volume_reclaim_policy: str = ""
    storage_class_name: str = ""
    mount_options: tuple[str, ...] = ()
    volume_mode: str | None = None
    node_affinity: VolumeNodeAffinity | None = None
    volume_attributes_class_name: str | None = None


class PersistentVolumeStatus(Struct, kw_only=True):
    phase: str = ""
    message: str = ""
    reason: str = ""
    last_phase_transition_time: Time | None = None


class PersistentVolume(Object, kw_only=True):
    kind: str = always("PersistentVolume")
    api_version: str = always("v1")
    spec: PersistentVolumeSpec = always(PersistentVolumeSpec())
    status: PersistentVolumeStatus = always(PersistentVolumeStatus())


class VolumeResourceRequirements(Struct, kw_only=True):
    limits: Map[Quantity] = EMPTY
    requests: Map[Quantity] = EMPTY


class TypedLocalObjectReference(Struct, kw_only=True):
    atomic = True
    api_group: str | None = None
    kind: str = always("")
    name: str = always("")


class TypedObjectReference(Struct, kw_only=True):
    api_group: str | None = None
    kind: str = always("")
    name: str = always("")
    namespace: str | None = None


class PersistentVolumeClaimSpec(Struct, kw_only=True):
    access_modes: tuple[str, ...] = ()
    selector: meta_v1.LabelSelector | None = None
    resources: VolumeResourceRequirements = always(VolumeResourceRequirements())
    volume_name: str = ""
    storage_class_name: str | None = None
    volume_mode: str | None = None
    data_source: TypedLocalObjectReference | None = None
    data_source_ref: TypedObjectReference | None = None
    volume_attributes_class_name: str | None = None


class PersistentVolumeClaimCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_probe_time: Time | None = always(None)
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class ModifyVolumeStatus(Struct, kw_only=True):
    target_volume_attributes_class_name: str = ""
    status: str = always("")


class PersistentVolumeClaimStatus(Struct, kw_only=True):
    phase: str = ""
    access_modes: tuple[str, ...] = ()
    capacity: Map[Quantity] = EMPTY
    conditions: Annotated[
        tuple[PersistentVolumeClaimCondition, ...],
        Merge(apply="map", keys=("type",), strategy="merge", patch_key="type"),
    ] = ()
    allocated_resources: Map[Quantity] = EMPTY
    allocated_resource_statuses: Annotated[Map[str], Merge(apply="granular")] = EMPTY
    current_volume_attributes_class_name: str | None = None
    modify_volume_status: ModifyVolumeStatus | None = None


class PersistentVolumeClaim(Object, kw_only=True):
    kind: str = always("PersistentVolumeClaim")
    api_version: str = always("v1")
    spec: PersistentVolumeClaimSpec = always(PersistentVolumeClaimSpec())
    status: PersistentVolumeClaimStatus = always(PersistentVolumeClaimStatus())


class EmptyDirVolumeSource(Struct, kw_only=True):
    medium: str = ""
    size_limit: Quantity | None = None


class GitRepoVolumeSource(Struct, kw_only=True):
    repository: str = always("")
    revision: str = ""
    directory: str = ""


class KeyToPath(Struct, kw_only=True):
    key: str = always("")
    path: str = always("")
    mode: Int32 | None = None


class SecretVolumeSource(Struct, kw_only=True):
    secret_name: str = ""
    items: tuple[KeyToPath, ...] = ()
    default_mode: Int32 | None = None
    optional: bool | None = None


class LocalObjectReference(Struct, kw_only=True):
    atomic = True
    name: str = ""


class ISCSIVolumeSource(Struct, kw_only=True):
    target_portal: str = always("")
    iqn: str = always("")
    lun: Int32 = always(0)
    iscsi_interface: str = ""
    fs_type: str = ""
    read_only: bool = False
    portals: tuple[str, ...] = ()
    chap_auth_discovery: bool = False
    chap_auth_session: bool = False
    secret_ref: LocalObjectReference | None = None
    initiator_name: str | None = None


class GlusterfsVolumeSource(Struct, kw_only=True):
    endpoints: str = always("")
    path: str = always("")
    read_only: bool = False


class PersistentVolumeClaimVolumeSource(Struct, kw_only=True):
    claim_name: str = always("")
    read_only: bool = False


class RBDVolumeSource(Struct, kw_only=True):
    monitors: tuple[str, ...] = always(())
    image: str = always("")
    fs_type: str = ""
    pool: str = ""
    user: str = ""
    keyring: str = ""
    secret_ref: LocalObjectReference | None = None
    read_only: bool = False


class FlexVolumeSource(Struct, kw_only=True):
    driver: str = always("")
    fs_type: str = ""
    secret_ref: LocalObjectReference | None = None
    read_only: bool = False
    options: Map[str] = EMPTY


class CinderVolumeSource(Struct, kw_only=True):
    volume_id: str = always("", "volumeID")
    fs_type: str = ""
    read_only: bool = False
    secret_ref: LocalObjectReference | None = None


class CephFSVolumeSource(Struct, kw_only=True):
    monitors: tuple[str, ...] = always(())
    path: str = ""
    user: str = ""
    secret_file: str = ""
    secret_ref: LocalObjectReference | None = None
    read_only: bool = False


class ObjectFieldSelector(Struct, kw_only=True):
    atomic = True
    api_version: str = ""
    field_path: str = always("")


class ResourceFieldSelector(Struct, kw_only=True):
    atomic = True
    container_name: str = ""
    resource: str = always("")
    divisor: Quantity = always("0")


class DownwardAPIVolumeFile(Struct, kw_only=True):
    path: str = always("")
    field_ref: ObjectFieldSelector | None = None
    resource_field_ref: ResourceFieldSelector | None = None
    mode: Int32 | None = None


class DownwardAPIVolumeSource(Struct, kw_only=True):
    items: tuple[DownwardAPIVolumeFile, ...] = ()
    default_mode: Int32 | None = None


class AzureFileVolumeSource(Struct, kw_only=True):
    secret_name: str = always("")
    share_name: str = always("")
    read_only: bool = False


class ConfigMapVolumeSource(Struct, kw_only=True):
    name: str = ""
    items: tuple[KeyToPath, ...] = ()
    default_mode: Int32 | None = None
    optional: bool | None = None


class SecretProjection(Struct, kw_only=True):
    name: str = ""
    items: tuple[KeyToPath, ...] = ()
    optional: bool | None = None


class DownwardAPIProjection(Struct, kw_only=True):
    items: tuple[DownwardAPIVolumeFile, ...] = ()


class ConfigMapProjection(Struct, kw_only=True):
    name: str = ""
    items: tuple[KeyToPath, ...] = ()
    optional: bool | None = None


class ServiceAccountTokenProjection(Struct, kw_only=True):
    audience: str = ""
    expiration_seconds: Int64 | None = None
    path: str = always("")


class ClusterTrustBundleProjection(Struct, kw_only=True):
    name: str | None = None
    signer_name: str | None = None
    label_selector: meta_v1.LabelSelector | None = None
    optional: bool | None = None
    path: str = always("")


class PodCertificateProjection(Struct, kw_only=True):
    signer_name: str = ""
    key_type: str = ""
    max_expiration_seconds: Int32 | None = None
    credential_bundle_path: str = ""
    key_path: str = ""
    certificate_chain_path: str = ""


class VolumeProjection(Struct, kw_only=True):
    secret: SecretProjection | None = None
    downward_api: DownwardAPIProjection | None = msgspec.field(default=None, name="downwardAPI")
    config_map: ConfigMapProjection | None = None
    service_account_token: ServiceAccountTokenProjection | None = None
    cluster_trust_bundle: ClusterTrustBundleProjection | None = None
    pod_certificate: PodCertificateProjection | None = None


class ProjectedVolumeSource(Struct, kw_only=True):
    sources: tuple[VolumeProjection, ...] = ()
    default_mode: Int32 | None = None


class ScaleIOVolumeSource(Struct, kw_only=True):
    gateway: str = always("")
    system: str = always("")
    secret_ref: LocalObjectReference | None = None
    ssl_enabled: bool = False
    protection_domain: str = ""
    storage_pool: str = ""
    storage_mode: str = ""
    volume_name: str = ""
    fs_type: str = ""
    read_only: bool = False


class StorageOSVolumeSource(Struct, kw_only=True):
    volume_name: str = ""
    volume_namespace: str = ""
    fs_type: str = ""
    read_only: bool = False
    secret_ref: LocalObjectReference | None = None


class CSIVolumeSource(Struct, kw_only=True):
    driver: str = always("")
    read_only: bool | None = None
    fs_type: str | None = None
    volume_attributes: Map[str] = EMPTY
    node_publish_secret_ref: LocalObjectReference | None = None


class PersistentVolumeClaimTemplate(Struct, kw_only=True):
    metadata: meta_v1.ObjectMeta = always(meta_v1.ObjectMeta())
    spec: PersistentVolumeClaimSpec = always(PersistentVolumeClaimSpec())


class EphemeralVolumeSource(Struct, kw_only=True):
    volume_claim_template: PersistentVolumeClaimTemplate | None = None


class ImageVolumeSource(Struct, kw_only=True):
    reference: str = ""
    pull_policy: str = ""


class Volume(Struct, kw_only=True):
    name: str = always("")
    host_path: HostPathVolumeSource | None = None
    empty_dir: EmptyDirVolumeSource | None = None
    gce_persistent_disk: GCEPersistentDiskVolumeSource | None = None
    aws_elastic_block_store: AWSElasticBlockStoreVolumeSource | None = None
    git_repo: GitRepoVolumeSource | None = None
    secret: SecretVolumeSource | None = None
    nfs: NFSVolumeSource | None = None
    iscsi: ISCSIVolumeSource | None = None
    glusterfs: GlusterfsVolumeSource | None = None
    persistent_volume_claim: PersistentVolumeClaimVolumeSource | None = None
    rbd: RBDVolumeSource | None = None
    flex_volume: FlexVolumeSource | None = None
    cinder: CinderVolumeSource | None = None
    cephfs: CephFSVolumeSource | None = None
    flocker: FlockerVolumeSource | None = None
    downward_api: DownwardAPIVolumeSource | None = msgspec.field(default=None, name="downwardAPI")
    fc: FCVolumeSource | None = None
    azure_file: AzureFileVolumeSource | None = None
    config_map: ConfigMapVolumeSource | None = None
    vsphere_volume: VsphereVirtualDiskVolumeSource | None = None
    quobyte: QuobyteVolumeSource | None = None
    azure_disk: AzureDiskVolumeSource | None = None
    photon_persistent_disk: PhotonPersistentDiskVolumeSource | None = None
    projected: ProjectedVolumeSource | None = None
    portworx_volume: PortworxVolumeSource | None = None
    scale_io: ScaleIOVolumeSource | None = msgspec.field(default=None, name="scaleIO")
    storageos: StorageOSVolumeSource | None = None
    csi: CSIVolumeSource | None = None
    ephemeral: EphemeralVolumeSource | None = None
    image: ImageVolumeSource | None = None


class ContainerPort(Struct, kw_only=True):
    name: str = ""
    host_port: Int32 = 0
    container_port: Int32 = always(0)
    protocol: str = ""
    host_ip: str = msgspec.field(default="", name="hostIP")


class ConfigMapEnvSource(Struct, kw_only=True):
    name: str = ""
    optional: bool | None = None


class SecretEnvSource(Struct, kw_only=True):
    name: str = ""
    optional: bool | None = None


class EnvFromSource(Struct, kw_only=True):
    prefix: str = ""
    config_map_ref: ConfigMapEnvSource | None = None
    secret_ref: SecretEnvSource | None = None


class ConfigMapKeySelector(Struct, kw_only=True):
    atomic = True
    name: str = ""
    key: str = always("")
    optional: bool | None = None


class SecretKeySelector(Struct, kw_only=True):
    atomic = True
    name: str = ""
    key: str = always("")
    optional: bool | None = None


class FileKeySelector(Struct, kw_only=True):
    atomic = True
    volume_name: str = always("")
    path: str = always("")
    key: str = always("")
    optional: bool | None = None


class EnvVarSource(Struct, kw_only=True):
    field_ref: ObjectFieldSelector | None = None
    resource_field_ref: ResourceFieldSelector | None = None
    config_map_key_ref: ConfigMapKeySelector | None = None
    secret_key_ref: SecretKeySelector | None = None
    file_key_ref: FileKeySelector | None = None


class EnvVar(Struct, kw_only=True):
    name: str = always("")
    value: str = ""
    value_from: EnvVarSource | None = None


class ResourceClaim(Struct, kw_only=True):
    name: str = always("")
    request: str = ""


class ResourceRequirements(Struct, kw_only=True):
    limits: Map[Quantity] = EMPTY
    requests: Map[Quantity] = EMPTY
    claims: Annotated[tuple[ResourceClaim, ...], Merge(apply="map", keys=("name",))] = ()


class ContainerResizePolicy(Struct, kw_only=True):
    resource_name: str = always("")
    restart_policy: str = always("")


class ContainerRestartRuleOnExitCodes(Struct, kw_only=True):
    operator: str = ""
    values: Annotated[tuple[Int32, ...], Merge(apply="set")] = ()


class ContainerRestartRule(Struct, kw_only=True):
    action: str = ""
    exit_codes: ContainerRestartRuleOnExitCodes | None = None


class VolumeMount(Struct, kw_only=True):
    name: str = always("")
    read_only: bool = False
    recursive_read_only: str | None = None
    mount_path: str = always("")
    sub_path: str = ""
    mount_propagation: str | None = None
    sub_path_expr: str = ""


class VolumeDevice(Struct, kw_only=True):
    name: str = always("")
    device_path: str = always("")


class ExecAction(Struct, kw_only=True):
    command: tuple[str, ...] = ()


class HTTPHeader(Struct, kw_only=True):
    name: str = always("")
    value: str = always("")


class HTTPGetAction(Struct, kw_only=True):
    path: str = ""
    port: IntOrString = always(0)
    host: str = ""
    scheme: str = ""
    http_headers: tuple[HTTPHeader, ...] = ()


class TCPSocketAction(Struct, kw_only=True):
    port: IntOrString = always(0)
    host: str = ""


class GRPCAction(Struct, kw_only=True):
    port: Int32 = always(0)
    service: str | None = None


class Probe(Struct, kw_only=True):
    exec: ExecAction | None = None
    http_get: HTTPGetAction | None = None
    tcp_socket: TCPSocketAction | None = None
    grpc: GRPCAction | None = None
    initial_delay_seconds: Int32 = 0
    timeout_seconds: Int32 = 0
    period_seconds: Int32 = 0
    success_threshold: Int32 = 0
    failure_threshold: Int32 = 0
    termination_grace_period_seconds: Int64 | None = None


class SleepAction(Struct, kw_only=True):
    seconds: Int64 = always(0)


class LifecycleHandler(Struct, kw_only=True):
    exec: ExecAction | None = None
    http_get: HTTPGetAction | None = None
    tcp_socket: TCPSocketAction | None = None
    sleep: SleepAction | None = None


class Lifecycle(Struct, kw_only=True):
    post_start: LifecycleHandler | None = None
    pre_stop: LifecycleHandler | None = None
    stop_signal: str | None = None


class Capabilities(Struct, kw_only=True):
    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


class SELinuxOptions(Struct, kw_only=True):
    user: str = ""
    role: str = ""
    type: str = ""
    level: str = ""


class WindowsSecurityContextOptions(Struct, kw_only=True):
    gmsa_credential_spec_name: str | None = None
    gmsa_credential_spec: str | None = None
    run_as_user_name: str | None = None
    host_process: bool | None = None


class SeccompProfile(Struct, kw_only=True):
    type: str = always("")
    localhost_profile: str | None = None


class AppArmorProfile(Struct, kw_only=True):
    type: str = always("")
    localhost_profile: str | None = None


class SecurityContext(Struct, kw_only=True):
    capabilities: Capabilities | None = None
    privileged: bool | None = None
    se_linux_options: SELinuxOptions | None = None
    windows_options: WindowsSecurityContextOptions | None = None
    run_as_user: Int64 | None = None
    run_as_group: Int64 | None = None
    run_as_non_root: bool | None = None
    read_only_root_filesystem: bool | None = None
    allow_privilege_escalation: bool | None = None
    proc_mount: str | None = None
    seccomp_profile: SeccompProfile | None = None
    app_armor_profile: AppArmorProfile | None = None


class Container(Struct, kw_only=True):
    name: str = always("")
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    working_dir: str = ""
    ports: Annotated[
        tuple[ContainerPort, ...],
        Merge(
            apply="map",
            keys=("containerPort", "protocol"),
            strategy="merge",
            patch_key="containerPort",
            key_defaults=(("protocol", "TCP"),),
        ),
    ] = ()
    env_from: tuple[EnvFromSource, ...] = ()
    env: Annotated[tuple[EnvVar, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")] = ()
    resources: ResourceRequirements = always(ResourceRequirements())
    resize_policy: tuple[ContainerResizePolicy, ...] = ()
    restart_policy: str | None = None
    restart_policy_rules: tuple[ContainerRestartRule, ...] = ()
    volume_mounts: Annotated[
        tuple[VolumeMount, ...], Merge(apply="map", keys=("mountPath",), strategy="merge", patch_key="mountPath")
    ] = ()
    volume_devices: Annotated[
        tuple[VolumeDevice, ...], Merge(apply="map", keys=("devicePath",), strategy="merge", patch_key="devicePath")
    ] = ()
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None
    lifecycle: Lifecycle | None = None
    termination_message_path: str = ""
    termination_message_policy: str = ""
    image_pull_policy: str = ""
    security_context: SecurityContext | None = None
    stdin: bool = False
    stdin_once: bool = False
    tty: bool = False


class EphemeralContainer(Struct, kw_only=True):
    name: str = always("")
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    working_dir: str = ""
    ports: Annotated[
        tuple[ContainerPort, ...],
        Merge(
            apply="map",
            keys=("containerPort", "protocol"),
            strategy="merge",
            patch_key="containerPort",
            key_defaults=(("protocol", "TCP"),),
        ),
    ] = ()
    env_from: tuple[EnvFromSource, ...] = ()
    env: Annotated[tuple[EnvVar, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")] = ()
    resources: ResourceRequirements = always(ResourceRequirements())
    resize_policy: tuple[ContainerResizePolicy, ...] = ()
    restart_policy: str | None = None
    restart_policy_rules: tuple[ContainerRestartRule, ...] = ()
    volume_mounts: Annotated[
        tuple[VolumeMount, ...], Merge(apply="map", keys=("mountPath",), strategy="merge", patch_key="mountPath")
    ] = ()
    volume_devices: Annotated[
        tuple[VolumeDevice, ...], Merge(apply="map", keys=("devicePath",), strategy="merge", patch_key="devicePath")
    ] = ()
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None
    lifecycle: Lifecycle | None = None
    termination_message_path: str = ""
    termination_message_policy: str = ""
    image_pull_policy: str = ""
    security_context: SecurityContext | None = None
    stdin: bool = False
    stdin_once: bool = False
    tty: bool = False
    target_container_name: str = ""


class Sysctl(Struct, kw_only=True):
    name: str = always("")
    value: str = always("")


class PodSecurityContext(Struct, kw_only=True):
    se_linux_options: SELinuxOptions | None = None
    windows_options: WindowsSecurityContextOptions | None = None
    run_as_user: Int64 | None = None
    run_as_group: Int64 | None = None
    run_as_non_root: bool | None = None
    supplemental_groups: tuple[Int64, ...] = ()
    supplemental_groups_policy: str | None = None
    fs_group: Int64 | None = None
    sysctls: tuple[Sysctl, ...] = ()
    fs_group_change_policy: str | None = None
    seccomp_profile: SeccompProfile | None = None
    app_armor_profile: AppArmorProfile | None = None
    se_linux_change_policy: str | None = None


class PreferredSchedulingTerm(Struct, kw_only=True):
    weight: Int32 = always(0)
    preference: NodeSelectorTerm = always(NodeSelectorTerm())


class NodeAffinity(Struct, kw_only=True):
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None
    preferred_during_scheduling_ignored_during_execution: tuple[PreferredSchedulingTerm, ...] = ()


class PodAffinityTerm(Struct, kw_only=True):
    label_selector: meta_v1.LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    topology_key: str = always("")
    namespace_selector: meta_v1.LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedPodAffinityTerm(Struct, kw_only=True):
    weight: Int32 = always(0)
    pod_affinity_term: PodAffinityTerm = always(PodAffinityTerm())


class PodAffinity(Struct, kw_only=True):
    required_during_scheduling_ignored_during_execution: tuple[PodAffinityTerm, ...] = ()
    preferred_during_scheduling_ignored_during_execution: tuple[WeightedPodAffinityTerm, ...] = ()


class PodAntiAffinity(Struct, kw_only=True):
    required_during_scheduling_ignored_during_execution: tuple[PodAffinityTerm, ...] = ()
    preferred_during_scheduling_ignored_during_execution: tuple[WeightedPodAffinityTerm, ...] = ()


class Affinity(Struct, kw_only=True):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAntiAffinity | None = None


class Toleration(Struct, kw_only=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: Int64 | None = None


class HostAlias(Struct, kw_only=True):
    ip: str = always("")
    hostnames: tuple[str, ...] = ()


class PodDNSConfigOption(Struct, kw_only=True):
    name: str = ""
    value: str | None = None


class PodDNSConfig(Struct, kw_only=True):
    nameservers: tuple[str, ...] = ()
    searches: tuple[str, ...] = ()
    options: tuple[PodDNSConfigOption, ...] = ()


class PodReadinessGate(Struct, kw_only=True):
    condition_type: str = always("")


class TopologySpreadConstraint(Struct, kw_only=True):
    max_skew: Int32 = always(0)
    topology_key: str = always("")
    when_unsatisfiable: str = always("")
    label_selector: meta_v1.LabelSelector | None = None
    min_domains: Int32 | None = None
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None
    match_label_keys: tuple[str, ...] = ()


class PodOS(Struct, kw_only=True):
    name: str = always("")


class PodSchedulingGate(Struct, kw_only=True):
    name: str = always("")


class PodResourceClaim(Struct, kw_only=True):
    name: str = always("")
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class PodSpec(Struct, kw_only=True):
    volumes: Annotated[
        tuple[Volume, ...], Merge(apply="map", keys=("name",), strategy="merge,retainKeys", patch_key="name")
    ] = ()
    init_containers: Annotated[
        tuple[Container, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
    containers: Annotated[
        tuple[Container, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = always(())
    ephemeral_containers: Annotated[
        tuple[EphemeralContainer, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
    restart_policy: str = ""
    termination_grace_period_seconds: Int64 | None = None
    active_deadline_seconds: Int64 | None = None
    dns_policy: str = ""
    node_selector: Annotated[Map[str], ATOMIC] = EMPTY
    service_account_name: str = ""
    service_account: str = ""
    automount_service_account_token: bool | None = None
    node_name: str = ""
    host_network: bool = False
    host_pid: bool = msgspec.field(default=False, name="hostPID")
    host_ipc: bool = msgspec.field(default=False, name="hostIPC")
    share_process_namespace: bool | None = None
    security_context: PodSecurityContext | None = None
    image_pull_secrets: Annotated[
        tuple[LocalObjectReference, ...],
        Merge(apply="map", keys=("name",), strategy="merge", patch_key="name", key_defaults=(("name", ""),)),
    ] = ()
    hostname: str = ""
    subdomain: str = ""
    affinity: Affinity | None = None
    scheduler_name: str = ""
    tolerations: tuple[Toleration, ...] = ()
    host_aliases: Annotated[
        tuple[HostAlias, ...], Merge(apply="map", keys=("ip",), strategy="merge", patch_key="ip")
    ] = ()
    priority_class_name: str = ""
    priority: Int32 | None = None
    dns_config: PodDNSConfig | None = None
    readiness_gates: tuple[PodReadinessGate, ...] = ()
    runtime_class_name: str | None = None
    enable_service_links: bool | None = None
    preemption_policy: str | None = None
    overhead: Map[Quantity] = EMPTY
    topology_spread_constraints: Annotated[
        tuple[TopologySpreadConstraint, ...],
        Merge(apply="map", keys=("topologyKey", "whenUnsatisfiable"), strategy="merge", patch_key="topologyKey"),
    ] = ()
    set_hostname_as_fqdn: bool | None = msgspec.field(default=None, name="setHostnameAsFQDN")
    os: PodOS | None = None
    host_users: bool | None = None
    scheduling_gates: Annotated[
        tuple[PodSchedulingGate, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
    resource_claims: Annotated[
        tuple[PodResourceClaim, ...], Merge(apply="map", keys=("name",), strategy="merge,retainKeys", patch_key="name")
    ] = ()
    resources: ResourceRequirements | None = None
    hostname_override: str | None = None


class PodCondition(Struct, kw_only=True):
    type: str = always("")
    observed_generation: Int64 = 0
    status: str = always("")
    last_probe_time: Time | None = always(None)
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class HostIP(Struct, kw_only=True):
    ip: str = always("")


class PodIP(Struct, kw_only=True):
    ip: str = always("")


class ContainerStateWaiting(Struct, kw_only=True):
    reason: str = ""
    message: str = ""


class ContainerStateRunning(Struct, kw_only=True):
    started_at: Time | None = always(None)


class ContainerStateTerminated(Struct, kw_only=True):
    exit_code: Int32 = always(0)
    signal: Int32 = 0
    reason: str = ""
    message: str = ""
    started_at: Time | None = always(None)
    finished_at: Time | None = always(None)
    container_id: str = msgspec.field(default="", name="containerID")


class ContainerState(Struct, kw_only=True):
    waiting: ContainerStateWaiting | None = None
    running: ContainerStateRunning | None = None
    terminated: ContainerStateTerminated | None = None


class VolumeMountStatus(Struct, kw_only=True):
    name: str = always("")
    mount_path: str = always("")
    read_only: bool = False
    recursive_read_only: str | None = None


class LinuxContainerUser(Struct, kw_only=True):
    uid: Int64 = always(0)
    gid: Int64 = always(0)
    supplemental_groups: tuple[Int64, ...] = ()


class ContainerUser(Struct, kw_only=True):
    linux: LinuxContainerUser | None = None


class ResourceHealth(Struct, kw_only=True):
    resource_id: str = always("", "resourceID")
    health: str = ""


class ResourceStatus(Struct, kw_only=True):
    name: str = always("")
    resources: Annotated[tuple[ResourceHealth, ...], Merge(apply="map", keys=("resourceID",))] = ()


class ContainerStatus(Struct, kw_only=True):
    name: str = always("")
    state: ContainerState = always(ContainerState())
    last_state: ContainerState = always(ContainerState())
    ready: bool = always(False)
    restart_count: Int32 = always(0)
    image: str = always("")
    image_id: str = always("", "imageID")
    container_id: str = msgspec.field(default="", name="containerID")
    started: bool | None = None
    allocated_resources: Map[Quantity] = EMPTY
    resources: ResourceRequirements | None = None
    volume_mounts: Annotated[
        tuple[VolumeMountStatus, ...], Merge(apply="map", keys=("mountPath",), strategy="merge", patch_key="mountPath")
    ] = ()
    user: ContainerUser | None = None
    allocated_resources_status: Annotated[
        tuple[ResourceStatus, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
    stop_signal: str | None = None


class PodResourceClaimStatus(Struct, kw_only=True):
    name: str = always("")
    resource_claim_name: str | None = None


class ContainerExtendedResourceRequest(Struct, kw_only=True):
    container_name: str = always("")
    resource_name: str = always("")
    request_name: str = always("")


class PodExtendedResourceClaimStatus(Struct, kw_only=True):
    request_mappings: tuple[ContainerExtendedResourceRequest, ...] = always(())
    resource_claim_name: str = always("")


class PodStatus(Struct, kw_only=True):
    observed_generation: Int64 = 0
    phase: str = ""
    conditions: Annotated[
        tuple[PodCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()
    message: str = ""
    reason: str = ""
    nominated_node_name: str = ""
    host_ip: str = msgspec.field(default="", name="hostIP")
    host_ips: Annotated[tuple[HostIP, ...], Merge(strategy="merge", patch_key="ip")] = msgspec.field(
        default=(), name="hostIPs"
    )
    pod_ip: str = msgspec.field(default="", name="podIP")
    pod_ips: Annotated[tuple[PodIP, ...], Merge(apply="map", keys=("ip",), strategy="merge", patch_key="ip")] = (
        msgspec.field(default=(), name="podIPs")
    )
    start_time: Time | None = None
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    qos_class: str = ""
    ephemeral_container_statuses: tuple[ContainerStatus, ...] = ()
    resize: str = ""
    resource_claim_statuses: Annotated[
        tuple[PodResourceClaimStatus, ...],
        Merge(apply="map", keys=("name",), strategy="merge,retainKeys", patch_key="name"),
    ] = ()
    extended_resource_claim_status: PodExtendedResourceClaimStatus | None = None


class Pod(Object, kw_only=True):
    kind: str = always("Pod")
    api_version: str = always("v1")
    spec: PodSpec = always(PodSpec())
    status: PodStatus = always(PodStatus())


class PodTemplateSpec(Struct, kw_only=True):
    metadata: meta_v1.ObjectMeta = always(meta_v1.ObjectMeta())
    spec: PodSpec = always(PodSpec())


class PodTemplate(Object, kw_only=True):
    kind: str = always("PodTemplate")
    api_version: str = always("v1")
    template: PodTemplateSpec = always(PodTemplateSpec())


class ReplicationControllerSpec(Struct, kw_only=True):
    replicas: Int32 | None = None
    min_ready_seconds: Int32 = 0
    selector: Annotated[Map[str], ATOMIC] = EMPTY
    template: PodTemplateSpec | None = None


class ReplicationControllerCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class ReplicationControllerStatus(Struct, kw_only=True):
    replicas: Int32 = always(0)
    fully_labeled_replicas: Int32 = 0
    ready_replicas: Int32 = 0
    available_replicas: Int32 = 0
    observed_generation: Int64 = 0
    conditions: Annotated[
        tuple[ReplicationControllerCondition, ...],
        Merge(apply="map", keys=("type",), strategy="merge", patch_key="type"),
    ] = ()


class ReplicationController(Object, kw_only=True):
    kind: str = always("ReplicationController")
    api_version: str = always("v1")
    spec: ReplicationControllerSpec = always(ReplicationControllerSpec())
    status: ReplicationControllerStatus = always(ReplicationControllerStatus())


class ScopedResourceSelectorRequirement(Struct, kw_only=True):
    scope_name: str = always("")
    operator: str = always("")
    values: tuple[str, ...] = ()


class ScopeSelector(Struct, kw_only=True):
    atomic = True
    match_expressions: tuple[ScopedResourceSelectorRequirement, ...] = ()


class ResourceQuotaSpec(Struct, kw_only=True):
    hard: Map[Quantity] = EMPTY
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector | None = None


class ResourceQuotaStatus(Struct, kw_only=True):
    hard: Map[Quantity] = EMPTY
    used: Map[Quantity] = EMPTY


class ResourceQuota(Object, kw_only=True):
    kind: str = always("ResourceQuota")
    api_version: str = always("v1")
    spec: ResourceQuotaSpec = always(ResourceQuotaSpec())
    status: ResourceQuotaStatus = always(ResourceQuotaStatus())


class Secret(Object, kw_only=True):
    kind: str = always("Secret")
    api_version: str = always("v1")
    immutable: bool | None = None
    data: Map[bytes] = EMPTY
    string_data: Map[str] = EMPTY
    type: str = ""


class ServicePort(Struct, kw_only=True):
    name: str = ""
    protocol: str = always("")
    app_protocol: str | None = None
    port: Int32 = always(0)
    target_port: IntOrString = always(0)
    node_port: Int32 = 0


class ClientIPConfig(Struct, kw_only=True):
    timeout_seconds: Int32 | None = None


class SessionAffinityConfig(Struct, kw_only=True):
    client_ip: ClientIPConfig | None = msgspec.field(default=None, name="clientIP")


class ServiceSpec(Struct, kw_only=True):
    ports: Annotated[
        tuple[ServicePort, ...],
        Merge(
            apply="map",
            keys=("port", "protocol"),
            strategy="merge",
            patch_key="port",
            key_defaults=(("protocol", "TCP"),),
        ),
    ] = ()
    selector: Annotated[Map[str], ATOMIC] = EMPTY
    cluster_ip: str = msgspec.field(default="", name="clusterIP")
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="clusterIPs")
    type: str = ""
    external_ips: tuple[str, ...] = msgspec.field(default=(), name="externalIPs")
    session_affinity: str = ""
    load_balancer_ip: str = msgspec.field(default="", name="loadBalancerIP")
    load_balancer_source_ranges: tuple[str, ...] = ()
    external_name: str = ""
    external_traffic_policy: str = ""
    health_check_node_port: Int32 = 0
    publish_not_ready_addresses: bool = False
    session_affinity_config: SessionAffinityConfig | None = None
    ip_families: tuple[str, ...] = ()
    ip_family_policy: str | None = None
    allocate_load_balancer_node_ports: bool | None = None
    load_balancer_class: str | None = None
    internal_traffic_policy: str | None = None
    traffic_distribution: str | None = None


class PortStatus(Struct, kw_only=True):
    port: Int32 = always(0)
    protocol: str = always("")
    error: str | None = None


class LoadBalancerIngress(Struct, kw_only=True):
    ip: str = ""
    hostname: str = ""
    ip_mode: str | None = None
    ports: tuple[PortStatus, ...] = ()


class LoadBalancerStatus(Struct, kw_only=True):
    ingress: tuple[LoadBalancerIngress, ...] = ()


class ServiceStatus(Struct, kw_only=True):
    load_balancer: LoadBalancerStatus = always(LoadBalancerStatus())
    conditions: Annotated[
        tuple[meta_v1.Condition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class Service(Object, kw_only=True):
    kind: str = always("Service")
    api_version: str = always("v1")
    spec: ServiceSpec = always(ServiceSpec())
    status: ServiceStatus = always(ServiceStatus())


class ServiceAccount(Object, kw_only=True):
    kind: str = always("ServiceAccount")
    api_version: str = always("v1")
    secrets: Annotated[
        tuple[ObjectReference, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
    image_pull_secrets: tuple[LocalObjectReference, ...] = ()
    automount_service_account_token: bool | None = None


class TopologySelectorLabelRequirement(Struct, kw_only=True):
    key: str = always("")
    values: tuple[str, ...] = always(())


class TopologySelectorTerm(Struct, kw_only=True):
    atomic = True
    match_label_expressions: tuple[TopologySelectorLabelRequirement, ...] = ()
