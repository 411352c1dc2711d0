"""The types of admissionregistration/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api import (
    meta_v1,
)
from kubeling.api.model import (
    Int32,
    Int64,
    Merge,
    Struct,
    always,
)
from kubeling.api.objects import Object


class ServiceReference(Struct, kw_only=True):
    namespace: str = always("")
    name: str = always("")
    path: str | None = None
    port: Int32 | None = None


class WebhookClientConfig(Struct, kw_only=True):
    url: str | None = None
    service: ServiceReference | None = None
    ca_bundle: bytes = b""


class RuleWithOperations(Struct, kw_only=True):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str | None = None


class MatchCondition(Struct, kw_only=True):
    name: str = always("")
    expression: str = always("")


class MutatingWebhook(Struct, kw_only=True):
    name: str = always("")
    client_config: WebhookClientConfig = always(WebhookClientConfig())
    rules: tuple[RuleWithOperations, ...] = ()
    failure_policy: str | None = None
    match_policy: str | None = None
    namespace_selector: meta_v1.LabelSelector | None = None
    object_selector: meta_v1.LabelSelector | None = None
    side_effects: str | None = None
    timeout_seconds: Int32 | None = None
    admission_review_versions: tuple[str, ...] = always(())
    reinvocation_policy: str | None = None
    match_conditions: Annotated[
        tuple[MatchCondition, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()


class MutatingWebhookConfiguration(Object, kw_only=True):
    kind: str = always("MutatingWebhookConfiguration")
    api_version: str = always("admissionregistration.k8s.io/v1")
    webhooks: Annotated[
        tuple[MutatingWebhook, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()


class ParamKind(Struct, kw_only=True):
    atomic = True
    api_version: str = ""
    kind: str = ""


class NamedRuleWithOperations(Struct, kw_only=True):
    atomic = True
    resource_names: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str | None = None


class MatchResources(Struct, kw_only=True):
    atomic = True
    namespace_selector: meta_v1.LabelSelector | None = None
    object_selector: meta_v1.LabelSelector | None = None
    resource_rules: tuple[NamedRuleWithOperations, ...] = ()
    exclude_resource_rules: tuple[NamedRuleWithOperations, ...] = ()
    match_policy: str | None = None


class Validation(Struct, kw_only=True):
    expression: str = always("")
    message: str = ""
    reason: str | None = None
    message_expression: str = ""


class AuditAnnotation(Struct, kw_only=True):
    key: str = always("")
    value_expression: str = always("")


class Variable(Struct, kw_only=True):
    atomic = True
    name: str = always("")
    expression: str = always("")


class ValidatingAdmissionPolicySpec(Struct, kw_only=True):
    param_kind: ParamKind | None = None
    match_constraints: MatchResources | None = None
    validations: tuple[Validation, ...] = ()
    failure_policy: str | None = None
    audit_annotations: tuple[AuditAnnotation, ...] = ()
    match_conditions: Annotated[
        tuple[MatchCondition, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
    variables: Annotated[
        tuple[Variable, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()


class ExpressionWarning(Struct, kw_only=True):
    field_ref: str = always("")
    warning: str = always("")


class TypeChecking(Struct, kw_only=True):
    expression_warnings: tuple[ExpressionWarning, ...] = ()


class ValidatingAdmissionPolicyStatus(Struct, kw_only=True):
    observed_generation: Int64 = 0
    type_checking: TypeChecking | None = None
    conditions: Annotated[tuple[meta_v1.Condition, ...], Merge(apply="map", keys=("type",))] = ()


class ValidatingAdmissionPolicy(Object, kw_only=True):
    kind: str = always("ValidatingAdmissionPolicy")
    api_version: str = always("admissionregistration.k8s.io/v1")
    spec: ValidatingAdmissionPolicySpec = always(ValidatingAdmissionPolicySpec())
    status: ValidatingAdmissionPolicyStatus = always(ValidatingAdmissionPolicyStatus())


class ParamRef(Struct, kw_only=True):
    atomic = True
    name: str = ""
    namespace: str = ""
    selector: meta_v1.LabelSelector | None = None
    parameter_not_found_action: str | None = None


class ValidatingAdmissionPolicyBindingSpec(Struct, kw_only=True):
    policy_name: str = ""
    param_ref: ParamRef | None = None
    match_resources: MatchResources | None = None
    validation_actions: Annotated[tuple[str, ...], Merge(apply="set")] = ()


class ValidatingAdmissionPolicyBinding(Object, kw_only=True):
    kind: str = always("ValidatingAdmissionPolicyBinding")
    api_version: str = always("admissionregistration.k8s.io/v1")
    spec: ValidatingAdmissionPolicyBindingSpec = always(ValidatingAdmissionPolicyBindingSpec())


class ValidatingWebhook(Struct, kw_only=True):
    name: str = always("")
    client_config: WebhookClientConfig = always(WebhookClientConfig())
    rules: tuple[RuleWithOperations, ...] = ()
    failure_policy: str | None = None
    match_policy: str | None = None
    namespace_selector: meta_v1.LabelSelector | None = None
    object_selector: meta_v1.LabelSelector | None = None
    side_effects: str | None = None
    timeout_seconds: Int32 | None = None
    admission_review_versions: tuple[str, ...] = always(())
    match_conditions: Annotated[
        tuple[MatchCondition, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()


class ValidatingWebhookConfiguration(Object, kw_only=True):
    kind: str = always("ValidatingWebhookConfiguration")
    api_version: str = always("admissionregistration.k8s.io/v1")
    webhooks: Annotated[
        tuple[ValidatingWebhook, ...], Merge(apply="map", keys=("name",), strategy="merge", patch_key="name")
    ] = ()
