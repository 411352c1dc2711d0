"""Requests on resources: how many may be in hand at once, and what /metrics says of them."""

from collections import Counter
from collections.abc import Awaitable, Callable

from kubeling.api import errors
from kubeling.api.builtin import GIT_VERSION, MAJOR, MINOR
from kubeling.api.meta_v1 import StatusDetails
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.metrics import Family, Labels, stopwatch
from kubeling.client.request import Request
from kubeling.server.exchange import Answer
from kubeling.server.rendering import failure

MOST_IN_FLIGHT = 1000
"""Of reads, and as many of writes. An open watch or stream does not count."""

_WHAT = ("component", "dry_run", "group", "resource", "scope", "subresource", "verb", "version")
_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60)
_REQUESTS = Family("apiserver_request_total", "Requests over HTTPS that have been answered.", (*_WHAT, "code"))
_DURATION = Family("apiserver_request_duration_seconds", "Time until an answer begins.", _WHAT, _SECONDS)
_IN_FLIGHT = Family("apiserver_current_inflight_requests", "Requests in hand.", ("request_kind",))
_WATCHES = Family("apiserver_longrunning_requests", "Watches that are open over HTTPS.", ("verb",))
_OBJECTS = Family("apiserver_storage_objects", "Objects that are stored.", ("resource",))
_BUILD = Family("kubernetes_build_info", "The version that is served.", ("major", "minor", "git_version"))
_VERBS = {"create": "POST", "update": "PUT", "deletecollection": "DELETE"}


class Traffic:
    def __init__(self, api: ApiServer, open_watches: Callable[[], int]) -> None:
        self._metrics, tables = api.env.metrics, api.store.tables
        self._in_flight: Counter[Labels] = Counter({("readOnly",): 0, ("mutating",): 0})
        api.env.gauge(_IN_FLIGHT, lambda: self._in_flight)
        api.env.gauge(_WATCHES, lambda: {("WATCH",): open_watches()})
        api.env.gauge(_BUILD, lambda: {(MAJOR, MINOR, GIT_VERSION): 1})
        api.env.gauge(_OBJECTS, lambda: {(name,): sum(map(len, t.namespaces.values())) for name, t in tables.items()})

    async def answer(self, request: Request, respond: Callable[[], Awaitable[Answer]]) -> Answer:
        kind, began = ("readOnly" if request.verb in ("get", "list", "watch") else "mutating",), stopwatch()
        self._in_flight[kind] += 1
        try:
            if self._in_flight[kind] > MOST_IN_FLIGHT:
                details = StatusDetails(retry_after_seconds=1)
                raise errors.TooManyRequests("Too many requests, please try again later.", details)
            answer = await respond()
        except errors.ApiError as error:
            answer = failure(error)
        finally:
            self._in_flight[kind] -= 1
        labels = _labels(request)
        self._metrics.counters[_REQUESTS][*labels, str(answer.code)] += 1
        self._metrics.histogram(_DURATION, *labels).observe(stopwatch() - began)
        return answer


def _labels(request: Request) -> Labels:
    """None of them is the caller's own text, which could make series without end."""
    resource = request.resource
    return (
        "apiserver",
        "All" if request.dry_run else "",
        resource.group,
        resource.plural,
        "resource" if request.name or request.verb == "create" else "namespace" if request.namespace else "cluster",
        request.subresource,
        "APPLY" if request.patch_type == "apply" else _VERBS.get(request.verb) or request.verb.upper(),
        resource.version,
    )
