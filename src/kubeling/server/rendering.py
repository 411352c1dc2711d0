"""Replies as bytes: objects, lists and failures, in the view and the encoding that the client asked for."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from kubeling.api import errors
from kubeling.api.codec import encode, parse_json
from kubeling.api.field_errors import quoted
from kubeling.api.meta_v1 import ListMeta, Status
from kubeling.api.objects import CustomObject, Object
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.pipeline import ApiServer
from kubeling.client.request import Listing, Reply
from kubeling.server.exchange import YAML, Answer
from kubeling.server.negotiation import METADATA, METADATA_LIST, TABLE, Format
from kubeling.server.tables import Printer, printer_for

P = TypeVar("P")

CHUNK_BYTES = 2**20
"""How much is encoded before other tasks get a turn."""


def take_chunk(pending: deque[P], render: Callable[[P], bytes], separator: bytes = b"") -> bytes:
    """Renders and removes as many of the first as make one chunk."""
    pieces, size = [], 0
    while pending and size < CHUNK_BYTES:
        pieces.append(piece := render(pending.popleft()))
        size += len(piece)
    return separator.join(pieces)


class Renderer:
    """Turns one kind's objects into JSON, as they are or as the view that was asked for."""

    def __init__(self, api: ApiServer, kind: Kind[Any], subresource: str, format: Format, include_object: str) -> None:
        self._api, self._kind, self._format, self._include = api, kind, format, include_object
        self._subresource, self._has_sent_columns = subresource, False
        if format.view == TABLE and include_object not in ("", "Metadata", "Object", "None"):
            raise errors.BadRequest(
                f"Unable to convert to Table as requested: includeObject: Invalid value: {quoted(include_object)}: "
                "must be 'Metadata', 'Object', 'None', or empty"
            )

    def answer(self, reply: Reply) -> Answer:
        value, view, is_list = reply.value, self._format.view, isinstance(reply.value, Listing)
        if isinstance(value, Status):
            return Answer(encode(value) + b"\n", reply.code)
        if view == (METADATA if is_list else METADATA_LIST):
            raise errors.NotAcceptable(
                f"you requested {view}, but the requested object is {'' if is_list else 'not '}a list"
            )
        if not is_list:
            return Answer(self.one(value) + b"\n", reply.code)
        pending, render = deque(value.items), self._item_renderer(value.items)
        first = self._list_head(value) + take_chunk(pending, render, b",")
        return Answer(_rest_of_list(first, pending, render) if pending else first + b"]}\n", reply.code)

    def one(self, obj: Object) -> bytes:
        if not self._format.view:
            return self._api.store.encode(obj)
        if self._format.view != TABLE:
            return self._metadata(obj)
        return b"%b%b]}" % (self._list_head(Listing([], obj.metadata.resource_version)), self._row(obj))

    def bookmark(self, obj: Object) -> bytes:
        if self._format.view == TABLE:
            return self._list_head(Listing([], obj.metadata.resource_version)) + b"]}"
        return self._metadata(obj) if self._format.view else encode(obj)

    def _list_head(self, listing: Listing[Any]) -> bytes:
        """Up to the bracket that opens the items."""
        resource, (_, view, view_version) = self._kind.resource, self._format
        head: dict[str, object] = {}
        if view == TABLE:
            head["columnDefinitions"] = None if self._has_sent_columns else self._printer.definitions
            self._has_sent_columns = True
        meta = ListMeta(
            resource_version=listing.resource_version,
            continue_=listing.continue_token,
            remaining_item_count=listing.remaining,
        )
        opening = {"kind": view or resource.list_kind, "apiVersion": view_version or resource.api_version}
        items = "rows" if view == TABLE else "items"
        return msgspec.json.encode({**opening, "metadata": meta, **head, items: []}).removesuffix(b"]}")

    def _item_renderer(self, items: Sequence[Object]) -> Callable[[Object], bytes]:
        encoded = self._api.store.encode
        if self._format.view:
            return self._row if self._format.view == TABLE else self._metadata
        if self._kind.resource.type is CustomObject or not items:
            return encoded
        # The items of a built-in list go without the kind and apiVersion with which each encoding opens.
        skip = encoded(items[0]).index(b'"metadata"')
        return lambda obj: b"{" + encoded(obj)[skip:]

    def _row(self, obj: Object) -> bytes:
        return self._printer.row(obj, self._api.clock.now(), self._embedded(obj))

    def _embedded(self, obj: Object) -> bytes:
        if self._include == "None":
            return b"null"
        return self._api.store.encode(obj) if self._include == "Object" else self._metadata(obj)

    def _metadata(self, obj: Object) -> bytes:
        return encode(Object(kind=METADATA, api_version=self._format.view_version, metadata=obj.metadata))

    @cached_property
    def _printer(self) -> Printer:
        return printer_for(self._kind.resource, self._subresource, self._kind.definition)


async def _rest_of_list(
    first: bytes, pending: deque[Object], render: Callable[[Object], bytes]
) -> AsyncGenerator[bytes, None]:
    yield first
    while pending:
        await asyncio.sleep(0)
        yield b"," + take_chunk(pending, render, b",")
    yield b"]}\n"


def failure(error: errors.ApiError) -> Answer:
    wait = error.status.details and error.status.details.retry_after_seconds
    return Answer(encode(error.status) + b"\n", error.code, headers=(("Retry-After", str(wait)),) if wait else ())


def warning_headers(warnings: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """Upstream's budget is 4,096 characters in all. Beyond it, each is cut short and the last are dropped."""
    texts = [text for text in warnings if not re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text)]
    if sum(map(len, texts)) > 4096:
        room, texts = 4096, [text[:256] for text in texts]
        texts = [text for text in texts if (room := room - len(text)) + len(text) > 0]
    return tuple(("Warning", f"299 - {quoted(text)}") for text in texts)


async def recoded(answer: Answer, media_type: str) -> Answer:
    """A JSON answer as YAML, or else indented."""
    body = answer.body if isinstance(answer.body, bytes) else b"".join([chunk async for chunk in answer.body])
    if media_type == YAML:
        from kubeling.base import yaml

        # YAML is written slowly, and a long answer would hold up everyone else.
        text = await asyncio.to_thread(lambda: yaml.dump(parse_json(body)))
        return Answer(text.encode(), answer.code, YAML, answer.headers)
    return Answer(msgspec.json.format(body), answer.code, answer.content_type, answer.headers)
