"""Which pods a running Job should make or give up now."""

import itertools
from collections.abc import Iterator
from datetime import datetime

from kubeling.api.batch_v1 import Job
from kubeling.api.core_v1 import Pod
from kubeling.api.objects import with_metadata
from kubeling.base.backoff import Backoff
from kubeling.controllers.deletion_order import pod_value
from kubeling.controllers.job import indexes
from kubeling.controllers.job.tally import TRACKING, Tally, has_failed, replaces_only_failed
from kubeling.controllers.pod_control import BURST, pod_from
from kubeling.runtime.changes import Changed
from kubeling.runtime.context import Context
from kubeling.runtime.indexes import BY_CONTROLLER, Index

_AFTER_FAILURE = Backoff(10, 600)
_TROUBLED_BY_JOB: Index[Pod] = Index(
    lambda pod: BY_CONTROLLER.values(pod) if pod.status.phase == "Failed" or pod.metadata.deletion_timestamp else (),
    Changed.OWNERS | Changed.POD_PHASE | Changed.DELETION,
)


def _wanted(job: Job, tally: Tally, active: list[Pod]) -> int:
    parallelism = job.spec.parallelism or 0
    if job.spec.suspend:
        return 0
    if job.spec.completions is None:  # a work queue: once one pod has succeeded, the others are left to finish
        return len(active) if tally.succeeded else parallelism
    return max(min(job.spec.completions - tally.succeeded, parallelism), 0)


def _has_strays(job: Job, active: list[Pod]) -> bool:
    """Pods that have no index, or share one."""
    return len({indexes.index_of(pod, job) for pod in active} - {None}) < len(active)


def surplus(job: Job, tally: Tally, active: list[Pod], now: datetime) -> list[Pod]:
    wanted = _wanted(job, tally, active)
    if len(active) <= wanted and not (tally.is_indexed and _has_strays(job, active)):
        return []
    ranked, strays = sorted(active, key=pod_value(now)), []
    if tally.is_indexed:
        best = {indexes.index_of(pod, job): pod.metadata.uid for pod in ranked}
        keep = {uid for index, uid in best.items() if index is not None}
        strays, ranked = ([pod for pod in ranked if (pod.metadata.uid in keep) == kept] for kept in (False, True))
    return strays + ranked[: max(len(ranked) - wanted, 0)]


def missing(job: Job, tally: Tally, active: list[Pod], terminating: list[Pod], ctx: Context) -> list[Pod]:
    holding = active + terminating * replaces_only_failed(job)
    count = min(_wanted(job, tally, active) - len(holding), BURST)
    per_index = job.spec.backoff_limit_per_index is not None
    if count <= 0 or (not per_index and _is_backing_off(job, tally, ctx)):
        return []
    model = pod_from(job.spec.template, job, ctx)
    model = with_metadata(model, finalizers=(*model.metadata.finalizers, TRACKING))
    if not tally.is_indexed:
        return [model] * count
    model, taken = (
        indexes.with_index_variable(model),
        tally.done | tally.given_up | {indexes.index_of(pod, job) for pod in holding},
    )
    if per_index:
        taken |= set(_indexes_backing_off(job, tally, ctx))
    free = itertools.filterfalse(taken.__contains__, range(job.spec.completions or 0))
    return [
        indexes.for_index(model, job, index, tally.failures_of.get(index, 0) if per_index else None)
        for index in itertools.islice(free, count)
    ]


def _ended_at(pod: Pod) -> float:
    meta = pod.metadata
    ends = [each.state.terminated.finished_at for each in pod.status.container_statuses if each.state.terminated]
    if moments := [moment.timestamp() for moment in ends if moment]:
        return max(moments)
    if meta.deletion_timestamp:
        return meta.deletion_timestamp.timestamp() - (meta.deletion_grace_period_seconds or 0)
    return meta.creation_timestamp.timestamp() if meta.creation_timestamp else 0


def _is_backing_off(job: Job, tally: Tally, ctx: Context) -> bool:
    """The wait grows with the failures since the last success."""
    if not (tally.failed or job.spec.pod_failure_policy):
        return False
    ends = [_ended_at(pod) for pod in ctx.cache(Pod).lookup(_TROUBLED_BY_JOB, job.metadata.uid) if has_failed(pod, job)]
    if not ends:
        return False
    latest, last_success = max(ends), 0.0
    for pod in reversed(ctx.owned(Pod)):
        if pod.status.phase == "Succeeded" and (last_success := max(last_success, _ended_at(pod))) > latest:
            return False
    return not ctx.reached(latest + _AFTER_FAILURE.delay(sum(end >= last_success for end in ends)))


def _indexes_backing_off(job: Job, tally: Tally, ctx: Context) -> Iterator[int]:
    for pod in tally.finished:
        index = indexes.index_of(pod, job)
        if index in tally.failures_of and not ctx.reached(
            _ended_at(pod) + _AFTER_FAILURE.delay(tally.failures_of[index] or 1)
        ):
            yield index
