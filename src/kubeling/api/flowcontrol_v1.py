"""The types of flowcontrol/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api.model import (
    Int32,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class PriorityLevelConfigurationReference(Struct, kw_only=True):
    name: str = always("")


class FlowDistinguisherMethod(Struct, kw_only=True):
    type: str = always("")


class UserSubject(Struct, kw_only=True):
    name: str = always("")


class GroupSubject(Struct, kw_only=True):
    name: str = always("")


class ServiceAccountSubject(Struct, kw_only=True):
    namespace: str = always("")
    name: str = always("")


class Subject(Struct, kw_only=True):
    kind: str = always("")
    user: UserSubject | None = None
    group: GroupSubject | None = None
    service_account: ServiceAccountSubject | None = None


class ResourcePolicyRule(Struct, kw_only=True):
    verbs: Annotated[tuple[str, ...], Merge(apply="set")] = always(())
    api_groups: Annotated[tuple[str, ...], Merge(apply="set")] = always(())
    resources: Annotated[tuple[str, ...], Merge(apply="set")] = always(())
    cluster_scope: bool = False
    namespaces: Annotated[tuple[str, ...], Merge(apply="set")] = ()


class NonResourcePolicyRule(Struct, kw_only=True):
    verbs: Annotated[tuple[str, ...], Merge(apply="set")] = always(())
    non_resource_urls: Annotated[tuple[str, ...], Merge(apply="set")] = always((), "nonResourceURLs")


class PolicyRulesWithSubjects(Struct, kw_only=True):
    subjects: tuple[Subject, ...] = always(())
    resource_rules: tuple[ResourcePolicyRule, ...] = ()
    non_resource_rules: tuple[NonResourcePolicyRule, ...] = ()


class FlowSchemaSpec(Struct, kw_only=True):
    priority_level_configuration: PriorityLevelConfigurationReference = always(PriorityLevelConfigurationReference())
    matching_precedence: Int32 = always(0)
    distinguisher_method: FlowDistinguisherMethod | None = None
    rules: tuple[PolicyRulesWithSubjects, ...] = ()


class FlowSchemaCondition(Struct, kw_only=True):
    type: str = ""
    status: str = ""
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class FlowSchemaStatus(Struct, kw_only=True):
    conditions: Annotated[
        tuple[FlowSchemaCondition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class FlowSchema(Object, kw_only=True):
    kind: str = always("FlowSchema")
    api_version: str = always("flowcontrol.apiserver.k8s.io/v1")
    spec: FlowSchemaSpec = always(FlowSchemaSpec())
    status: FlowSchemaStatus = always(FlowSchemaStatus())


class QueuingConfiguration(Struct, kw_only=True):
    queues: Int32 = always(0)
    hand_size: Int32 = always(0)
    queue_length_limit: Int32 = always(0)


class LimitResponse(Struct, kw_only=True):
    type: str = always("")
    queuing: QueuingConfiguration | None = None


class LimitedPriorityLevelConfiguration(Struct, kw_only=True):
    nominal_concurrency_shares: Int32 | None = None
    limit_response: LimitResponse = always(LimitResponse())
    lendable_percent: Int32 | None = None
    borrowing_limit_percent: Int32 | None = None


class ExemptPriorityLevelConfiguration(Struct, kw_only=True):
    nominal_concurrency_shares: Int32 | None = None
    lendable_percent: Int32 | None = None


class PriorityLevelConfigurationSpec(Struct, kw_only=True):
    type: str = always("")
    limited: LimitedPriorityLevelConfiguration | None = None
    exempt: ExemptPriorityLevelConfiguration | None = None


class PriorityLevelConfigurationCondition(Struct, kw_only=True):
    type: str = ""
    status: str = ""
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class PriorityLevelConfigurationStatus(Struct, kw_only=True):
    conditions: Annotated[
        tuple[PriorityLevelConfigurationCondition, ...],
        Merge(apply="map", keys=("type",), strategy="merge", patch_key="type"),
    ] = ()


class PriorityLevelConfiguration(Object, kw_only=True):
    kind: str = always("PriorityLevelConfiguration")
    api_version: str = always("flowcontrol.apiserver.k8s.io/v1")
    spec: PriorityLevelConfigurationSpec = always(PriorityLevelConfigurationSpec())
    status: PriorityLevelConfigurationStatus = always(PriorityLevelConfigurationStatus())
