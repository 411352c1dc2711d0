"""Who is calling."""

import hmac

from kubeling.api import errors
from kubeling.api.field_errors import quoted
from kubeling.api.meta_v1 import StatusDetails
from kubeling.client.request import ADMIN, Request, User
from kubeling.server.exchange import Call

ANONYMOUS = User("system:anonymous", ("system:unauthenticated",))


class Authenticator:
    def __init__(self, admin_token: str) -> None:
        self._admin_token = admin_token.encode()

    def user(self, call: Call) -> User:
        """ANONYMOUS for a call that offers no credentials. Raises Unauthorized for wrong ones."""
        scheme, _, token = call.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            return ANONYMOUS
        if not hmac.compare_digest(token.encode(errors="replace"), self._admin_token):
            raise errors.Unauthorized("Unauthorized")
        if "Impersonate-User" in call.headers:
            raise errors.BadRequest("impersonation is not supported")
        return ADMIN


def path_forbidden(user: User, method: str, path: str) -> errors.Forbidden:
    return errors.Forbidden(
        f"forbidden: User {quoted(user.name)} cannot {method.lower()} path {quoted(path)}", StatusDetails()
    )


def resource_forbidden(request: Request) -> errors.Forbidden:
    resource = f"{request.resource.plural}/{request.subresource}".rstrip("/")
    scope = f"in the namespace {quoted(request.namespace)}" if request.namespace else "at the cluster scope"
    return errors.forbidden(
        request.resource,
        request.name,
        f"User {quoted(request.user.name)} cannot {request.verb} resource {quoted(resource)} "
        f"in API group {quoted(request.resource.group)} {scope}",
    )
