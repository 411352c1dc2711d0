"""The failures that a cluster answers with. Each carries upstream's Status."""

from collections.abc import Iterable
from typing import Any, ClassVar

from kubeling.api.field_errors import FieldError, quoted
from kubeling.api.meta_v1 import Status, StatusCause, StatusDetails
from kubeling.api.resource import Resource


class ApiError(Exception):
    code: int = 500
    reason: str = ""
    _by_reason: ClassVar[dict[str, type["ApiError"]]] = {}

    def __init_subclass__(cls, code: int, reason: str | None = None) -> None:
        cls.code, cls.reason = code, cls.__name__ if reason is None else reason
        cls._by_reason[cls.reason] = cls

    def __init__(self, message: str, details: StatusDetails | None = None) -> None:
        super().__init__(message)
        self.status = Status(status="Failure", message=message, reason=self.reason, details=details, code=self.code)

    @classmethod
    def from_status(cls, status: Status) -> "ApiError":
        by_code = (known for known in cls._by_reason.values() if known.code == status.code)
        error = ((status.reason and cls._by_reason.get(status.reason)) or next(by_code, ApiError))(status.message)
        error.status, error.code, error.reason = status, status.code, status.reason
        return error

    @property
    def is_refusal(self) -> bool:
        """Whether the request itself is at fault, rather than its timing."""
        return self.code in (400, 401, 403, 405, 413, 415, 422) and not self.has_cause("NamespaceTerminating")

    def has_cause(self, reason: str) -> bool:
        return bool(self.status.details and any(cause.reason == reason for cause in self.status.details.causes))


class BadRequest(ApiError, code=400):
    pass


class Unauthorized(ApiError, code=401):
    pass


class Forbidden(ApiError, code=403):
    pass


class NotFound(ApiError, code=404):
    pass


class MethodNotAllowed(ApiError, code=405):
    pass


class NotAcceptable(ApiError, code=406):
    pass


class Conflict(ApiError, code=409):
    pass


class AlreadyExists(ApiError, code=409):
    pass


class Expired(ApiError, code=410):
    pass


class RequestEntityTooLarge(ApiError, code=413):
    pass


class UnsupportedMediaType(ApiError, code=415):
    pass


class Invalid(ApiError, code=422):
    pass


class TooManyRequests(ApiError, code=429):
    pass


class InternalError(ApiError, code=500):
    pass


class ServiceUnavailable(ApiError, code=503):
    """Also raised when the server cannot be reached."""


class Timeout(ApiError, code=504):
    pass


def about(resource: Resource[Any], name: str, *causes: StatusCause) -> StatusDetails:
    return StatusDetails(name=name, group=resource.group, kind=resource.plural, causes=causes)


def not_found(resource: Resource[Any], name: str) -> NotFound:
    return NotFound(f"{resource.name} {quoted(name)} not found", about(resource, name))


def unknown_resource() -> NotFound:
    return NotFound("the server could not find the requested resource", StatusDetails())


def already_exists(resource: Resource[Any], name: str, prefix: str = "") -> AlreadyExists:
    return AlreadyExists(f"{prefix}{resource.name} {quoted(name)} already exists", about(resource, name))


def conflict(resource: Resource[Any], name: str, why: str) -> Conflict:
    return Conflict(f"Operation cannot be fulfilled on {resource.name} {quoted(name)}: {why}", about(resource, name))


def forbidden(resource: Resource[Any], name: str, why: str, *causes: StatusCause) -> Forbidden:
    subject = f"{resource.name} {quoted(name)}" if name else resource.name
    return Forbidden(f"{subject} is forbidden: {why}", about(resource, name, *causes))


def internal(why: str) -> InternalError:
    return InternalError(f"Internal error occurred: {why}", StatusDetails(causes=(StatusCause(message=why),)))


def aggregate(problems: Iterable[object]) -> str:
    distinct = list(dict.fromkeys(map(str, problems)))
    return distinct[0] if len(distinct) == 1 else f"[{', '.join(distinct)}]"


def invalid(kind: str, group: str, name: str, errors: Iterable[FieldError]) -> Invalid:
    listed = list(errors)
    causes = tuple(StatusCause(reason=error.reason, message=error.message, field=error.field) for error in listed)
    message = f"{f'{kind}.{group}'.rstrip('.')} {quoted(name)} is invalid: {aggregate(listed)}"
    return Invalid(message, StatusDetails(name=name, group=group, kind=kind, causes=causes))
