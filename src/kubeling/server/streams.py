"""Subresources that answer with a stream of bytes in place of an object."""

from collections.abc import AsyncGenerator, AsyncIterator

from kubeling.api import errors, field_errors
from kubeling.api.conform import parse_time
from kubeling.api.core_v1 import Node, Pod
from kubeling.apiserver.pipeline import ApiServer
from kubeling.client.node_access import LogOptions, NodeAccess, chosen_container, not_run_here
from kubeling.client.request import Request
from kubeling.server import port_forward, remote_command
from kubeling.server.connect import admit_connection
from kubeling.server.exchange import TEXT, Answer, Call
from kubeling.server.options import Parameters

_LEAST = {"tailLines": 0, "limitBytes": 1, "sinceSeconds": 1}


async def open_stream(api: ApiServer, request: Request, call: Call) -> Answer:
    subject, given = (await api.handle(request)).value, Parameters(call.query)
    await admit_connection(api, request, given, call.path)
    if isinstance(subject, Node) and call.path.rstrip("/").endswith("/proxy/metrics"):
        gauges = _nodes(api, subject.metadata.name).gauges(subject.metadata.name)
        return Answer(
            "".join(f"# TYPE {name} gauge\n{name} {value}\n" for name, value in gauges.items()).encode(), 200, TEXT
        )
    if request.subresource == "log":
        return await _log(api, subject, given)
    if request.subresource not in ("exec", "portforward"):
        raise errors.BadRequest(f"{request.resource.plural}/{request.subresource} is not supported by kubeling")
    if not subject.spec.node_name:
        raise errors.BadRequest(f"pod {request.name} does not have a host assigned")
    nodes = _nodes(api, subject.spec.node_name)
    if call.headers.get("Upgrade", "").lower() != "websocket":
        raise errors.BadRequest("Upgrade request required: kubeling speaks WebSocket, not SPDY")
    offered = [each.strip() for each in call.headers.get("Sec-WebSocket-Protocol", "").split(",") if each.strip()]
    if request.subresource == "exec":
        upgrade = remote_command.upgrade(
            nodes, subject, chosen_container(subject, given.text("container")), given, offered
        )
    else:
        upgrade = port_forward.upgrade(nodes, subject, given, offered)
    return Answer(b"", upgrade=upgrade)


def _nodes(api: ApiServer, name: str) -> NodeAccess:
    if (nodes := api.node_access()) is None:
        raise not_run_here(name)
    return nodes


async def _log(api: ApiServer, pod: Pod, given: Parameters) -> Answer:
    options, container = _log_options(pod, given, api.clock.time()), chosen_container(pod, given.text("container"))
    if not pod.spec.node_name:
        return Answer(b"", 204, TEXT)
    lines = await _nodes(api, pod.spec.node_name).logs(pod, container, options)
    return Answer(_limited(lines, given.integer("limitBytes")), 200, "text/plain")


def _log_options(pod: Pod, given: Parameters, now: float) -> LogOptions:
    problems = [
        field_errors.invalid(name, value, f"must be greater than {'' if least else 'or equal to '}0")
        for name, least in _LEAST.items()
        if (value := given.integer(name)) is not None and value < least
    ]
    if "sinceSeconds" in given and "sinceTime" in given:
        problems.append(field_errors.forbidden("", "at most one of `sinceTime` or `sinceSeconds` may be specified"))
    if problems:
        raise errors.invalid("PodLogOptions", "", pod.metadata.name, problems)
    try:
        since = parse_time(given.text("sinceTime")).timestamp() if given.text("sinceTime") else 0
    except ValueError as error:
        raise errors.BadRequest(str(error)) from None
    return LogOptions(
        follow=bool(given.flag("follow")),
        previous=bool(given.flag("previous")),
        tail_lines=given.integer("tailLines"),
        since=now - ago if (ago := given.integer("sinceSeconds")) else since,
        timestamps=bool(given.flag("timestamps")),
    )


async def _limited(chunks: AsyncIterator[bytes], room: int | None) -> AsyncGenerator[bytes, None]:
    async for chunk in chunks:
        yield chunk[:room]
        if room is not None and (room := room - len(chunk)) <= 0:
            return
