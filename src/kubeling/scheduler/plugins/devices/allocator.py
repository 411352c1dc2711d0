"""Finding devices for a pod's claims among those that one node can reach."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from kubeling.api.core_v1 import NodeSelector, NodeSelectorRequirement, NodeSelectorTerm
from kubeling.api.objects import display, key_of
from kubeling.api.resource_v1 import (
    AllocationResult,
    Device,
    DeviceAllocationConfiguration,
    DeviceAllocationResult,
    DeviceAttribute,
    DeviceClass,
    DeviceRequest,
    DeviceRequestAllocationResult,
    DeviceSubRequest,
    ExactDeviceRequest,
    ResourceClaim,
    ResourceSliceSpec,
)
from kubeling.scheduler.framework import Failure
from kubeling.scheduler.plugins.devices.selection import selects

DeviceId = tuple[str, str, str]
"""Driver, pool and name."""

_Slices = tuple[ResourceSliceSpec, ...]

_MOST_PER_CLAIM = 32
_MOST_STEPS = 100_000
"""Stands in for upstream's timeout, so that the outcome does not depend on the machine."""


class Offered(NamedTuple):
    id: DeviceId
    device: Device
    slice: ResourceSliceSpec


class Option(NamedTuple):
    """One way to meet a request: the request itself, or one of its `firstAvailable`."""

    name: str
    asks: ExactDeviceRequest | DeviceSubRequest

    @property
    def is_admin(self) -> bool:
        return isinstance(self.asks, ExactDeviceRequest) and bool(self.asks.admin_access)

    def is_among(self, names: Collection[str]) -> bool:
        """No names at all means every request."""
        return not names or self.name in names or self.name.partition("/")[0] in names


class Pick(NamedTuple):
    claim: ResourceClaim
    option: Option
    offered: Offered


def options_of(request: DeviceRequest) -> list[Option]:
    if request.exactly:
        return [Option(request.name, request.exactly)]
    return [Option(f"{request.name}/{each.name}", each) for each in request.first_available]


class Allocator:
    def __init__(
        self, claims: Sequence[ResourceClaim], classes: dict[str, DeviceClass], in_use: Callable[[DeviceId], bool]
    ) -> None:
        self._claims, self._classes, self._in_use = claims, classes, in_use
        self._requests = [(claim, options_of(request)) for claim in claims for request in claim.spec.devices.requests]
        self._steps = 0
        self._found: dict[_Slices, list[Pick] | None] = {}

    def pick(self, slices: _Slices) -> list[Pick] | None:
        """The first assignment that meets every request and constraint. Raises Failure."""
        if slices not in self._found:
            self._steps = 0
            self._found[slices] = next(self._meet(0, [], *_published(slices)), None)
        return self._found[slices]

    def results(self, slices: _Slices, node: str) -> list[tuple[ResourceClaim, AllocationResult]]:
        picks = self.pick(slices) or []
        return [
            (claim, self._result(claim, [each for each in picks if each.claim is claim], node))
            for claim in self._claims
        ]

    def _meet(self, index: int, picks: list[Pick], devices: list[Offered], partial: str) -> Iterator[list[Pick]]:
        if index == len(self._requests):
            yield picks
            return
        claim, options = self._requests[index]
        for option in options:
            suitable = [Pick(claim, option, each) for each in devices if self._suits(claim, option, each)]
            if option.asks.allocation_mode == "All":
                ways = self._take_all(suitable, picks, partial)
            else:
                ways = self._choose(option.asks.count, list(filter(self._is_free, suitable)), picks)
            for more in ways:
                if sum(each.claim is claim for each in more) > _MOST_PER_CLAIM:
                    break
                yield from self._meet(index + 1, more, devices, partial)

    def _is_free(self, pick: Pick) -> bool:
        return pick.option.is_admin or not self._in_use(pick.offered.id)

    def _take_all(self, suitable: list[Pick], picks: list[Pick], partial: str) -> Iterator[list[Pick]]:
        for pick in suitable:
            about = f"claim {display(key_of(pick.claim))}, request {pick.option.name.rpartition('/')[2]}"
            if partial:
                raise Failure(f"{about}: asks for all devices, but resource pool {partial} is currently being updated")
            if not self._is_free(pick) or not _unshared(pick, picks):
                return
            if not _meets_constraints(pick, picks):
                device = "/".join(pick.offered.id)
                raise Failure(f"{about}: cannot add device {device} because a claim constraint would not be satisfied")
            picks = [*picks, pick]
        if suitable:
            yield picks

    def _choose(self, count: int, free: list[Pick], picks: list[Pick]) -> Iterator[list[Pick]]:
        if not count:
            yield picks
            return
        for index in range(len(free) - count + 1):
            self._steps += 1
            if self._steps > _MOST_STEPS:
                return
            if _meets_constraints(free[index], picks) and _unshared(free[index], picks):
                yield from self._choose(count - 1, free[index + 1 :], [*picks, free[index]])

    def _suits(self, claim: ResourceClaim, option: Option, offered: Offered) -> bool:
        of_class, driver = self._classes[option.asks.device_class_name], offered.slice.driver
        return selects(of_class.spec.selectors, driver, offered.device, f"class {of_class.metadata.name}") and selects(
            option.asks.selectors, driver, offered.device, f"claim {display(key_of(claim))}"
        )

    def _result(self, claim: ResourceClaim, picks: list[Pick], node: str) -> AllocationResult:
        results = tuple(
            DeviceRequestAllocationResult(
                request=option.name, driver=driver, pool=pool, device=device, admin_access=option.is_admin or None
            )
            for _, option, ((driver, pool, device), _, _) in picks
        )
        options = list(dict.fromkeys(pick.option for pick in picks))
        config = [
            DeviceAllocationConfiguration(source="FromClass", requests=(option.name,), opaque=each.opaque)
            for option in options
            for each in self._classes[option.asks.device_class_name].spec.config
        ]
        config += [
            DeviceAllocationConfiguration(source="FromClaim", requests=each.requests, opaque=each.opaque)
            for each in claim.spec.devices.config
            if not each.requests or any(option.is_among(each.requests) for option in options)
        ]
        devices = DeviceAllocationResult(results=results, config=tuple(config))
        return AllocationResult(devices=devices, node_selector=_reach([pick.offered.slice for pick in picks], node))


def _published(slices: _Slices) -> tuple[list[Offered], str]:
    """The devices of each pool's latest generation, and some pool of which slices are missing."""
    pools: dict[tuple[str, str], list[ResourceSliceSpec]] = {}
    for each in slices:
        pools.setdefault((each.driver, each.pool.name), []).append(each)
    devices, partial = [], ""
    for (driver, pool), members in pools.items():
        generation = max(each.pool.generation for each in members)
        latest = [each for each in members if each.pool.generation == generation]
        if len(latest) != latest[0].pool.resource_slice_count:
            partial = f"{driver}/{pool}"
        devices += [Offered((driver, pool, device.name), device, each) for each in latest for device in each.devices]
    return devices, partial


def _unshared(pick: Pick, picks: list[Pick]) -> bool:
    """Admin access takes nothing from other claims."""
    same = (other for other in picks if other.offered.id == pick.offered.id)
    return all(other.claim is not pick.claim and (pick.option.is_admin or other.option.is_admin) for other in same)


def _meets_constraints(pick: Pick, picks: list[Pick]) -> bool:
    return all(_compatible(pick, other) for other in (pick, *picks))


def _compatible(pick: Pick, other: Pick) -> bool:
    """Whether the two have, and agree on, each attribute that their claim's constraints name."""
    for constraint in pick.claim.spec.devices.constraints if pick.claim is other.claim else ():
        if constraint.match_attribute and all(each.option.is_among(constraint.requests) for each in (pick, other)):
            value = _attribute(pick.offered, constraint.match_attribute)
            if value is None or value != _attribute(other.offered, constraint.match_attribute):
                return False
    return True


def _attribute(offered: Offered, name: str) -> DeviceAttribute | None:
    attributes = offered.device.attributes
    return attributes.get(name) or attributes.get(name.removeprefix(f"{offered.slice.driver}/"))


def _reach(slices: list[ResourceSliceSpec], node: str) -> NodeSelector | None:
    """The nodes from which all the devices can be used. None means any."""
    if any(each.node_name for each in slices):
        term = NodeSelectorTerm(
            match_fields=(NodeSelectorRequirement(key="metadata.name", operator="In", values=(node,)),)
        )
    elif terms := [term for each in slices if each.node_selector for term in each.node_selector.node_selector_terms]:
        term = NodeSelectorTerm(
            match_expressions=tuple(dict.fromkeys(each for term in terms for each in term.match_expressions)),
            match_fields=tuple(dict.fromkeys(each for term in terms for each in term.match_fields)),
        )
    else:
        return None
    return NodeSelector(node_selector_terms=(term,))
