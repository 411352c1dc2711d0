"""Adopting the orphans that an owner's selector picks, and releasing what it no longer picks."""

import contextlib
from collections.abc import Collection
from typing import Any

from kubeling.api.errors import NotFound
from kubeling.api.meta_v1 import OwnerReference
from kubeling.api.objects import Key, Object, controller_reference, key_of, with_metadata
from kubeling.api.selectors import selector
from kubeling.runtime.cache import matching
from kubeling.runtime.context import Context
from kubeling.runtime.indexes import BY_CONTROLLER, ORPHANS_BY_LABEL
from kubeling.runtime.triggers import Owns


async def settle_ownership(owner: Any, owned: Owns, doubtful: Collection[Key] | None, ctx: Context) -> bool:
    """Whether the cache was right already. Of the children it checks the doubtful ones, or with None all."""
    if owner.metadata.deletion_timestamp:
        return True
    wanted, cache = selector(owner.spec.selector), ctx.cache(owned.kind)
    if doubtful is None:
        children = ctx.owned(owned.kind)
    else:
        family = cache.indexed(BY_CONTROLLER).get(owner.metadata.uid, ())
        children = [cache.objects[key] for key in doubtful if key in family]
    kept = matching(children, wanted)
    orphans = cache.select(owner.metadata.namespace, wanted, ORPHANS_BY_LABEL)
    orphans = [orphan for orphan in orphans if not orphan.metadata.deletion_timestamp]
    if claims := owned.claims:
        kept, orphans = ([obj for obj in group if claims(owner, obj)] for group in (kept, orphans))
    if len(kept) == len(children) and not orphans:
        return True
    staying = set(map(key_of, kept))
    for stray in (child for child in children if key_of(child) not in staying):
        await _refer(stray, owner, (), ctx)
    if orphans:
        # The cache may not know yet that the owner is going, and then its new children would go with it.
        live = await ctx.client.find(
            await ctx.client.resource_for(owner), owner.metadata.name, owner.metadata.namespace
        )
        if live is None or live.metadata.uid != owner.metadata.uid or live.metadata.deletion_timestamp:
            return False
        for orphan in orphans:
            await _refer(orphan, owner, (controller_reference(owner),), ctx)
    return False


async def _refer(obj: Object, owner: Object, references: tuple[OwnerReference, ...], ctx: Context) -> None:
    others = tuple(other for other in obj.metadata.owner_references if other.uid != owner.metadata.uid)
    with contextlib.suppress(NotFound):
        await ctx.update(obj, with_metadata(obj, owner_references=others + references))
