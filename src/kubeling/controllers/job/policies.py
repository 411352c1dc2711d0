"""A Job's pod failure policy and success policy. Pure."""

from collections.abc import Set
from typing import NamedTuple

from kubeling.api.batch_v1 import Job, PodFailurePolicyRule
from kubeling.api.core_v1 import Pod
from kubeling.api.objects import display, key_of
from kubeling.controllers.job.indexes import index_set


class Ruling(NamedTuple):
    action: str
    """Count, Ignore, FailIndex or FailJob."""
    why: str = ""


def ruling_on(pod: Pod, job: Job) -> Ruling:
    """For a pod that has failed. The first rule that matches decides."""
    for number, rule in enumerate(job.spec.pod_failure_policy.rules if job.spec.pod_failure_policy else ()):
        if finding := _finding(pod, rule):
            return Ruling(rule.action, f"{finding} matching {rule.action} rule at index {number}")
    return Ruling("Count")


def _finding(pod: Pod, rule: PodFailurePolicyRule) -> str:
    name = display(key_of(pod))
    if codes := rule.on_exit_codes:
        for status in (*pod.status.container_statuses, *pod.status.init_container_statuses):
            code = status.state.terminated.exit_code if status.state.terminated else 0
            if (
                code
                and codes.container_name in (None, status.name)
                and (code in codes.values) == (codes.operator == "In")
            ):
                return f"Container {status.name} for pod {name} failed with exit code {code}"
    wanted = [(pattern.type, pattern.status) for pattern in rule.on_pod_conditions]
    return next(
        (
            f"Pod {name} has condition {each.type}"
            for each in pod.status.conditions
            if (each.type, each.status) in wanted
        ),
        "",
    )


def met_success_rule(job: Job, succeeded: Set[int]) -> int | None:
    for number, rule in enumerate(job.spec.success_policy.rules if job.spec.success_policy and succeeded else ()):
        named = succeeded if rule.succeeded_indexes is None else index_set(rule.succeeded_indexes, job)
        if named and len(named & succeeded) >= (rule.succeeded_count or len(named)):
            return number
    return None
