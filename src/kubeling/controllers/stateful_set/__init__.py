"""StatefulSets: pods with lasting names and claims, made, updated and removed in order."""

from collections.abc import Awaitable, Iterator

from kubeling.api.apps_v1 import ControllerRevision, StatefulSet, StatefulSetStatus
from kubeling.api.core_v1 import PersistentVolumeClaim, Pod
from kubeling.api.errors import ApiError
from kubeling.api.model import replace
from kubeling.api.objects import Key, with_metadata
from kubeling.controllers.history import REVISION_LABEL, latest_revision, template_of, trim_history
from kubeling.controllers.pod_control import is_available, pod_from
from kubeling.controllers.stateful_set import identity
from kubeling.controllers.stateful_set.plan import is_held_back, plan_pods, revisions_of
from kubeling.rules.pods import is_ready
from kubeling.runtime.changes import Changed
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller
from kubeling.runtime.indexes import Index
from kubeling.runtime.informer import Informers
from kubeling.runtime.triggers import owns, watches

_BY_CLAIM_PREFIX: Index[StatefulSet] = Index(
    lambda owner: [
        (owner.metadata.namespace, f"{each.metadata.name}-{owner.metadata.name}")
        for each in owner.spec.volume_claim_templates
    ],
    when=0,
)


def _sets_claiming(claim: PersistentVolumeClaim, informers: Informers) -> Iterator[Key]:
    yield from (
        informers[StatefulSet]
        .indexed(_BY_CLAIM_PREFIX)
        .get((claim.metadata.namespace, claim.metadata.name.rpartition("-")[0]), ())
    )


@controller(
    StatefulSet,
    owns(
        Pod,
        adopt=True,
        claims=lambda owner, pod: identity.ordinal_of(owner, pod) is not None,
        when=Changed.POD_PHASE | Changed.POD_READINESS | Changed.DELETION,
    ),
    owns(ControllerRevision, adopt=True),
    watches(PersistentVolumeClaim, _sets_claiming, when=Changed.OWNERS),
    name="statefulset",
)
async def stateful_set(owner: StatefulSet, ctx: Context) -> None:
    if owner.metadata.deletion_timestamp or not (
        update := await latest_revision(owner, "controller.kubernetes.io/hash", ctx)
    ):
        return
    history = ctx.owned(ControllerRevision)
    current = next((each for each in history if each.metadata.name == owner.status.current_revision), update)
    pods = {ordinal: pod for pod in ctx.owned(Pod) if (ordinal := identity.ordinal_of(owner, pod)) is not None}
    available = {
        ordinal
        for ordinal, pod in pods.items()
        if not pod.metadata.deletion_timestamp and is_available(pod, owner.spec.min_ready_seconds, ctx)
    }
    plan = plan_pods(owner, pods, available, update.metadata.name)

    async def create(ordinal: int) -> None:
        revision = current if is_held_back(owner, ordinal, pods, current.metadata.name) else update
        pod = identity.with_identity(pod_from(template_of(revision), owner, ctx), owner, ordinal, revision)
        if await _provide_claims(owner, ordinal, None, ctx):
            await _announced("create", f"Pod {pod.metadata.name}", ctx.create(pod), owner, ctx)

    async def delete(ordinal: int) -> None:
        await _announced("delete", f"Pod {pods[ordinal].metadata.name}", ctx.delete(pods[ordinal]), owner, ctx)

    try:
        for ordinal, pod in pods.items():
            await _provide_claims(owner, ordinal, pod, ctx)
            if not (labels := identity.identity_labels(owner, ordinal)).items() <= pod.metadata.labels.items():
                await ctx.update(pod, with_metadata(pod, labels=pod.metadata.labels | labels))
        await ctx.for_each(plan.create, create)
        await ctx.for_each(plan.delete, delete)
    finally:
        await ctx.set_status(owner, _status(owner, list(pods.values()), len(available), current, update, ctx))
    used = {
        current.metadata.name,
        update.metadata.name,
        *(pod.metadata.labels.get(REVISION_LABEL) for pod in pods.values()),
    }
    await trim_history(owner, [each for each in history if each.metadata.name not in used], ctx)


async def _provide_claims(owner: StatefulSet, ordinal: int, pod: Pod | None, ctx: Context) -> bool:
    """Whether a new pod could use them: not while one is on its way out with an earlier pod."""
    for wanted in identity.claims_of(owner, ordinal).values():
        name = wanted.metadata.name
        if claim := ctx.get(PersistentVolumeClaim, name):
            if not pod and (
                claim.metadata.deletion_timestamp or any(each.kind == "Pod" for each in claim.metadata.owner_references)
            ):
                return False
            await ctx.update(
                claim, with_metadata(claim, owner_references=identity.claim_owners(claim, owner, ordinal, pod))
            )
        elif pod is None or (pod.status.phase == "Pending" and not pod.metadata.deletion_timestamp):
            claim = with_metadata(wanted, owner_references=identity.claim_owners(wanted, owner, ordinal, None))
            await _announced(
                "create", f"Claim {name} Pod {owner.metadata.name}-{ordinal}", ctx.create(claim), owner, ctx
            )
    return True


async def _announced(verb: str, what: str, write: Awaitable[object], owner: StatefulSet, ctx: Context) -> None:
    done = f"{verb} {what} in StatefulSet {owner.metadata.name}"
    try:
        await write
    except ApiError as error:
        ctx.event(owner, f"Failed{verb.title()}", f"{done} failed error: {error}", warning=True)
        raise
    ctx.event(owner, f"Successful{verb.title()}", f"{done} {'success' if what.startswith('Claim') else 'successful'}")


def _status(
    owner: StatefulSet,
    pods: list[Pod],
    available: int,
    current: ControllerRevision,
    update: ControllerRevision,
    ctx: Context,
) -> StatefulSetStatus:
    running = revisions_of(pods)
    updated = running.count(update.metadata.name)
    if owner.spec.update_strategy.type != "OnDelete" and len(pods) == updated == available == owner.spec.replicas:
        current = update
    return replace(
        owner.status,
        observed_generation=owner.metadata.generation,
        replicas=len(pods),
        ready_replicas=sum(map(is_ready, pods)),
        available_replicas=sum(is_available(pod, owner.spec.min_ready_seconds, ctx) for pod in pods),
        current_replicas=running.count(current.metadata.name),
        updated_replicas=updated,
        current_revision=current.metadata.name,
        update_revision=update.metadata.name,
        collision_count=owner.status.collision_count or 0,
    )
