"""One attribute of a request and one wanted value, as a matcher of Envoy's RBAC."""

import ipaddress
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

Message = dict[str, Any]
"""A protobuf message of Envoy's, as JSON."""

PEER_PRINCIPAL = "io.istio.peer_principal"


class Listener(NamedTuple):
    """What the filters can see where they run."""

    http: bool = True
    identity_in_filter_state: bool = False
    """Behind a tunnel, the peer's certificate is not on this connection."""


class Attribute(NamedTuple):
    of_peer: bool
    """Envoy takes some matchers only as principals, and the others as permissions."""
    match: Callable[[str], Message]
    """Raises ValueError for a value that it cannot express."""
    http_only: bool = False


def attribute(key: str, listener: Listener) -> Attribute:
    if header := re.fullmatch(r"request\.headers\[([\w:-]+)\]", key, re.ASCII):
        return Attribute(True, partial(_header, header[1].lower()), http_only=True)
    if identity := _IDENTITIES.get(key):
        return Attribute(True, lambda value: _peer(identity(value), listener))
    if key not in _ATTRIBUTES:
        raise ValueError("not supported")
    return _ATTRIBUTES[key]


def _text(value: str, start: str = "") -> Message:
    if value == "*":
        return {"safeRegex": {"regex": ".+"}}
    if value.count("*") == 1 and value.startswith("*"):
        return {"suffix": value[1:]}
    if value.count("*") == 1 and value.endswith("*"):
        return {"prefix": start + value[:-1]}
    if "*" in value:
        raise ValueError(f"{value!r} may have one *, at its start or its end")
    return {"exact": start + value}


def _namespace(value: str) -> Message:
    if not re.fullmatch(r"[a-z0-9*-]+", value):
        raise ValueError(f"{value!r} is not a namespace")
    return {"safeRegex": {"regex": f"spiffe://[^/]+/ns/{value.replace('*', '[^/]*')}/.*"}}


def _peer(name: Message, listener: Listener) -> Message:
    if listener.identity_in_filter_state:
        return {"filterState": {"key": PEER_PRINCIPAL, "stringMatch": name}}
    return {"authenticated": {"principalName": name}}


def _header(name: str, value: str, **options: bool) -> Message:
    test = {"presentMatch": True} if value == "*" else {"stringMatch": _text(value) | options}
    return {"header": {"name": name, **test}}


def _block(field: str, value: str) -> Message:
    network = ipaddress.ip_network(value, strict=False)
    return {field: {"addressPrefix": str(network.network_address), "prefixLen": network.prefixlen}}


def _port(value: str) -> Message:
    if not (value.isdecimal() and 0 < int(value) < 65536):
        raise ValueError(f"{value!r} is not a port")
    return {"destinationPort": int(value)}


_IDENTITIES: dict[str, Callable[[str], Message]] = {
    "source.principal": partial(_text, start="spiffe://"),
    "source.namespace": _namespace,
}
_ATTRIBUTES = {
    "source.ip": Attribute(True, partial(_block, "directRemoteIp")),
    "remote.ip": Attribute(True, partial(_block, "remoteIp")),
    "destination.ip": Attribute(False, partial(_block, "destinationIp")),
    "destination.port": Attribute(False, _port),
    "connection.sni": Attribute(False, lambda value: {"requestedServerName": _text(value)}),
    "request.host": Attribute(False, partial(_header, ":authority", ignoreCase=True), http_only=True),
    "request.method": Attribute(False, partial(_header, ":method"), http_only=True),
    "request.path": Attribute(False, lambda value: {"urlPath": {"path": _text(value)}}, http_only=True),
}
