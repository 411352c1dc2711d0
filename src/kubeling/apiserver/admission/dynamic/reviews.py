"""One exchange with an admission webhook: the AdmissionReview that is sent, and what the answer must be."""

from typing import TYPE_CHECKING, Any

import msgspec

from kubeling.api import errors
from kubeling.api.admissionregistration_v1 import MutatingWebhook, ValidatingWebhook
from kubeling.api.codec import DecodeError, from_json
from kubeling.api.field_errors import quoted
from kubeling.api.meta_v1 import Status
from kubeling.api.model import replace
from kubeling.apiserver.admission.dynamic.views import Json, View
from kubeling.client.webhooks import Unrouted, WebhookError

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

Webhook = MutatingWebhook | ValidatingWebhook

_GROUP = "admission.k8s.io"


class _Response(msgspec.Struct, rename="camel"):
    uid: str | None = None
    allowed: bool | None = None
    status: Json | None = None
    patch: bytes | None = None
    patch_type: str | None = None
    warnings: list[str] | None = None


class _Review(msgspec.Struct, rename="camel"):
    api_version: str | None = None
    kind: str | None = None
    response: _Response | None = None


async def review(api: "ApiServer", webhook: Webhook, view: View) -> list[Json]:
    """The JSON patch that the webhook wants. Raises ApiError if it refuses, and WebhookError if it fails."""
    version = next(each for each in webhook.admission_review_versions if each in ("v1", "v1beta1"))
    uid = api.env.streams["admission-reviews"].uid()
    request = {"uid": uid, **view.request, "object": view.object, "oldObject": view.old_object}
    sent = {"kind": "AdmissionReview", "apiVersion": f"{_GROUP}/{version}", "request": request}
    try:
        body = await api.webhooks.post(webhook.client_config, sent, webhook.timeout_seconds or 10)
        answer = _decoded(body, _Review, "the answer is not an AdmissionReview")
    except Unrouted:
        raise
    except WebhookError as error:
        raise WebhookError(f"failed to call webhook: {error}") from None
    if (response := answer.response) is None:
        raise WebhookError("received invalid webhook response: webhook response was absent")
    if version == "v1" and (flaw := _flaw(webhook, answer, response, uid)):
        raise WebhookError(f"received invalid webhook response: {flaw}")
    view.write.request.warn(*filter(None, response.warnings or ()))
    if not response.allowed:
        raise _denial(webhook, response.status or {})
    if not (response.patch and isinstance(webhook, MutatingWebhook)):
        return []
    patch = _decoded(response.patch, list[Json] | None, "received undecodable patch in webhook response")
    if patch and version == "v1" and response.patch_type != "JSONPatch":
        raise WebhookError(f"unsupported patch type {quoted(response.patch_type or '')}")
    return patch or []


def _decoded(data: bytes, shape: Any, complaint: str) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise WebhookError(f"{complaint}: {error}") from None


def _flaw(webhook: Webhook, answer: _Review, response: _Response, uid: str) -> str:
    """Only v1 is held to these."""
    group, _, version = (answer.api_version or "").rpartition("/")
    wanted, got = f"{_GROUP}/v1, Kind=AdmissionReview", f"{group}/{version}, Kind={answer.kind or ''}"
    validates, has_type = isinstance(webhook, ValidatingWebhook), response.patch_type is not None
    flaws = (
        (response.uid != uid, f"expected response.uid={quoted(uid)}, got {quoted(response.uid or '')}"),
        (got != wanted, f"expected webhook response of {wanted}, got {got}"),
        (validates and response.patch, "validating webhook may not return response.patch"),
        (validates and has_type, "validating webhook may not return response.patchType"),
        (response.patch and not has_type, "webhook returned response.patch but not response.patchType"),
        (has_type and not response.patch, "webhook returned response.patchType but not response.patch"),
        (response.patch_type == "", 'webhook returned invalid response.patchType of ""'),
    )
    return next((text for found, text in flaws if found), "")


def _denial(webhook: Webhook, given: Json) -> errors.ApiError:
    try:
        status = from_json(given, Status)
    except DecodeError as error:
        raise WebhookError(f"failed to call webhook: {error}") from None
    why = f": {said}" if (said := status.message or status.reason) else " without explanation"
    return errors.ApiError.from_status(
        replace(
            status,
            kind="Status",
            api_version="v1",
            status="Failure",
            code=max(status.code, 400) if status.code < 1000 else 500,
            message=f"admission webhook {quoted(webhook.name)} denied the request{why}",
        )
    )
