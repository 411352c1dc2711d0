"""Defaults of the resource.k8s.io group."""

from kubeling.api import resource_v1 as resource
from kubeling.rules.defaults.engine import adjusts, defaults, gated, updated

defaults(
    resource.ExactDeviceRequest,
    resource.DeviceSubRequest,
    allocation_mode="ExactCount",
    count=lambda request: int(request.allocation_mode == "ExactCount"),
)
defaults(resource.DeviceToleration, operator="Equal")
gated(resource.ExactDeviceRequest, "capacity")
gated(resource.DeviceSubRequest, "capacity")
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


@adjusts(resource.Device)
def _without_request_policies(device: resource.Device) -> resource.Device:
    """They are gated too, but the walk does not enter maps."""
    return updated(
        device,
        capacity=device.capacity | {name: updated(each, request_policy=None) for name, each in device.capacity.items()},
    )
