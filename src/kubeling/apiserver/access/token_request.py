"""serviceaccounts/token: a new token, perhaps tied to the life of a pod, a Secret or a node."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from kubeling.api import errors, field_errors
from kubeling.api.authentication_v1 import BoundObjectReference, TokenRequest, TokenRequestStatus
from kubeling.api.core_v1 import Node, Pod, Secret, ServiceAccount
from kubeling.api.field_errors import quoted
from kubeling.api.meta_v1 import StatusDetails
from kubeling.api.model import replace
from kubeling.api.objects import Object, with_metadata
from kubeling.apiserver.access.tokens import ISSUER
from kubeling.apiserver.served import Served
from kubeling.apiserver.writes import unstored
from kubeling.client.request import Reply, Request

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

_GROUP = "authentication.k8s.io"
_BINDABLE: dict[str, type[Object]] = {"Pod": Pod, "Secret": Secret, "Node": Node}
_OF_MOUNTED_TOKEN, _YEAR = 3607, 365 * 86400


async def request_token(api: "ApiServer", served: Served[ServiceAccount], request: Request) -> Reply:
    if request.body:
        if (name := request.body.metadata.name) not in ("", request.name):
            problem = field_errors.invalid("metadata.name", name, "must match the service account name if specified")
            raise errors.invalid("TokenRequest", _GROUP, request.name, [problem])
        request.body = with_metadata(request.body, name=request.name)
    write = await unstored(api, request, TokenRequest)
    account = await served.get(request.name, request.namespace)
    if request.body and (uid := request.body.metadata.uid) not in ("", account.metadata.uid):
        raise errors.Conflict(
            f"Operation cannot be fulfilled on TokenRequest.{_GROUP} {quoted(request.name)}: the UID in the token "
            f"request ({uid}) does not match the UID of the service account ({account.metadata.uid})",
            StatusDetails(name=request.name, group=_GROUP, kind="TokenRequest"),
        )
    spec = replace(write.new.spec, audiences=write.new.spec.audiences or (ISSUER,))
    seconds = spec.expiration_seconds or 0
    if not 600 <= seconds <= 2**32:
        why = f"may not specify a duration {'less than 10 minutes' if seconds < 600 else 'larger than 2^32 seconds'}"
        problem = field_errors.invalid("spec.expirationSeconds", seconds, why)
        raise errors.invalid("TokenRequest", _GROUP, "", [problem])
    await api.admission.validate(write)
    bound = await _bound_claims(api, account, spec.bound_object_ref) if spec.bound_object_ref else {}
    expiry = write.now + timedelta(seconds=seconds)
    if "pod" in bound and seconds == _OF_MOUNTED_TOKEN and spec.audiences == (ISSUER,):
        # For programs that never read their token again, upstream lets this one work for a year.
        bound, seconds = bound | {"warnafter": int(expiry.timestamp())}, _YEAR
    token = api.tokens.issue(account, spec.audiences, write.now, seconds, bound)
    answer = replace(write.new, spec=spec, status=TokenRequestStatus(token=token, expiration_timestamp=expiry))
    return Reply(with_metadata(answer, uid=account.metadata.uid, creation_timestamp=write.now), 201)


async def _bound_claims(api: "ApiServer", account: ServiceAccount, reference: BoundObjectReference) -> dict[str, Any]:
    kind, name = reference.kind, reference.name
    group, _, version = reference.api_version.rpartition("/")
    if group or kind not in _BINDABLE:
        raise errors.BadRequest(f"cannot bind token to object of type {group}/{version}, Kind={kind}")
    if not name:
        raise errors.BadRequest("Name parameter required.")
    holder = await api.registry.of(_BINDABLE[kind]).get(name, "" if kind == "Node" else account.metadata.namespace)
    claims = {kind.lower(): {"name": name, "uid": holder.metadata.uid}}
    if isinstance(holder, Pod):
        if holder.spec.service_account_name != account.metadata.name:
            raise errors.BadRequest(
                f"cannot bind token for serviceaccount {quoted(account.metadata.name)} "
                "to pod running with different serviceaccount name."
            )
        if node_name := holder.spec.node_name:
            node = api.stored(Node).get(node_name)
            claims["node"] = {"name": node_name} | ({"uid": node.metadata.uid} if node else {})
    if reference.uid not in ("", holder.metadata.uid):
        raise errors.Conflict(
            f"Operation cannot be fulfilled on {kind} {quoted(name)}: the UID in the bound object reference "
            f"({reference.uid}) does not match the UID in record. "
            "The object might have been deleted and then recreated",
            StatusDetails(name=name, kind=kind),
        )
    return claims
