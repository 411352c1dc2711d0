"""The types of certificates/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

from kubeling.api.model import (
    EMPTY,
    Int32,
    Map,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class CertificateSigningRequestSpec(Struct, kw_only=True):
    request: bytes = always(b"")
    signer_name: str = always("")
    expiration_seconds: Int32 | None = None
    usages: tuple[str, ...] = ()
    username: str = ""
    uid: str = ""
    groups: tuple[str, ...] = ()
    extra: Map[tuple[str, ...]] = EMPTY


class CertificateSigningRequestCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    reason: str = ""
    message: str = ""
    last_update_time: Time | None = always(None)
    last_transition_time: Time | None = always(None)


class CertificateSigningRequestStatus(Struct, kw_only=True):
    conditions: Annotated[tuple[CertificateSigningRequestCondition, ...], Merge(apply="map", keys=("type",))] = ()
    certificate: bytes = b""


class CertificateSigningRequest(Object, kw_only=True):
    kind: str = always("CertificateSigningRequest")
    api_version: str = always("certificates.k8s.io/v1")
    spec: CertificateSigningRequestSpec = always(CertificateSigningRequestSpec())
    status: CertificateSigningRequestStatus = always(CertificateSigningRequestStatus())
