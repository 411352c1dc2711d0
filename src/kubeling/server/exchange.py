"""One HTTP request and its answer, free of any HTTP library."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import NamedTuple, Protocol

import msgspec

JSON, YAML, PROTOBUF = "application/json", "application/yaml", "application/vnd.kubernetes.protobuf"
TEXT = "text/plain; charset=utf-8"


class Call(msgspec.Struct):
    method: str
    path: str
    query: str
    """Like the path, still percent-encoded."""
    headers: Mapping[str, str]
    """Looked up without regard to case."""
    read: Callable[[], Awaitable[bytes]]
    """Reads the body. Raises ApiError."""
    subject: tuple[tuple[str, str], ...] = ()
    """Of the client's certificate, which the cluster's authority has signed."""


class Socket(Protocol):
    """A WebSocket."""

    async def send(self, message: bytes) -> None:
        """Does nothing once the other side has gone."""

    async def receive(self) -> bytes | None:
        """None once the other side has gone."""


class Upgrade(NamedTuple):
    protocol: str
    talk: Callable[[Socket], Awaitable[None]]


class Answer(msgspec.Struct):
    body: bytes | AsyncGenerator[bytes, None]
    code: int = 200
    content_type: str = JSON
    headers: tuple[tuple[str, str], ...] = ()
    release: Callable[[], None] | None = None
    """For a streamed body: called once it has ended, even if it never began."""
    upgrade: Upgrade | None = None
    """In place of all the above."""


def page_not_found() -> Answer:
    return Answer(b"404 page not found\n", 404, TEXT)


def printable(text: str) -> str:
    """What a header or a URL held, with `?` for each byte that was not UTF-8."""
    return text.encode(errors="replace").decode()
