"""The types of authorization/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

import msgspec

from kubeling.api import (
    meta_v1,
)
from kubeling.api.model import (
    EMPTY,
    Map,
    Struct,
    always,
)
from kubeling.api.objects import Object


class FieldSelectorAttributes(Struct, kw_only=True):
    raw_selector: str = ""
    requirements: tuple[meta_v1.FieldSelectorRequirement, ...] = ()


class LabelSelectorAttributes(Struct, kw_only=True):
    raw_selector: str = ""
    requirements: tuple[meta_v1.LabelSelectorRequirement, ...] = ()


class ResourceAttributes(Struct, kw_only=True):
    namespace: str = ""
    verb: str = ""
    group: str = ""
    version: str = ""
    resource: str = ""
    subresource: str = ""
    name: str = ""
    field_selector: FieldSelectorAttributes | None = None
    label_selector: LabelSelectorAttributes | None = None


class NonResourceAttributes(Struct, kw_only=True):
    path: str = ""
    verb: str = ""


class SubjectAccessReviewSpec(Struct, kw_only=True):
    resource_attributes: ResourceAttributes | None = None
    non_resource_attributes: NonResourceAttributes | None = None
    user: str = ""
    groups: tuple[str, ...] = ()
    extra: Map[tuple[str, ...]] = EMPTY
    uid: str = ""


class SubjectAccessReviewStatus(Struct, kw_only=True):
    allowed: bool = always(False)
    denied: bool = False
    reason: str = ""
    evaluation_error: str = ""


class LocalSubjectAccessReview(Object, kw_only=True):
    kind: str = always("LocalSubjectAccessReview")
    api_version: str = always("authorization.k8s.io/v1")
    spec: SubjectAccessReviewSpec = always(SubjectAccessReviewSpec())
    status: SubjectAccessReviewStatus = always(SubjectAccessReviewStatus())


class SelfSubjectAccessReviewSpec(Struct, kw_only=True):
    resource_attributes: ResourceAttributes | None = None
    non_resource_attributes: NonResourceAttributes | None = None


class SelfSubjectAccessReview(Object, kw_only=True):
    kind: str = always("SelfSubjectAccessReview")
    api_version: str = always("authorization.k8s.io/v1")
    spec: SelfSubjectAccessReviewSpec = always(SelfSubjectAccessReviewSpec())
    status: SubjectAccessReviewStatus = always(SubjectAccessReviewStatus())


class SelfSubjectRulesReviewSpec(Struct, kw_only=True):
    namespace: str = ""


class ResourceRule(Struct, kw_only=True):
    verbs: tuple[str, ...] = always(())
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    resource_names: tuple[str, ...] = ()


class NonResourceRule(Struct, kw_only=True):
    verbs: tuple[str, ...] = always(())
    non_resource_urls: tuple[str, ...] = msgspec.field(default=(), name="nonResourceURLs")


class SubjectRulesReviewStatus(Struct, kw_only=True):
    resource_rules: tuple[ResourceRule, ...] = always(())
    non_resource_rules: tuple[NonResourceRule, ...] = always(())
    incomplete: bool = always(False)
    evaluation_error: str = ""


class SelfSubjectRulesReview(Object, kw_only=True):
    kind: str = always("SelfSubjectRulesReview")
    api_version: str = always("authorization.k8s.io/v1")
    spec: SelfSubjectRulesReviewSpec = always(SelfSubjectRulesReviewSpec())
    status: SubjectRulesReviewStatus = always(SubjectRulesReviewStatus())


class SubjectAccessReview(Object, kw_only=True):
    kind: str = always("SubjectAccessReview")
    api_version: str = always("authorization.k8s.io/v1")
    spec: SubjectAccessReviewSpec = always(SubjectAccessReviewSpec())
    status: SubjectAccessReviewStatus = always(SubjectAccessReviewStatus())
