"""Five operators that pass an ordinary test and have a bug all the same, each beside its fixed twin.

They look after ConfigMaps labelled `role=app`, so that they need no custom resource.
"""

import contextlib

from kubeling import Context, Map, controller, owns, replace, with_metadata
from kubeling.api.core_v1 import ConfigMap, Secret
from kubeling.api.errors import AlreadyExists
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.rbac_v1 import ClusterRole

FINALIZER = "example.com/clean-up"


def is_app(obj: ConfigMap) -> bool:
    return obj.metadata.labels.get("role") == "app"


# A duplicate child after a crash


@controller(ConfigMap, only=is_app)
async def remembers_its_child(app: ConfigMap, ctx: Context) -> None:
    if "child" not in app.metadata.annotations:
        await ctx.create(ctx.child(Secret(metadata=ObjectMeta(generate_name="key-"))))
        await ctx.update(app, with_metadata(app, annotations=Map(child="made")))


@controller(ConfigMap, owns(Secret), only=is_app)
async def looks_for_its_child(app: ConfigMap, ctx: Context) -> None:
    if not ctx.owned(Secret):
        await ctx.create(ctx.child(Secret(metadata=ObjectMeta(generate_name="key-"))))


# A delete decided on a stale cache: a Secret goes if there is no app of its name


@controller(Secret)
async def trusts_its_cache(secret: Secret, ctx: Context) -> None:
    if ctx.get(ConfigMap, secret.metadata.name) is None:
        await ctx.delete(secret)


@controller(Secret)
async def asks_before_deleting(secret: Secret, ctx: Context) -> None:
    name, namespace = secret.metadata.name, secret.metadata.namespace
    if ctx.get(ConfigMap, name) is None and await ctx.client.find(ConfigMap, name, namespace) is None:
        await ctx.delete(secret)


# Clean-up of a ClusterRole, which a namespaced object cannot own


async def grant(ctx: Context) -> None:
    with contextlib.suppress(AlreadyExists):
        await ctx.create(ClusterRole(metadata=ObjectMeta(name=f"app-{ctx.key[1]}")))


async def revoke(ctx: Context) -> None:
    await ctx.delete(ClusterRole(metadata=ObjectMeta(name=f"app-{ctx.key[1]}")))


@controller(ConfigMap, only=is_app, gone=revoke)
async def waits_for_the_delete_event(app: ConfigMap, ctx: Context) -> None:
    await grant(ctx)


@controller(ConfigMap, only=is_app)
async def lets_go_too_early(app: ConfigMap, ctx: Context) -> None:
    if app.metadata.deletion_timestamp:
        await ctx.remove_finalizer(app, FINALIZER)
        await revoke(ctx)
    else:
        await ctx.add_finalizer(app, FINALIZER)
        await grant(ctx)


@controller(ConfigMap, only=is_app)
async def cleans_up_then_lets_go(app: ConfigMap, ctx: Context) -> None:
    if app.metadata.deletion_timestamp:
        await revoke(ctx)
        await ctx.remove_finalizer(app, FINALIZER)
    else:
        await ctx.add_finalizer(app, FINALIZER)
        await grant(ctx)


# A retry that is not idempotent: each app is entered once in a list of members


async def enrol(app: ConfigMap, ctx: Context, *, if_absent: bool) -> None:
    if "enrolled" not in app.metadata.annotations:
        register = await ctx.client.get(ConfigMap, "register")
        members = register.data.get("members", "").split()
        if not (if_absent and app.metadata.name in members):
            await ctx.update(
                register, replace(register, data=Map(members=" ".join(sorted([*members, app.metadata.name]))))
            )
        await ctx.update(app, with_metadata(app, annotations=Map(enrolled="yes")))


@controller(ConfigMap, only=is_app)
async def appends_on_every_try(app: ConfigMap, ctx: Context) -> None:
    await enrol(app, ctx, if_absent=False)


@controller(ConfigMap, only=is_app)
async def appends_if_absent(app: ConfigMap, ctx: Context) -> None:
    await enrol(app, ctx, if_absent=True)
