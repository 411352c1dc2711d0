"""A write as a webhook or a policy is shown it: as JSON, in the version that it asked for."""

from typing import TYPE_CHECKING, Any, NamedTuple

from kubeling.api.authentication_v1 import UserInfo
from kubeling.api.codec import to_json
from kubeling.api.objects import Object
from kubeling.api.resource import Resource
from kubeling.apiserver.kind import Write

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

Json = dict[str, Any]


class View(NamedTuple):
    write: Write[Any]
    form: Resource[Any]
    object: Json | None
    old_object: Json | None
    request: Json
    """An AdmissionRequest without its objects and its uid."""


async def view_of(api: "ApiServer", write: Write[Any], form: Resource[Any]) -> View:
    new, old = [to_json(obj and await converted(api, obj, write.request.resource, form)) for obj in objects_of(write)]
    if new and write.operation == "CONNECT":
        del new["metadata"]
    return View(write, form, new, old, _request(write, form, new or old or {}))


async def converted(api: "ApiServer", obj: Object, source: Resource[Any], target: Resource[Any]) -> Object:
    """By way of the stored form. What a subresource takes in its place, such as a Scale, has only one version."""
    if source.id == target.id or obj.kind != source.kind:
        return obj
    inward, outward = api.registry[source.id].kind.storage, api.registry[target.id].kind.storage
    stored: Object = await inward.write(obj) if inward else obj
    return (await outward.read([stored]))[0] if outward else stored


def objects_of(write: Write[Any]) -> tuple[Object | None, Object | None]:
    """The new and the old."""
    return None if write.operation == "DELETE" else write.new, write.old


def name_of(write: Write[Any]) -> str:
    return write.request.name or write.new.metadata.name


def namespace_of(write: Write[Any]) -> str:
    """A namespace counts as lying within itself."""
    return name_of(write) if write.request.resource.name == "namespaces" else write.request.namespace


def _request(write: Write[Any], form: Resource[Any], shown: Json) -> Json:
    request, user = write.request, write.request.user
    fields = {
        "kind": _kind(shown["apiVersion"], shown["kind"]),
        "resource": _resource(form),
        "subResource": request.subresource,
        "requestKind": _kind(write.new.api_version, write.new.kind),
        "requestResource": _resource(request.resource),
        "requestSubResource": request.subresource,
        "name": name_of(write),
        "namespace": namespace_of(write),
        "operation": write.operation,
        "userInfo": to_json(UserInfo(username=user.name, uid=user.uid, groups=user.groups, extra=user.extra)),
        "dryRun": request.dry_run,
        "options": _options(write),
    }
    return {key: value for key, value in fields.items() if value != ""}


def _kind(api_version: str, kind: str) -> Json:
    group, _, version = api_version.rpartition("/")
    return {"group": group, "version": version, "kind": kind}


def _resource(resource: Resource[Any]) -> Json:
    return {"group": resource.group, "version": resource.version, "resource": resource.plural}


def _options(write: Write[Any]) -> Json | None:
    request = write.request
    if write.operation == "CONNECT":
        return None
    options: Json = to_json(request.delete) if write.operation == "DELETE" else {}
    given = {
        "kind": f"{write.operation.title()}Options",
        "apiVersion": "meta.k8s.io/v1",
        "dryRun": request.dry_run and ["All"],
        "fieldManager": write.operation != "DELETE" and not request.manager_is_implied and request.manager,
        "fieldValidation": request.field_validation,
    }
    return options | {key: value for key, value in given.items() if value}
