"""What Envoy would do with a request, going by filters that are parsed with its own protobuf definitions."""

import ipaddress
import json
from typing import NamedTuple

import re2
from envoy.config.listener.v3.listener_components_pb2 import Filter
from envoy.config.rbac.v3.rbac_pb2 import RBAC
from envoy.extensions.filters.http.ext_authz.v3 import ext_authz_pb2 as http_ext_authz
from envoy.extensions.filters.http.rbac.v3 import rbac_pb2 as http_rbac
from envoy.extensions.filters.network.ext_authz.v3 import ext_authz_pb2 as tcp_ext_authz
from envoy.extensions.filters.network.http_connection_manager.v3.http_connection_manager_pb2 import HttpFilter
from envoy.extensions.filters.network.rbac.v3 import rbac_pb2 as tcp_rbac
from google.protobuf.json_format import ParseDict

CONFIGS = {
    "http": {"envoy.filters.http.rbac": http_rbac.RBAC, "envoy.filters.http.ext_authz": http_ext_authz.ExtAuthz},
    "tcp": {"envoy.filters.network.rbac": tcp_rbac.RBAC, "envoy.filters.network.ext_authz": tcp_ext_authz.ExtAuthz},
}


class Request(NamedTuple):
    protocol: str = "http"
    certificate: str | None = "spiffe://cluster.local/ns/shop/sa/cart"
    filter_state: dict = {}  # noqa: RUF012
    ip: str = "10.1.0.1"
    forwarded_for: str = "203.0.113.7"
    destination: str = "10.2.0.1"
    port: int = 80
    sni: str = ""
    host: str = "web.example.com"
    method: str = "GET"
    path: str = "/"
    headers: dict = {}  # noqa: RUF012


def verdict(files, request):
    """`allow` or `deny`, after `ask PROVIDER` and `log` where those happen."""
    steps, metadata = [], set()
    for name, config in parsed(files, request.protocol):
        if name.endswith("ext_authz"):
            wanted = config.filter_enabled_metadata
            if ((wanted.filter, wanted.path[0].key) in metadata) == wanted.value.present_match:
                steps.append(f"ask {config.grpc_service.envoy_grpc.cluster_name}")
            continue
        if any_policy(config.shadow_rules, request):
            metadata.add((name, f"{config.shadow_rules_stat_prefix}shadow_effective_policy_id"))
        if config.HasField("rules"):
            outcome = config.rules.action, any_policy(config.rules, request)
            if outcome in [(RBAC.ALLOW, False), (RBAC.DENY, True)]:
                return ", ".join([*steps, "deny"])
            if outcome == (RBAC.LOG, True):
                steps.append("log")
    return ", ".join([*steps, "allow"])


def parsed(files, protocol):
    for entry in json.loads(files[f"{protocol}.json"]):
        message = ParseDict(entry, HttpFilter() if protocol == "http" else Filter())
        config = CONFIGS[protocol][message.name]()
        assert message.typed_config.Unpack(config)
        assert protocol == "http" or config.stat_prefix
        yield message.name, config


def any_policy(rbac, request):
    return any(
        some(policy.principals, request) and some(policy.permissions, request) for policy in rbac.policies.values()
    )


def each_of(matchers, request):
    assert matchers, "Envoy refuses an empty list of matchers"
    return [matches(matcher, request) for matcher in matchers]


def some(matchers, request):
    return any(each_of(matchers, request))


def matches(matcher, request):
    kind = matcher.WhichOneof(matcher.DESCRIPTOR.oneofs[0].name)
    assert request.protocol == "http" or kind not in ("header", "url_path"), "Envoy refuses these on TCP"
    return MATCHERS[kind](getattr(matcher, kind), request)


def text(matcher, value):
    if value is None:
        return False
    if (kind := matcher.WhichOneof("match_pattern")) == "safe_regex":
        return bool(re2.fullmatch(matcher.safe_regex.regex, value))
    fold = str.lower if matcher.ignore_case else str
    compare = {"exact": str.__eq__, "prefix": str.startswith, "suffix": str.endswith}[kind]
    return compare(fold(value), fold(getattr(matcher, kind)))


def header(matcher, request):
    value = {":authority": request.host, ":method": request.method, **request.headers}.get(matcher.name)
    return value is not None if matcher.present_match else text(matcher.string_match, value)


def within(block, address):
    return ipaddress.ip_address(address) in ipaddress.ip_network((block.address_prefix, block.prefix_len.value))


MATCHERS = {
    "any": lambda wanted, _: wanted,
    "and_ids": lambda group, request: all(each_of(group.ids, request)),
    "and_rules": lambda group, request: all(each_of(group.rules, request)),
    "or_ids": lambda group, request: some(group.ids, request),
    "or_rules": lambda group, request: some(group.rules, request),
    "not_id": lambda inner, request: not matches(inner, request),
    "not_rule": lambda inner, request: not matches(inner, request),
    "authenticated": lambda peer, request: text(peer.principal_name, request.certificate),
    "filter_state": lambda state, request: text(state.string_match, request.filter_state.get(state.key)),
    "direct_remote_ip": lambda block, request: within(block, request.ip),
    "remote_ip": lambda block, request: within(block, request.forwarded_for),
    "destination_ip": lambda block, request: within(block, request.destination),
    "destination_port": lambda port, request: port == request.port,
    "requested_server_name": lambda name, request: text(name, request.sni),
    "url_path": lambda path, request: text(path.path, request.path.partition("?")[0]),
    "header": header,
}
