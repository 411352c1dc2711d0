"""The objects that a new cluster starts with."""

import gzip
from datetime import datetime
from functools import cache, lru_cache
from importlib.resources import files

from kubeling.api import catalog
from kubeling.api.codec import from_json, parse_json
from kubeling.api.core_v1 import Namespace, Service, ServicePort, ServiceSpec
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map
from kubeling.api.objects import Object, with_metadata
from kubeling.apiserver.direct import DirectClient
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.streams import Stream
from kubeling.storage.store import Store

NAMESPACES = ("kube-system", "kube-public", "kube-node-lease", "default")

_KUBERNETES = Service(
    metadata=ObjectMeta(
        name="kubernetes", namespace="default", labels=Map(component="apiserver", provider="kubernetes")
    ),
    spec=ServiceSpec(cluster_ip="10.96.0.1", ports=(ServicePort(name="https", port=443, target_port=6443),)),
)


@cache
def _policy() -> list[Object]:
    """Upstream's roles, bindings and flow-control settings."""
    documents = parse_json(gzip.decompress(files("kubeling.api").joinpath("data/bootstrap.json.gz").read_bytes()))
    return [from_json(each, catalog.type_of(each["apiVersion"], each["kind"])) for each in documents]


@lru_cache(4)
def _stored_policy(now: datetime) -> list[tuple[str, Object]]:
    uids = Stream("bootstrap")
    return [
        (
            catalog.BY_TYPE[type(obj)].name,
            with_metadata(obj, uid=uids.uid(), creation_timestamp=now, resource_version=str(i)),
        )
        for i, obj in enumerate(_policy(), 1)
    ]


def seed_store(store: Store, now: datetime) -> None:
    """Gives a store that has never been written the fixed objects, which all clusters of a process share."""
    if not store.revision:
        store.seed(_stored_policy(now))


async def ensure_system_objects(api: ApiServer) -> None:
    client = DirectClient(api, "kube-apiserver")
    for obj in (*(Namespace(metadata=ObjectMeta(name=name)) for name in NAMESPACES), _KUBERNETES):
        if not api.stored(type(obj)).get(obj.metadata.name, obj.metadata.namespace):
            await client.create(obj)
