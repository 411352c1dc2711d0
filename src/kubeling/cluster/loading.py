"""Applying manifests to a cluster, in an order that works whatever order they came in."""

from collections.abc import Iterable
from typing import Any

from kubeling.agent.storage import make_way
from kubeling.api import catalog
from kubeling.api.codec import DecodeError, from_json
from kubeling.api.core_v1 import Namespace, ResourceQuota
from kubeling.api.errors import ApiError, BadRequest
from kubeling.api.field_errors import quoted
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.storage_v1 import StorageClass
from kubeling.base.environment import log
from kubeling.cluster.assembly import Assembly
from kubeling.cluster.errors import InputError
from kubeling.cluster.manifests import Manifest

_FIRST = (
    ("Namespace", "CustomResourceDefinition"),
    ("PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "LimitRange", "ResourceQuota", "ServiceAccount"),
)
_SERVER_SET = ("managedFields", "resourceVersion", "uid", "creationTimestamp", "generation")


def in_working_order(manifests: Iterable[Manifest]) -> list[Manifest]:
    """What admission looks up comes before what it is looked up for."""
    return sorted(manifests, key=lambda manifest: [manifest.kind not in kinds for kinds in _FIRST])


async def apply_manifest(assembly: Assembly, manifest: Manifest) -> Any:
    """By server-side apply. Raises ApiError."""
    metadata = {key: value for key, value in manifest.metadata.items() if key not in _SERVER_SET}
    document = manifest.document | {"metadata": metadata}
    unknown: list[str] = []
    try:
        obj = from_json(document, catalog.type_of(manifest.document["apiVersion"], manifest.kind), unknown)
    except DecodeError as error:
        raise BadRequest(f"{manifest.kind} {quoted(str(metadata.get('name', '')))}: {error}") from None
    if unknown:
        raise BadRequest(
            f"{manifest.kind} {quoted(obj.metadata.name)}: unknown field {', '.join(map(quoted, unknown))}"
        )
    if isinstance(obj, StorageClass):
        await make_way(assembly.client, obj)
    if manifest.kind == "Pod":
        await assembly.ready_for_pods(obj.metadata.namespace or "default")
    applied = await (assembly.client.apply(document) if obj.metadata.name else assembly.client.create(obj))
    if isinstance(applied, ResourceQuota):
        await assembly.quota_in_force(applied)
    return applied


async def load(assembly: Assembly, manifests: Iterable[Manifest]) -> None:
    """Applies all that it can, making missing namespaces. Raises InputError, with every refusal."""
    problems = []
    for manifest in in_working_order(manifests):
        try:
            await _ensure_namespace(assembly, manifest.metadata.get("namespace"))
            await apply_manifest(assembly, manifest)
        except ApiError as error:
            problems.append(f"{manifest.place}: {error}")
    if problems:
        raise InputError(*problems)


async def _ensure_namespace(assembly: Assembly, name: object) -> None:
    if name and isinstance(name, str) and not assembly.api.stored(Namespace).get(name):
        await assembly.client.create(Namespace(metadata=ObjectMeta(name=name)))
        log.warning("made the namespace %s, which the files use and do not define", name)
