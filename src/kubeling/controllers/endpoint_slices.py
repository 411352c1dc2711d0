"""EndpointSlices: for a Service's pods, and as mirrors of Endpoints that were written by hand."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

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
from kubeling.api.objects import Key, with_metadata
from kubeling.controllers.backends import (
    BACKEND_CHANGES,
    backends,
    has_backends,
    hostname_in,
    inherited_labels,
    services_of,
    target_ref,
)
from kubeling.controllers.turns import in_turns
from kubeling.rules.nodes import ZONE_LABEL
from kubeling.rules.pods import is_ready
from kubeling.runtime.changes import Changed
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.indexes import PODS_BY_NODE
from kubeling.runtime.informer import Informers
from kubeling.runtime.triggers import its_name, owns, watches

SLICE_SIZE = 100
_MANAGED_BY, _SERVICE_NAME = "endpointslice.kubernetes.io/managed-by", "kubernetes.io/service-name"

_SKIP_MIRROR = "endpointslice.kubernetes.io/skip-mirror"
_NOT_MIRRORED = ("kubectl.kubernetes.io/last-applied-configuration", "endpoints.kubernetes.io/last-change-trigger-time")

_Shape = tuple[str, tuple[EndpointPort, ...]]
"""An address type and ports: what all endpoints of one slice have in common."""
_Wanted = dict[_Shape, dict[object, Endpoint]]
_Content = tuple[EndpointSlice | None, _Shape, tuple[Endpoint, ...]]
"""What a slice is to hold. None stands for a new one."""


def _identity(endpoint: Endpoint) -> object:
    return endpoint.addresses, endpoint.target_ref


async def _by_shape(members: Iterable[tuple[tuple[EndpointPort, ...], Endpoint]], ctx: Context) -> _Wanted:
    wanted: _Wanted = {}
    for ports, endpoint in members:
        family = "IPv6" if ":" in endpoint.addresses[0] else "IPv4"
        wanted.setdefault((family, ports), {})[_identity(endpoint)] = endpoint
        await ctx.pace()
    return wanted


def _services_on(node: core.Node, informers: Informers) -> Iterable[Key]:
    pods = informers[core.Pod].lookup(PODS_BY_NODE, node.metadata.name)
    return [key for pod in pods for key in services_of(pod, informers)]


@controller(
    core.Service,
    owns(EndpointSlice),
    BACKEND_CHANGES,
    watches(core.Node, _services_on, when=Changed.LABELS),
    name="endpointslice",
    component="endpoint-slice-controller",
)
async def endpoint_slices(service: core.Service, ctx: Context) -> None:
    if service.metadata.deletion_timestamp:
        return
    wanted: _Wanted = {}
    if has_backends(service):
        nodes, everyone = ctx.cache(core.Node), service.spec.publish_not_ready_addresses
        members = (
            (_spelled(ports), _endpoint(service, pod, node))
            for pod, ports in backends(service, ctx)
            if (node := nodes.get(pod.spec.node_name)) or everyone
        )
        # An empty slice says that the Service has been seen to.
        wanted = await _by_shape(members, ctx) or {("IPv4", ()): {}}
    await _publish(wanted, inherited_labels(service), None, "endpointslice-controller.k8s.io", ctx)


@lru_cache(1024)
def _spelled(ports: tuple[tuple[core.ServicePort | core.EndpointPort, int], ...]) -> tuple[EndpointPort, ...]:
    return tuple(
        EndpointPort(name=port.name, protocol=port.protocol, port=number, app_protocol=port.app_protocol)
        for port, number in ports
    )


def _endpoint(service: core.Service, pod: core.Pod, node: core.Node | None) -> Endpoint:
    serving, terminating = is_ready(pod), pod.metadata.deletion_timestamp is not None
    ready = service.spec.publish_not_ready_addresses or (serving and not terminating)
    zone, hints = node.metadata.labels.get(ZONE_LABEL) if node else None, None
    if ready and (preference := service.spec.traffic_distribution):
        for_nodes = (ForNode(name=pod.spec.node_name),) * (preference == "PreferSameNode")
        hints = EndpointHints(for_zones=(ForZone(name=zone),) if zone else (), for_nodes=for_nodes)
    return Endpoint(
        addresses=(pod.status.pod_ip,),
        conditions=EndpointConditions(ready=ready, serving=serving, terminating=terminating),
        hostname=hostname_in(service, pod) or None,
        target_ref=target_ref(pod),
        node_name=pod.spec.node_name or None,
        zone=zone,
        hints=hints,
    )


@controller(core.Endpoints, owns(EndpointSlice), watches(core.Service, its_name), name="endpointslice-mirroring")
async def endpoint_slice_mirroring(endpoints: core.Endpoints, ctx: Context) -> None:
    service, labels = ctx.get(core.Service, endpoints.metadata.name), endpoints.metadata.labels
    is_wanted = service and not service.spec.selector and labels.get(_SKIP_MIRROR) != "true"
    wanted = await _by_shape((each for subset in endpoints.subsets if is_wanted for each in _mirrored(subset)), ctx)
    annotations = endpoints.metadata.annotations.without(*_NOT_MIRRORED)
    await _publish(wanted, labels, annotations, "endpointslicemirroring-controller.k8s.io", ctx)


def _mirrored(subset: core.EndpointSubset) -> Iterator[tuple[tuple[EndpointPort, ...], Endpoint]]:
    ports = _spelled(tuple((port, port.port) for port in subset.ports))
    for ready, addresses in ((False, subset.not_ready_addresses), (True, subset.addresses)):
        for each in addresses:
            endpoint = Endpoint(
                addresses=(each.ip,),
                conditions=EndpointConditions(ready=ready),
                hostname=each.hostname or None,
                target_ref=each.target_ref,
                node_name=each.node_name,
            )
            yield ports, endpoint


async def _publish(wanted: _Wanted, labels: Map[str], annotations: Map[str] | None, manager: str, ctx: Context) -> None:
    """An endpoint stays in the slice that it is in, so that one change rewrites one slice. None keeps annotations."""
    labels = labels | {_MANAGED_BY: manager, _SERVICE_NAME: ctx.key[1]}
    present = [
        each
        for each in ctx.owned(EndpointSlice)
        if each.metadata.labels.get(_MANAGED_BY) == manager and not each.metadata.deletion_timestamp
    ]
    contents = [each for shape in wanted for each in await _packed(shape, wanted[shape], present, ctx)]
    staying = {old.metadata.name for old, _, _ in contents if old}
    spare = [each for each in present if each.metadata.name not in staying]
    try:
        for old, (address_type, ports), members in contents:
            if old is None and spare and spare[-1].address_type == address_type:
                old = spare.pop()
            base = old or ctx.child(
                EndpointSlice(metadata=ObjectMeta(generate_name=f"{ctx.key[1]}-"), address_type=address_type)
            )
            notes = base.metadata.annotations if annotations is None else annotations
            new = replace(with_metadata(base, labels=labels, annotations=notes), ports=ports, endpoints=members)
            await (ctx.update(old, new) if old else ctx.create(new))
            await ctx.pace()
    except ApiError as error:
        if not error.has_cause("NamespaceTerminating"):
            raise
    await ctx.for_each(spare, ctx.delete)


async def _packed(
    shape: _Shape, endpoints: dict[object, Endpoint], present: list[EndpointSlice], ctx: Context
) -> list[_Content]:
    homeless, alike = dict(endpoints), [old for old in present if (old.address_type, old.ports) == shape]
    kept = ([homeless.pop(each) for each in map(_identity, old.endpoints) if each in homeless] for old in alike)
    homes = zip(alike, await in_turns(kept, ctx.pace), strict=True)
    rest = iter(homeless.values())
    filled = [(old, (*members, *islice(rest, max(SLICE_SIZE - len(members), 0)))) for old, members in homes]
    contents: list[_Content] = [(old, shape, members) for old, members in filled if members]
    while members := tuple(islice(rest, SLICE_SIZE)):
        contents.append((None, shape, members))
    return contents or [(None, shape, ())]
