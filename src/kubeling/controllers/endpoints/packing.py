"""Packing endpoints into EndpointSlices, with as few writes as will do."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from kubeling.api import core_v1 as core
from kubeling.api.discovery_v1 import (
    Endpoint,
    EndpointPort,
    EndpointSlice,
)
from kubeling.api.errors import ApiError
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map, replace
from kubeling.api.objects import with_metadata
from kubeling.controllers.turns import in_turns
from kubeling.runtime.context import Context

SLICE_SIZE = 100
_MANAGED_BY, _SERVICE_NAME = "endpointslice.kubernetes.io/managed-by", "kubernetes.io/service-name"

_Shape = tuple[str, tuple[EndpointPort, ...]]
"""An address type and ports: what all endpoints of one slice have in common."""
Wanted = dict[_Shape, dict[object, Endpoint]]
_Content = tuple[EndpointSlice | None, _Shape, tuple[Endpoint, ...]]
"""What a slice is to hold. None stands for a new one."""


def _identity(endpoint: Endpoint) -> object:
    return endpoint.addresses, endpoint.target_ref


async def by_shape(members: Iterable[tuple[tuple[EndpointPort, ...], Endpoint]], ctx: Context) -> Wanted:
    wanted: Wanted = {}
    for ports, endpoint in members:
        family = "IPv6" if ":" in endpoint.addresses[0] else "IPv4"
        wanted.setdefault((family, ports), {})[_identity(endpoint)] = endpoint
        await ctx.pace()
    return wanted


@lru_cache(1024)
def spelled(ports: tuple[tuple[core.ServicePort | core.EndpointPort, int], ...]) -> tuple[EndpointPort, ...]:
    return tuple(
        EndpointPort(name=port.name, protocol=port.protocol, port=number, app_protocol=port.app_protocol)
        for port, number in ports
    )


async def publish(wanted: Wanted, labels: Map[str], annotations: Map[str] | None, manager: str, ctx: Context) -> None:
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
