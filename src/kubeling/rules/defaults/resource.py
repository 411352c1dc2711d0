"""Defaults of the resource.k8s.io group."""

from kubeling.api import resource_v1 as resource
from kubeling.rules.defaults.engine import defaults, gated

defaults(
    resource.ExactDeviceRequest,
    resource.DeviceSubRequest,
    allocation_mode="ExactCount",
    count=lambda request: int(request.allocation_mode == "ExactCount"),
)
gated(resource.ExactDeviceRequest, "tolerations", "capacity")
gated(resource.DeviceSubRequest, "tolerations", "capacity")
gated(resource.DeviceConstraint, "distinct_attribute")
gated(resource.DeviceClassSpec, "extended_resource_name")
gated(resource.AllocationResult, "allocation_timestamp")
gated(resource.AllocatedDeviceStatus, "share_id")
gated(
    resource.DeviceRequestAllocationResult,
    "binding_conditions",
    "binding_failure_conditions",
    "share_id",
    "consumed_capacity",
)
gated(resource.ResourceSliceSpec, "per_device_node_selection", "shared_counters")
gated(
    resource.Device,
    "consumes_counters",
    "node_name",
    "node_selector",
    "all_nodes",
    "taints",
    "binds_to_node",
    "binding_conditions",
    "binding_failure_conditions",
    "allow_multiple_allocations",
)
