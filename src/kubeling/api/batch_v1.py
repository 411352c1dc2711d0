"""The types of batch/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    core_v1,
    meta_v1,
)
from kubeling.api.model import (
    Int32,
    Int64,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class PodFailurePolicyOnExitCodesRequirement(Struct, kw_only=True):
    container_name: str | None = None
    operator: str = always("")
    values: Annotated[tuple[Int32, ...], Merge(apply="set")] = always(())


class PodFailurePolicyOnPodConditionsPattern(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")


class PodFailurePolicyRule(Struct, kw_only=True):
    action: str = always("")
    on_exit_codes: PodFailurePolicyOnExitCodesRequirement | None = None
    on_pod_conditions: tuple[PodFailurePolicyOnPodConditionsPattern, ...] = ()


class PodFailurePolicy(Struct, kw_only=True):
    rules: tuple[PodFailurePolicyRule, ...] = always(())


class SuccessPolicyRule(Struct, kw_only=True):
    succeeded_indexes: str | None = None
    succeeded_count: Int32 | None = None


class SuccessPolicy(Struct, kw_only=True):
    rules: tuple[SuccessPolicyRule, ...] = always(())


class JobSpec(Struct, kw_only=True):
    parallelism: Int32 | None = None
    completions: Int32 | None = None
    active_deadline_seconds: Int64 | None = None
    pod_failure_policy: PodFailurePolicy | None = None
    success_policy: SuccessPolicy | None = None
    backoff_limit: Int32 | None = None
    backoff_limit_per_index: Int32 | None = None
    max_failed_indexes: Int32 | None = None
    selector: meta_v1.LabelSelector | None = None
    manual_selector: bool | None = None
    template: core_v1.PodTemplateSpec = always(core_v1.PodTemplateSpec())
    ttl_seconds_after_finished: Int32 | None = None
    completion_mode: str | None = None
    suspend: bool | None = None
    pod_replacement_policy: str | None = None
    managed_by: str | None = None


class JobTemplateSpec(Struct, kw_only=True):
    metadata: meta_v1.ObjectMeta = always(meta_v1.ObjectMeta())
    spec: JobSpec = always(JobSpec())


class CronJobSpec(Struct, kw_only=True):
    schedule: str = always("")
    time_zone: str | None = None
    starting_deadline_seconds: Int64 | None = None
    concurrency_policy: str = ""
    suspend: bool | None = None
    job_template: JobTemplateSpec = always(JobTemplateSpec())
    successful_jobs_history_limit: Int32 | None = None
    failed_jobs_history_limit: Int32 | None = None


class CronJobStatus(Struct, kw_only=True):
    active: tuple[core_v1.ObjectReference, ...] = ()
    last_schedule_time: Time | None = None
    last_successful_time: Time | None = None


class CronJob(Object, kw_only=True):
    kind: str = always("CronJob")
    api_version: str = always("batch/v1")
    spec: CronJobSpec = always(CronJobSpec())
    status: CronJobStatus = always(CronJobStatus())


class JobCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_probe_time: Time | None = always(None)
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class UncountedTerminatedPods(Struct, kw_only=True):
    succeeded: Annotated[tuple[str, ...], Merge(apply="set")] = ()
    failed: Annotated[tuple[str, ...], Merge(apply="set")] = ()


class JobStatus(Struct, kw_only=True):
    conditions: Annotated[tuple[JobCondition, ...], Merge(strategy="merge", patch_key="type")] = ()
    start_time: Time | None = None
    completion_time: Time | None = None
    active: Int32 = 0
    succeeded: Int32 = 0
    failed: Int32 = 0
    terminating: Int32 | None = None
    completed_indexes: str = ""
    failed_indexes: str | None = None
    uncounted_terminated_pods: UncountedTerminatedPods | None = None
    ready: Int32 | None = None


class Job(Object, kw_only=True):
    kind: str = always("Job")
    api_version: str = always("batch/v1")
    spec: JobSpec = always(JobSpec())
    status: JobStatus = always(JobStatus())
