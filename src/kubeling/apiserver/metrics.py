"""metrics.k8s.io: what nodes say their pods use, in the shape that metrics-server gives it."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from kubeling.api import errors
from kubeling.api.core_v1 import Node, Pod
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import freeze
from kubeling.api.objects import CustomObject, Object
from kubeling.api.quantity import spell
from kubeling.api.resource import Resource
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.selection import Selection
from kubeling.apiserver.served import Served
from kubeling.client.node_access import NodeAccess, Usage
from kubeling.client.request import Listing, Reply, Request

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

_Readings = AsyncIterator[tuple[Object, dict[str, Any]]]
_Measure = Callable[["ApiServer", NodeAccess, list[Any]], _Readings]


def _quantities(usages: Iterable[Usage]) -> dict[str, str]:
    cpu, memory = map(sum, zip(Usage(0, 0), *usages, strict=True))
    return {"cpu": spell(Fraction(cpu, 1000)), "memory": spell(memory, "binary")}


async def _of_pods(api: "ApiServer", nodes: NodeAccess, pods: list[Pod]) -> _Readings:
    for pod in pods:
        await api.clock.pace()
        if usage := nodes.usage(pod):
            yield pod, {"containers": [{"name": name, "usage": _quantities([each])} for name, each in usage.items()]}


async def _of_nodes(api: "ApiServer", nodes: NodeAccess, wanted: list[Node]) -> _Readings:
    used: dict[str, list[Usage]] = defaultdict(list)
    for pod in list(api.stored(Pod).values()):
        await api.clock.pace()
        used[pod.spec.node_name] += nodes.usage(pod).values()
    for node in wanted:
        await api.clock.pace()
        if nodes.reports(node.metadata.name):
            yield node, {"usage": _quantities(used[node.metadata.name])}


def _kind(subject: type[Pod | Node], measure: _Measure) -> Kind[CustomObject]:
    plural, kind = f"{subject.__name__.lower()}s", f"{subject.__name__}Metrics"
    resource = Resource("metrics.k8s.io", "v1beta1", plural, "", kind, subject is Pod, CustomObject, ("get", "list"))

    def reading(obj: Object, content: dict[str, Any], now: datetime) -> CustomObject:
        meta = obj.metadata
        return CustomObject(
            kind=kind,
            api_version=resource.api_version,
            metadata=ObjectMeta(name=meta.name, namespace=meta.namespace, labels=meta.labels, creation_timestamp=now),
            rest=freeze({"timestamp": f"{now:%Y-%m-%dT%H:%M:%SZ}", "window": "15s", **content}),
        )

    async def read(api: "ApiServer", served: Served[Any], request: Request) -> Reply:
        subjects, now, nodes = api.registry.of(subject), api.clock.now(), api.node_access()
        selection = Selection(subjects, request)
        chosen = await selection.among(selection.candidates(), api.clock)
        items = [reading(obj, content, now) async for obj, content in measure(api, nodes, chosen)] if nodes else []
        if request.verb == "list":
            return Reply(Listing(items, ""))
        if not items:
            raise errors.not_found(resource, request.name)
        return Reply(items[0])

    return Kind(resource, actions={("get", ""): read, ("list", ""): read})


KINDS = (_kind(Node, _of_nodes), _kind(Pod, _of_pods))
