"""Delete and deletecollection: preconditions, grace periods, finalizers and propagation."""

import contextlib
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from kubeling.api import errors, field_errors
from kubeling.api.meta_v1 import DeleteOptions, ObjectMeta, Status, StatusDetails
from kubeling.api.model import replace
from kubeling.api.objects import T
from kubeling.apiserver import reads
from kubeling.apiserver.kind import Write
from kubeling.apiserver.served import Served
from kubeling.client.request import Reply, Request

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

_FINALIZER_OF = {"Orphan": "orphan", "Foreground": "foregroundDeletion"}
_LONGEST_GRACE = 100 * 365 * 86400  # keeps the deletion time within what a datetime can hold


async def delete(api: "ApiServer", served: Served[T], request: Request) -> Reply:
    options, kind = request.delete, served.kind
    _check_options(options)
    old = await served.get(request.name, request.namespace)
    write = Write("DELETE", request, old, old, api.clock.now())
    check_preconditions(served, old.metadata, options)
    if not request.is_admitted:
        await api.admission.mutate(write)
        await api.admission.validate(write)

    write.new = replace(old, metadata=_marked(served, old, options, write.now))
    if kind.on_deleting and not old.metadata.deletion_timestamp:
        write.new = kind.on_deleting(write)
    last, goes = old, may_go(served, write.new)
    # Watchers of a gracefully deleted kind see it marked before it goes, however short the grace.
    if (kind.grace or not goes) and write.new != old:
        last = write.new if request.dry_run else await served.commit(old, write.new)
    if not goes:
        return Reply(last, 202 if options.orphan_dependents is False else 200)
    await remove(api, served, request, last)
    details = StatusDetails(
        name=request.name, group=served.resource.group, kind=served.resource.plural, uid=old.metadata.uid
    )
    return Reply(last if kind.returns_deleted else Status(status="Success", details=details))


async def delete_collection(api: "ApiServer", served: Served[Any], request: Request) -> Reply:
    _check_options(request.delete)
    reply = await reads.list_objects(api, served, request)
    for obj in reply.value.items:
        one = replace(request, verb="delete", namespace=obj.metadata.namespace, name=obj.metadata.name)
        with contextlib.suppress(errors.NotFound):
            await api.perform(served, one)
        await api.clock.pace()
    return reply


def may_go(served: Served[T], obj: T) -> bool:
    """Whether nothing holds an object whose deletion has begun."""
    held = served.kind.held
    return not (obj.metadata.finalizers or obj.metadata.deletion_grace_period_seconds or (held and held(obj)))


async def remove(api: "ApiServer", served: Served[T], request: Request, obj: T) -> None:
    if not request.dry_run:
        await served.remove(obj)
        if served.kind.after_delete:
            await served.kind.after_delete(api, obj)


def _check_options(options: DeleteOptions) -> None:
    policy, problems = options.propagation_policy, []
    if policy is not None and options.orphan_dependents is not None:
        problems.append(
            field_errors.invalid(
                "propagationPolicy", policy, "orphanDependents and deletionPropagation cannot be both set"
            )
        )
    if policy not in (None, "Background", *_FINALIZER_OF):
        problems.append(
            field_errors.not_supported("propagationPolicy", policy, ["Foreground", "Background", "Orphan", "nil"])
        )
    if problems:
        raise errors.invalid("DeleteOptions", "meta.k8s.io", "", problems)


def check_preconditions(served: Served[Any], meta: ObjectMeta, options: DeleteOptions) -> None:
    if not (wanted := options.preconditions):
        return
    for what, expected, actual, hint in (
        ("UID", wanted.uid, meta.uid, "deleted and then recreated"),
        ("ResourceVersion", wanted.resource_version, meta.resource_version, "modified"),
    ):
        if expected is not None and expected != actual:
            why = (
                f"the {what} in the precondition ({expected}) does not match the {what} in record ({actual}). "
                f"The object might have been {hint}"
            )
            subject = f"{served.resource.kind}.{served.resource.group}".rstrip(".")
            details = StatusDetails(name=meta.name, group=served.resource.group, kind=served.resource.kind)
            raise errors.Conflict(f'Operation cannot be fulfilled on {subject} "{meta.name}": {why}', details)


def _marked(served: Served[T], obj: T, options: DeleteOptions, now: datetime) -> ObjectMeta:
    """The metadata of an object whose deletion has begun, or has been asked for again."""
    meta, asked = obj.metadata, options.grace_period_seconds
    asked = 1 if asked is not None and asked < 0 else asked
    running = meta.deletion_grace_period_seconds or 0
    if meta.deletion_timestamp is None:
        grace = served.kind.grace(obj, asked) if served.kind.grace else 0
        when = now + timedelta(seconds=min(grace, _LONGEST_GRACE))
    elif (running and (asked is None or asked >= running)) or (served.kind.held and served.kind.held(obj)):
        return meta
    elif running and asked is not None:
        when = meta.deletion_timestamp - timedelta(seconds=min(running, _LONGEST_GRACE) - min(asked, _LONGEST_GRACE))
        grace, when = (min(asked, 1), now) if when < now else (asked, when)
    else:
        grace, when = 0, meta.deletion_timestamp
    return replace(
        meta,
        deletion_timestamp=when,
        deletion_grace_period_seconds=grace,
        finalizers=_finalizers(served, meta.finalizers, options),
        generation=meta.generation + (meta.generation > 0 and meta.deletion_timestamp is None),
    )


def _finalizers(served: Served[Any], present: tuple[str, ...], options: DeleteOptions) -> tuple[str, ...]:
    """With the one finalizer, if any, that tells the garbage collector how to treat the dependents."""
    policy = options.propagation_policy
    if options.orphan_dependents is not None:
        policy = "Orphan" if options.orphan_dependents else "Background"
    if policy is None:
        if not served.kind.orphans_by_default or any(name in present for name in _FINALIZER_OF.values()):
            return present
        policy = "Orphan"
    wanted = _FINALIZER_OF.get(policy)
    kept = tuple(name for name in present if name == wanted or name not in _FINALIZER_OF.values())
    return (*kept, wanted) if wanted and wanted not in kept else kept
