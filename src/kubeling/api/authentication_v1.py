"""The types of authentication/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from kubeling.api.model import (
    EMPTY,
    Int64,
    Map,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class BoundObjectReference(Struct, kw_only=True):
    kind: str = ""
    api_version: str = ""
    name: str = ""
    uid: str = ""


class TokenRequestSpec(Struct, kw_only=True):
    audiences: tuple[str, ...] = always(())
    expiration_seconds: Int64 | None = None
    bound_object_ref: BoundObjectReference | None = None


class TokenRequestStatus(Struct, kw_only=True):
    token: str = always("")
    expiration_timestamp: Time | None = always(None)


class TokenRequest(Object, kw_only=True):
    kind: str = always("TokenRequest")
    api_version: str = always("authentication.k8s.io/v1")
    spec: TokenRequestSpec = always(TokenRequestSpec())
    status: TokenRequestStatus = always(TokenRequestStatus())


class UserInfo(Struct, kw_only=True):
    username: str = ""
    uid: str = ""
    groups: tuple[str, ...] = ()
    extra: Map[tuple[str, ...]] = EMPTY


class SelfSubjectReviewStatus(Struct, kw_only=True):
    user_info: UserInfo = always(UserInfo())


class SelfSubjectReview(Object, kw_only=True):
    kind: str = always("SelfSubjectReview")
    api_version: str = always("authentication.k8s.io/v1")
    status: SelfSubjectReviewStatus = always(SelfSubjectReviewStatus())


class TokenReviewSpec(Struct, kw_only=True):
    token: str = ""
    audiences: tuple[str, ...] = ()


class TokenReviewStatus(Struct, kw_only=True):
    authenticated: bool = False
    user: UserInfo = always(UserInfo())
    audiences: tuple[str, ...] = ()
    error: str = ""


class TokenReview(Object, kw_only=True):
    kind: str = always("TokenReview")
    api_version: str = always("authentication.k8s.io/v1")
    spec: TokenReviewSpec = always(TokenReviewSpec())
    status: TokenReviewStatus = always(TokenReviewStatus())
