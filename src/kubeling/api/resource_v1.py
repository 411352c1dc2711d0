"""The types of resource/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

import msgspec

from kubeling.api import (
    core_v1,
    meta_v1,
)
from kubeling.api.model import (
    EMPTY,
    Int64,
    Json,
    Map,
    Merge,
    Quantity,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class CELDeviceSelector(Struct, kw_only=True):
    expression: str = always("")


class DeviceSelector(Struct, kw_only=True):
    cel: CELDeviceSelector | None = None


class OpaqueDeviceConfiguration(Struct, kw_only=True):
    driver: str = always("")
    parameters: Json = always(None)


class DeviceClassConfiguration(Struct, kw_only=True):
    opaque: OpaqueDeviceConfiguration | None = None


class DeviceClassSpec(Struct, kw_only=True):
    selectors: tuple[DeviceSelector, ...] = ()
    config: tuple[DeviceClassConfiguration, ...] = ()
    extended_resource_name: str | None = None


class DeviceClass(Object, kw_only=True):
    kind: str = always("DeviceClass")
    api_version: str = always("resource.k8s.io/v1")
    spec: DeviceClassSpec = always(DeviceClassSpec())


class DeviceToleration(Struct, kw_only=True):
    key: str = ""
    operator: str = always("")
    value: str = ""
    effect: str = ""
    toleration_seconds: Int64 | None = None


class CapacityRequirements(Struct, kw_only=True):
    requests: Map[Quantity] = EMPTY


class ExactDeviceRequest(Struct, kw_only=True):
    device_class_name: str = always("")
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = ""
    count: Int64 = 0
    admin_access: bool | None = None
    tolerations: tuple[DeviceToleration, ...] = ()
    capacity: CapacityRequirements | None = None


class DeviceSubRequest(Struct, kw_only=True):
    name: str = always("")
    device_class_name: str = always("")
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = ""
    count: Int64 = 0
    tolerations: tuple[DeviceToleration, ...] = ()
    capacity: CapacityRequirements | None = None


class DeviceRequest(Struct, kw_only=True):
    name: str = always("")
    exactly: ExactDeviceRequest | None = None
    first_available: tuple[DeviceSubRequest, ...] = ()


class DeviceConstraint(Struct, kw_only=True):
    requests: tuple[str, ...] = ()
    match_attribute: str | None = None
    distinct_attribute: str | None = None


class DeviceClaimConfiguration(Struct, kw_only=True):
    requests: tuple[str, ...] = ()
    opaque: OpaqueDeviceConfiguration | None = None


class DeviceClaim(Struct, kw_only=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()
    config: tuple[DeviceClaimConfiguration, ...] = ()


class ResourceClaimSpec(Struct, kw_only=True):
    devices: DeviceClaim = always(DeviceClaim())


class DeviceRequestAllocationResult(Struct, kw_only=True):
    request: str = always("")
    driver: str = always("")
    pool: str = always("")
    device: str = always("")
    admin_access: bool | None = None
    tolerations: tuple[DeviceToleration, ...] = ()
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    share_id: str | None = msgspec.field(default=None, name="shareID")
    consumed_capacity: Map[Quantity] = EMPTY


class DeviceAllocationConfiguration(Struct, kw_only=True):
    source: str = always("")
    requests: tuple[str, ...] = ()
    opaque: OpaqueDeviceConfiguration | None = None


class DeviceAllocationResult(Struct, kw_only=True):
    results: tuple[DeviceRequestAllocationResult, ...] = ()
    config: tuple[DeviceAllocationConfiguration, ...] = ()


class AllocationResult(Struct, kw_only=True):
    devices: DeviceAllocationResult = always(DeviceAllocationResult())
    node_selector: core_v1.NodeSelector | None = None
    allocation_timestamp: Time | None = None


class ResourceClaimConsumerReference(Struct, kw_only=True):
    api_group: str = ""
    resource: str = always("")
    name: str = always("")
    uid: str = always("")


class NetworkDeviceData(Struct, kw_only=True):
    interface_name: str = ""
    ips: tuple[str, ...] = ()
    hardware_address: str = ""


class AllocatedDeviceStatus(Struct, kw_only=True):
    driver: str = always("")
    pool: str = always("")
    device: str = always("")
    share_id: str | None = msgspec.field(default=None, name="shareID")
    conditions: Annotated[tuple[meta_v1.Condition, ...], Merge(apply="map", keys=("type",))] = always(())
    data: Json = None
    network_data: NetworkDeviceData | None = None


class ResourceClaimStatus(Struct, kw_only=True):
    allocation: AllocationResult | None = None
    reserved_for: Annotated[
        tuple[ResourceClaimConsumerReference, ...], Merge(apply="map", keys=("uid",), strategy="merge", patch_key="uid")
    ] = ()
    devices: Annotated[
        tuple[AllocatedDeviceStatus, ...], Merge(apply="map", keys=("driver", "device", "pool", "shareID"))
    ] = ()


class ResourceClaim(Object, kw_only=True):
    kind: str = always("ResourceClaim")
    api_version: str = always("resource.k8s.io/v1")
    spec: ResourceClaimSpec = always(ResourceClaimSpec())
    status: ResourceClaimStatus = always(ResourceClaimStatus())


class ResourceClaimTemplateSpec(Struct, kw_only=True):
    metadata: meta_v1.ObjectMeta = always(meta_v1.ObjectMeta())
    spec: ResourceClaimSpec = always(ResourceClaimSpec())


class ResourceClaimTemplate(Object, kw_only=True):
    kind: str = always("ResourceClaimTemplate")
    api_version: str = always("resource.k8s.io/v1")
    spec: ResourceClaimTemplateSpec = always(ResourceClaimTemplateSpec())


class ResourcePool(Struct, kw_only=True):
    name: str = always("")
    generation: Int64 = always(0)
    resource_slice_count: Int64 = always(0)


class DeviceAttribute(Struct, kw_only=True):
    int_: Int64 | None = msgspec.field(default=None, name="int")
    bool_: bool | None = msgspec.field(default=None, name="bool")
    string: str | None = None
    version: str | None = None


class CapacityRequestPolicyRange(Struct, kw_only=True):
    min: Quantity | None = None
    max: Quantity | None = None
    step: Quantity | None = None


class CapacityRequestPolicy(Struct, kw_only=True):
    default: Quantity | None = None
    valid_values: tuple[Quantity, ...] = ()
    valid_range: CapacityRequestPolicyRange | None = None


class DeviceCapacity(Struct, kw_only=True):
    value: Quantity = always("0")
    request_policy: CapacityRequestPolicy | None = None


class Counter(Struct, kw_only=True):
    value: Quantity = always("0")


class DeviceCounterConsumption(Struct, kw_only=True):
    counter_set: str = always("")
    counters: Map[Counter] = EMPTY


class DeviceTaint(Struct, kw_only=True):
    key: str = always("")
    value: str = ""
    effect: str = always("")
    time_added: Time | None = None


class Device(Struct, kw_only=True):
    name: str = always("")
    attributes: Map[DeviceAttribute] = EMPTY
    capacity: Map[DeviceCapacity] = EMPTY
    consumes_counters: tuple[DeviceCounterConsumption, ...] = ()
    node_name: str | None = None
    node_selector: core_v1.NodeSelector | None = None
    all_nodes: bool | None = None
    taints: tuple[DeviceTaint, ...] = ()
    binds_to_node: bool | None = None
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    allow_multiple_allocations: bool | None = None


class CounterSet(Struct, kw_only=True):
    name: str = always("")
    counters: Map[Counter] = EMPTY


class ResourceSliceSpec(Struct, kw_only=True):
    driver: str = always("")
    pool: ResourcePool = always(ResourcePool())
    node_name: str | None = None
    node_selector: core_v1.NodeSelector | None = None
    all_nodes: bool | None = None
    devices: tuple[Device, ...] = ()
    per_device_node_selection: bool | None = None
    shared_counters: tuple[CounterSet, ...] = ()


class ResourceSlice(Object, kw_only=True):
    kind: str = always("ResourceSlice")
    api_version: str = always("resource.k8s.io/v1")
    spec: ResourceSliceSpec = always(ResourceSliceSpec())
