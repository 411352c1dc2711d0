"""Bearer tokens: the administrator's, and the signed ones of service accounts."""

import hmac
from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from kubeling.api.core_v1 import Node, Pod, Secret, ServiceAccount
from kubeling.api.field_errors import quoted
from kubeling.api.model import Map, replace
from kubeling.api.objects import Object
from kubeling.apiserver.access.users import account_user
from kubeling.client.request import ADMIN, User

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer
    from kubeling.base.signing import SigningKey

ISSUER = "https://kubernetes.default.svc"
"""Also the audience of the API server."""

_LEEWAY = 60
"""Seconds by which a token outlives its expiry, and the deletion time of what it is bound to."""
_HOLDERS: dict[str, type[Object]] = {"serviceaccount": ServiceAccount, "secret": Secret, "pod": Pod, "node": Node}


class BadToken(Exception):
    """With the reason, if the token is a genuine one."""


class Identity(NamedTuple):
    user: User
    audiences: tuple[str, ...]


class Tokens:
    def __init__(self, api: "ApiServer") -> None:
        self._api = api
        self.admin_token = ""
        self.kept_key: Callable[[], SigningKey] | None = None
        """Where the key comes from, if it is to outlive the process."""
        self._read = lru_cache(1024)(self._verified)

    @cached_property
    def key(self) -> "SigningKey":
        from kubeling.base.signing import process_key

        return (self.kept_key or process_key)()

    def issue(
        self, account: ServiceAccount, audiences: tuple[str, ...], now: datetime, seconds: int, bound: dict[str, Any]
    ) -> str:
        """`bound` holds the claims that tie it to a pod, a Secret or a node."""
        meta, issued = account.metadata, int(now.timestamp())
        subject = {"namespace": meta.namespace, "serviceaccount": {"name": meta.name, "uid": meta.uid}}
        return self.key.sign(
            {
                "aud": audiences,
                "exp": issued + seconds,
                "iat": issued,
                "iss": ISSUER,
                "jti": self._api.env.streams["tokens"].uid(),
                "kubernetes.io": subject | bound,
                "nbf": issued,
                "sub": account_user(meta.name, meta.namespace).name,
            }
        )

    def identify(self, token: str, audiences: tuple[str, ...] = (ISSUER,)) -> Identity:
        """Raises BadToken."""
        is_admins = self.admin_token and hmac.compare_digest(token.encode(errors="replace"), self.admin_token.encode())
        if is_admins and ISSUER in audiences:
            return Identity(ADMIN, (ISSUER,))
        claims, user = self._read(token)
        if not (shared := tuple(each for each in claims["aud"] if each in audiences)):
            has, wants = (" ".join(map(quoted, listed)) for listed in (claims["aud"], audiences))
            raise BadToken(f"token audiences [{has}] is invalid for the target audiences [{wants}]")
        now = self._api.clock.time()
        if now > claims["exp"] + _LEEWAY:
            raise BadToken("service account token has expired")
        self._require_holders(claims["kubernetes.io"], now)
        return Identity(user, shared)

    def _verified(self, token: str) -> tuple[dict[str, Any], User]:
        if token.count(".") != 2 or (claims := self.key.claims(token)) is None:
            raise BadToken
        own = claims["kubernetes.io"]
        extra = {f"{word}-{key}": value for word in ("pod", "node") for key, value in own.get(word, {}).items()}
        extra["credential-id"] = f"JTI={claims['jti']}"
        user = account_user(own["serviceaccount"]["name"], own["namespace"], own["serviceaccount"]["uid"])
        named = Map({f"authentication.kubernetes.io/{key}": (value,) for key, value in extra.items()})
        return claims, replace(user, extra=named)

    def _require_holders(self, own: dict[str, Any], now: float) -> None:
        for word, cls in _HOLDERS.items():
            # The node in a pod's token is only for information.
            if word not in own or (cls is Node and "pod" in own):
                continue
            holder = self._api.stored(cls).get(own[word]["name"], "" if cls is Node else own["namespace"])
            deleted = holder.metadata.deletion_timestamp if holder else None
            if (
                not holder
                or holder.metadata.uid != own[word]["uid"]
                or (deleted and deleted.timestamp() < now - _LEEWAY)
            ):
                raise BadToken("service account token has been invalidated")
