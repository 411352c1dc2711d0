"""Get, list and watch: resourceVersion semantics and pagination."""

import base64
import bisect
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from kubeling.api import errors, field_errors
from kubeling.api.meta_v1 import ListMeta, StatusCause, StatusDetails
from kubeling.api.model import Map, replace
from kubeling.api.objects import Object
from kubeling.apiserver.selection import Selection
from kubeling.apiserver.served import Served
from kubeling.apiserver.watches import StoreWatch
from kubeling.client.request import INITIAL_EVENTS_END, Listing, Query, Reply, Request
from kubeling.storage.table import Change, Compacted

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

_LATEST = -1


class _Continuation(msgspec.Struct):
    v: str
    rv: int
    start: str

    def token(self) -> str:
        return base64.urlsafe_b64encode(msgspec.json.encode(self)).decode().rstrip("=")


async def get(api: "ApiServer", served: Served[Any], request: Request) -> Reply:
    if request.query.resource_version:
        _revision(api, request.query.resource_version)
    return Reply(await served.get(request.name, request.namespace))


async def list_objects(api: "ApiServer", served: Served[Any], request: Request) -> Reply:
    query, selection = request.query, Selection(served, request)
    _check_options(_list_problems(query))
    asked = _revision(api, query.resource_version)
    if query.continue_token:
        if asked:
            raise errors.BadRequest("specifying resource version is not allowed when using continue")
        revision, items, start = _continued(api, served, request)
    else:
        start = 0
        exact = asked and (
            query.resource_version_match == "Exact" or (query.limit > 0 and not query.resource_version_match)
        )
        revision = asked if exact else api.store.revision
        try:
            items = served.table.listed(request.namespace, asked) if exact else selection.candidates()
        except Compacted:
            raise errors.Expired("The resourceVersion for the provided list is too old.") from None
    is_paged = query.limit > 0 and (query.resource_version != "0" or query.continue_token)
    limit = query.limit if is_paged else len(items)
    listing = Listing(await selection.among(items, api.clock, start, limit + 1), str(revision))
    if len(listing.items) > limit:
        listing.remaining = None if selection.is_filtered else len(items) - start - limit
        del listing.items[limit:]
        after = _position(request, listing.items[-1]) + "\0"
        listing.continue_token = _Continuation("meta.k8s.io/v1", revision, after).token()
        served.paged = {(request.namespace, revision): items}
    elif query.continue_token:
        served.paged.pop((request.namespace, revision), None)
    if served.kind.storage:
        listing.items = list(await served.kind.storage.read(listing.items))
    return Reply(listing)


async def watch(api: "ApiServer", served: Served[Any], request: Request) -> Reply:
    query, selection = request.query, Selection(served, request)
    _check_options(_watch_problems(query))
    since = _revision(api, query.resource_version, may_be_ahead=not query.send_initial_events)
    initial = not since if query.send_initial_events is None else query.send_initial_events
    try:
        if initial:
            past: Iterator[Change[Any]] = (Change(0, None, obj) for obj in selection.candidates())
        else:
            past = iter(served.table.since(since) if since else ())
    except Compacted:
        raise errors.Expired(f"too old resource version: {since} ({served.table.oldest})") from None
    opened = StoreWatch(served, selection, past)
    if initial and query.allow_bookmarks:
        opened.bookmark(Map({INITIAL_EVENTS_END: "true"}))
    return Reply(opened)


def _position(request: Request, obj: Object) -> str:
    meta = obj.metadata
    return meta.name if request.namespace or not meta.namespace else f"{meta.namespace}/{meta.name}"


def _continued(api: "ApiServer", served: Served[Any], request: Request) -> tuple[int, list[Any], int]:
    """The revision, the whole list as it stood then, and where in it the page starts."""
    try:
        place = msgspec.json.decode(base64.urlsafe_b64decode(request.query.continue_token + "=="), type=_Continuation)
    except ValueError as error:
        raise errors.BadRequest(f"invalid continue token: continue key is not valid: {error}") from None
    revision = api.store.revision if place.rv == _LATEST else place.rv
    try:
        kept = served.paged.get((request.namespace, revision)) if revision >= served.table.oldest else None
        items = kept or served.table.listed(request.namespace, revision)
    except Compacted:
        expired = errors.Expired(
            "The provided continue parameter is too old to display a consistent list result. You can start a new "
            "list without the continue parameter, or use the continue token in this response to retrieve the "
            "remainder of the results."
        )
        expired.status = replace(expired.status, metadata=ListMeta(continue_=replace(place, rv=_LATEST).token()))
        raise expired from None
    return revision, items, bisect.bisect_left(items, place.start, key=lambda obj: _position(request, obj))


def _revision(api: "ApiServer", text: str, may_be_ahead: bool = False) -> int:
    if text and not (text.isascii() and text.isdigit() and len(text) < 20):
        problem = field_errors.invalid("resourceVersion", text, f'strconv.ParseUint: parsing "{text}": invalid syntax')
        raise errors.BadRequest(f"invalid resource version: {problem}")
    if (revision := int(text or 0)) > api.store.revision and not may_be_ahead:
        cause = StatusCause(reason="ResourceVersionTooLarge", message="Too large resource version")
        raise errors.Timeout(
            f"Timeout: Too large resource version: {revision}, current: {api.store.revision}",
            StatusDetails(causes=(cause,), retry_after_seconds=1),
        )
    return revision


def _check_options(problems: Iterator[field_errors.FieldError]) -> None:
    if found := list(problems):
        raise errors.invalid("ListOptions", "meta.k8s.io", "", found)


def _bad_match(why: str) -> field_errors.FieldError:
    return field_errors.forbidden("resourceVersionMatch", why)


def _list_problems(query: Query) -> Iterator[field_errors.FieldError]:
    if match := query.resource_version_match:
        if not query.resource_version:
            yield _bad_match("resourceVersionMatch is forbidden unless resourceVersion is provided")
        if query.continue_token:
            yield _bad_match("resourceVersionMatch is forbidden when continue is provided")
        if match not in ("Exact", "NotOlderThan"):
            yield field_errors.not_supported("resourceVersionMatch", match, ["Exact", "NotOlderThan", ""])
        if match == "Exact" and query.resource_version == "0":
            yield _bad_match('resourceVersionMatch "exact" is forbidden for resourceVersion "0"')
    if query.send_initial_events is not None:
        yield field_errors.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list")


def _watch_problems(query: Query) -> Iterator[field_errors.FieldError]:
    match = query.resource_version_match
    if query.send_initial_events is not None and match != "NotOlderThan":
        yield _bad_match("sendInitialEvents requires setting resourceVersionMatch to NotOlderThan")
    if match and query.send_initial_events is None:
        yield _bad_match("resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided")
    if match not in ("", "NotOlderThan"):
        yield field_errors.not_supported("resourceVersionMatch", match, ["NotOlderThan"])
