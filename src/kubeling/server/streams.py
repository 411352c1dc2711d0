"""Subresources that answer with a stream of bytes in place of an object."""

from kubeling.api import errors
from kubeling.apiserver.pipeline import ApiServer
from kubeling.client.request import Request
from kubeling.server.exchange import Answer, Call

SUBRESOURCES = frozenset(["attach", "exec", "log", "portforward", "proxy"])


async def open_stream(api: ApiServer, request: Request, call: Call) -> Answer:
    await api.registry[request.resource.id].get(request.name, request.namespace)
    raise errors.BadRequest(f"{request.resource.plural}/{request.subresource} is not supported by kubeling")
