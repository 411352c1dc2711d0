"""The types of rbac/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

import msgspec

from kubeling.api import (
    meta_v1,
)
from kubeling.api.model import (
    Struct,
    always,
)
from kubeling.api.objects import Object


class PolicyRule(Struct, kw_only=True):
    verbs: tuple[str, ...] = always(())
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    resource_names: tuple[str, ...] = ()
    non_resource_urls: tuple[str, ...] = msgspec.field(default=(), name="nonResourceURLs")


class AggregationRule(Struct, kw_only=True):
    cluster_role_selectors: tuple[meta_v1.LabelSelector, ...] = ()


class ClusterRole(Object, kw_only=True):
    kind: str = always("ClusterRole")
    api_version: str = always("rbac.authorization.k8s.io/v1")
    rules: tuple[PolicyRule, ...] = always(())
    aggregation_rule: AggregationRule | None = None


class Subject(Struct, kw_only=True):
    atomic = True
    kind: str = always("")
    api_group: str = ""
    name: str = always("")
    namespace: str = ""


class RoleRef(Struct, kw_only=True):
    atomic = True
    api_group: str = always("")
    kind: str = always("")
    name: str = always("")


class ClusterRoleBinding(Object, kw_only=True):
    kind: str = always("ClusterRoleBinding")
    api_version: str = always("rbac.authorization.k8s.io/v1")
    subjects: tuple[Subject, ...] = ()
    role_ref: RoleRef = always(RoleRef())


class Role(Object, kw_only=True):
    kind: str = always("Role")
    api_version: str = always("rbac.authorization.k8s.io/v1")
    rules: tuple[PolicyRule, ...] = always(())


class RoleBinding(Object, kw_only=True):
    kind: str = always("RoleBinding")
    api_version: str = always("rbac.authorization.k8s.io/v1")
    subjects: tuple[Subject, ...] = ()
    role_ref: RoleRef = always(RoleRef())
