"""EndpointSlices: for a Service's pods, and as mirrors of Endpoints that were written by hand."""

from collections.abc import Iterator

from kubeling.api import core_v1 as core
from kubeling.api.discovery_v1 import (
    Endpoint,
    EndpointConditions,
    EndpointHints,
    EndpointPort,
    EndpointSlice,
    ForNode,
    ForZone,
)
from kubeling.api.errors import ApiError
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map, replace
from kubeling.api.objects import with_metadata
from kubeling.controllers.backends import (
    BACKEND_CHANGES,
    Ports,
    backends,
    has_backends,
    hostname_in,
    inherited_labels,
    reference_to,
)
from kubeling.rules.nodes import ZONE_LABEL
from kubeling.rules.pods import is_ready
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.triggers import its_name, owns, watches

SLICE_SIZE = 100
_MANAGED_BY, _SERVICE_NAME = "endpointslice.kubernetes.io/managed-by", "kubernetes.io/service-name"

_Shape = tuple[str, tuple[EndpointPort, ...]]
"""An address type and ports: what all endpoints of one slice have in common."""
_Wanted = dict[_Shape, dict[object, Endpoint]]


def _identity(endpoint: Endpoint) -> object:
    return endpoint.addresses, endpoint.target_ref


def _add(wanted: _Wanted, ports: tuple[EndpointPort, ...], endpoint: Endpoint) -> None:
    wanted.setdefault(("IPv6" if ":" in endpoint.addresses[0] else "IPv4", ports), {})[_identity(endpoint)] = endpoint


@controller(
    core.Service, owns(EndpointSlice), BACKEND_CHANGES, name="endpointslice", component="endpoint-slice-controller"
)
async def endpoint_slices(service: core.Service, ctx: Context) -> None:
    wanted: _Wanted = {}
    if has_backends(service):
        spelled: dict[Ports, tuple[EndpointPort, ...]] = {}
        for pod, ports in backends(service, ctx):
            if ports not in spelled:
                spelled[ports] = tuple(
                    EndpointPort(name=port.name, protocol=port.protocol, port=number, app_protocol=port.app_protocol)
                    for port, number in ports
                )
            _add(wanted, spelled[ports], _endpoint(service, pod, ctx))
        wanted = wanted or {("IPv4", ()): {}}  # an empty slice says that the Service has been seen to
    if not service.metadata.deletion_timestamp:
        await _publish(wanted, inherited_labels(service), "endpointslice-controller.k8s.io", ctx)


def _endpoint(service: core.Service, pod: core.Pod, ctx: Context) -> Endpoint:
    serving, terminating = is_ready(pod), pod.metadata.deletion_timestamp is not None
    ready = service.spec.publish_not_ready_addresses or (serving and not terminating)
    node = ctx.get(core.Node, pod.spec.node_name)
    zone, hints = node.metadata.labels.get(ZONE_LABEL) if node else None, None
    if ready and (preference := service.spec.traffic_distribution):
        for_nodes = (ForNode(name=pod.spec.node_name),) * (preference == "PreferSameNode")
        hints = EndpointHints(for_zones=(ForZone(name=zone),) if zone else (), for_nodes=for_nodes)
    return Endpoint(
        addresses=(pod.status.pod_ip,),
        conditions=EndpointConditions(ready=ready, serving=serving, terminating=terminating),
        hostname=hostname_in(service, pod) or None,
        target_ref=reference_to(pod),
        node_name=pod.spec.node_name or None,
        zone=zone,
        hints=hints,
    )


@controller(core.Endpoints, owns(EndpointSlice), watches(core.Service, its_name), name="endpointslice-mirroring")
async def endpoint_slice_mirroring(endpoints: core.Endpoints, ctx: Context) -> None:
    service, labels, wanted = ctx.get(core.Service, endpoints.metadata.name), endpoints.metadata.labels, _Wanted()
    if service and not service.spec.selector and labels.get("endpointslice.kubernetes.io/skip-mirror") != "true":
        for subset in endpoints.subsets:
            ports = tuple(
                EndpointPort(name=port.name, protocol=port.protocol, port=port.port, app_protocol=port.app_protocol)
                for port in subset.ports
            )
            for endpoint in _mirrored(subset):
                _add(wanted, ports, endpoint)
    await _publish(wanted, labels, "endpointslicemirroring-controller.k8s.io", ctx)


def _mirrored(subset: core.EndpointSubset) -> Iterator[Endpoint]:
    for ready, addresses in ((False, subset.not_ready_addresses), (True, subset.addresses)):
        for each in addresses:
            yield Endpoint(
                addresses=(each.ip,),
                conditions=EndpointConditions(ready=ready),
                hostname=each.hostname or None,
                target_ref=each.target_ref,
                node_name=each.node_name,
            )


async def _publish(wanted: _Wanted, labels: Map[str], manager: str, ctx: Context) -> None:
    """An endpoint stays in the slice that it is in, so that one change rewrites one slice."""
    labels = labels | {_MANAGED_BY: manager, _SERVICE_NAME: ctx.key[1]}
    present = [
        each
        for each in ctx.owned(EndpointSlice)
        if each.metadata.labels.get(_MANAGED_BY) == manager and not each.metadata.deletion_timestamp
    ]
    contents = list(_packed(wanted, present))
    staying = {old.metadata.name for old, _, _ in contents if old}
    spare = [each for each in present if each.metadata.name not in staying]
    try:
        for old, (address_type, ports), members in contents:
            if old is None and spare and spare[-1].address_type == address_type:
                old = spare.pop()
            if old:
                await ctx.update(old, replace(with_metadata(old, labels=labels), ports=ports, endpoints=members))
            else:
                meta = ObjectMeta(generate_name=f"{ctx.key[1]}-", labels=labels)
                await ctx.create(
                    ctx.child(EndpointSlice(metadata=meta, address_type=address_type, ports=ports, endpoints=members))
                )
    except ApiError as error:
        if not error.has_cause("NamespaceTerminating"):
            raise
    await ctx.for_each(spare, ctx.delete)


def _packed(
    wanted: _Wanted, present: list[EndpointSlice]
) -> Iterator[tuple[EndpointSlice | None, _Shape, tuple[Endpoint, ...]]]:
    for shape, endpoints in wanted.items():
        homeless = dict(endpoints)
        kept = [
            (old, [homeless.pop(identity) for identity in map(_identity, old.endpoints) if identity in homeless])
            for old in present
            if (old.address_type, old.ports) == shape
        ]
        rest = list(homeless.values())
        for old, members in kept:
            room = max(SLICE_SIZE - len(members), 0)
            members, rest = members + rest[:room], rest[room:]
            if members:
                yield old, shape, tuple(members)
        for start in range(0, len(rest) if endpoints else 1, SLICE_SIZE):
            yield None, shape, tuple(rest[start : start + SLICE_SIZE])
