"""The types of networking/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

import msgspec

from kubeling.api import (
    core_v1,
    meta_v1,
)
from kubeling.api.model import (
    Int32,
    IntOrString,
    Merge,
    Struct,
    always,
)
from kubeling.api.objects import Object


class ParentReference(Struct, kw_only=True):
    group: str = ""
    resource: str = ""
    namespace: str = ""
    name: str = ""


class IPAddressSpec(Struct, kw_only=True):
    parent_ref: ParentReference | None = None


class IPAddress(Object, kw_only=True):
    kind: str = always("IPAddress")
    api_version: str = always("networking.k8s.io/v1")
    spec: IPAddressSpec = always(IPAddressSpec())


class ServiceBackendPort(Struct, kw_only=True):
    atomic = True
    name: str = ""
    number: Int32 = 0


class IngressServiceBackend(Struct, kw_only=True):
    name: str = always("")
    port: ServiceBackendPort = always(ServiceBackendPort())


class IngressBackend(Struct, kw_only=True):
    service: IngressServiceBackend | None = None
    resource: core_v1.TypedLocalObjectReference | None = None


class IngressTLS(Struct, kw_only=True):
    hosts: tuple[str, ...] = ()
    secret_name: str = ""


class HTTPIngressPath(Struct, kw_only=True):
    path: str = ""
    path_type: str | None = None
    backend: IngressBackend = always(IngressBackend())


class HTTPIngressRuleValue(Struct, kw_only=True):
    paths: tuple[HTTPIngressPath, ...] = always(())


class IngressRule(Struct, kw_only=True):
    host: str = ""
    http: HTTPIngressRuleValue | None = None


class IngressSpec(Struct, kw_only=True):
    ingress_class_name: str | None = None
    default_backend: IngressBackend | None = None
    tls: tuple[IngressTLS, ...] = ()
    rules: tuple[IngressRule, ...] = ()


class IngressPortStatus(Struct, kw_only=True):
    port: Int32 = always(0)
    protocol: str = always("")
    error: str | None = None


class IngressLoadBalancerIngress(Struct, kw_only=True):
    ip: str = ""
    hostname: str = ""
    ports: tuple[IngressPortStatus, ...] = ()


class IngressLoadBalancerStatus(Struct, kw_only=True):
    ingress: tuple[IngressLoadBalancerIngress, ...] = ()


class IngressStatus(Struct, kw_only=True):
    load_balancer: IngressLoadBalancerStatus = always(IngressLoadBalancerStatus())


class Ingress(Object, kw_only=True):
    kind: str = always("Ingress")
    api_version: str = always("networking.k8s.io/v1")
    spec: IngressSpec = always(IngressSpec())
    status: IngressStatus = always(IngressStatus())


class IngressClassParametersReference(Struct, kw_only=True):
    api_group: str | None = None
    kind: str = always("")
    name: str = always("")
    scope: str | None = None
    namespace: str | None = None


class IngressClassSpec(Struct, kw_only=True):
    controller: str = ""
    parameters: IngressClassParametersReference | None = None


class IngressClass(Object, kw_only=True):
    kind: str = always("IngressClass")
    api_version: str = always("networking.k8s.io/v1")
    spec: IngressClassSpec = always(IngressClassSpec())


class NetworkPolicyPort(Struct, kw_only=True):
    protocol: str | None = None
    port: IntOrString | None = None
    end_port: Int32 | None = None


class IPBlock(Struct, kw_only=True):
    cidr: str = always("")
    except_: tuple[str, ...] = msgspec.field(default=(), name="except")


class NetworkPolicyPeer(Struct, kw_only=True):
    pod_selector: meta_v1.LabelSelector | None = None
    namespace_selector: meta_v1.LabelSelector | None = None
    ip_block: IPBlock | None = None


class NetworkPolicyIngressRule(Struct, kw_only=True):
    ports: tuple[NetworkPolicyPort, ...] = ()
    from_: tuple[NetworkPolicyPeer, ...] = msgspec.field(default=(), name="from")


class NetworkPolicyEgressRule(Struct, kw_only=True):
    ports: tuple[NetworkPolicyPort, ...] = ()
    to: tuple[NetworkPolicyPeer, ...] = ()


class NetworkPolicySpec(Struct, kw_only=True):
    pod_selector: meta_v1.LabelSelector = always(meta_v1.LabelSelector())
    ingress: tuple[NetworkPolicyIngressRule, ...] = ()
    egress: tuple[NetworkPolicyEgressRule, ...] = ()
    policy_types: tuple[str, ...] = ()


class NetworkPolicy(Object, kw_only=True):
    kind: str = always("NetworkPolicy")
    api_version: str = always("networking.k8s.io/v1")
    spec: NetworkPolicySpec = always(NetworkPolicySpec())


class ServiceCIDRSpec(Struct, kw_only=True):
    cidrs: tuple[str, ...] = ()


class ServiceCIDRStatus(Struct, kw_only=True):
    conditions: Annotated[
        tuple[meta_v1.Condition, ...], Merge(apply="map", keys=("type",), strategy="merge", patch_key="type")
    ] = ()


class ServiceCIDR(Object, kw_only=True):
    kind: str = always("ServiceCIDR")
    api_version: str = always("networking.k8s.io/v1")
    spec: ServiceCIDRSpec = always(ServiceCIDRSpec())
    status: ServiceCIDRStatus = always(ServiceCIDRStatus())
