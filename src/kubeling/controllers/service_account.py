"""Every namespace has a service account called `default`."""

from kubeling.api.core_v1 import Namespace, ServiceAccount
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.triggers import its_namespace, watches


@controller(
    Namespace,
    watches(ServiceAccount, its_namespace, when=0),
    name="serviceaccount",
)
async def service_account(namespace: Namespace, ctx: Context) -> None:
    name = namespace.metadata.name
    if namespace.status.phase == "Active" and not ctx.get(ServiceAccount, "default", name):
        await ctx.create(ServiceAccount(metadata=ObjectMeta(name="default", namespace=name)))
