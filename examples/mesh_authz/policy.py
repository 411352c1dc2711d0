"""The AuthorizationPolicy resource of crd.yaml."""

from kubeling import Map, Object, Struct
from kubeling.api.meta_v1 import Condition

Fields = Map[tuple[str, ...]]
"""A map and not a Struct, so that a field which is unknown here is noticed instead of being dropped."""


class From(Struct, kw_only=True):
    source: Fields


class To(Struct, kw_only=True):
    operation: Fields


class When(Struct, kw_only=True):
    key: str
    values: tuple[str, ...] = ()
    not_values: tuple[str, ...] = ()


class Rule(Struct, kw_only=True):
    """Matches a request from any of its sources, to any of its operations, when all of its conditions hold."""

    from_: tuple[From, ...] = ()
    to: tuple[To, ...] = ()
    when: tuple[When, ...] = ()


class WorkloadSelector(Struct, kw_only=True):
    match_labels: Map[str] = Map()


class Named(Struct, kw_only=True):
    name: str = ""


class PolicySpec(Struct, kw_only=True):
    selector: WorkloadSelector = WorkloadSelector()
    target_refs: tuple[Named, ...] = ()
    """Services in the policy's namespace."""
    action: str = "ALLOW"
    provider: Named = Named()
    rules: tuple[Rule, ...] = ()


class PolicyStatus(Struct, kw_only=True):
    conditions: tuple[Condition, ...] = ()


class AuthorizationPolicy(Object, kw_only=True):
    api_version: str = "mesh.example.com/v1"
    kind: str = "AuthorizationPolicy"
    spec: PolicySpec = PolicySpec()
    status: PolicyStatus = PolicyStatus()
