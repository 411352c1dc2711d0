"""Admission of exec, attach, port-forward and proxy, whose object is the options of the query."""

from typing import Any

from kubeling.api.model import freeze
from kubeling.api.objects import CustomObject
from kubeling.apiserver.kind import Write
from kubeling.apiserver.pipeline import ApiServer
from kubeling.client.request import Request
from kubeling.server.options import Parameters


async def admit_connection(api: ApiServer, request: Request, given: Parameters, path: str) -> None:
    streams = {name: given.flag(name) for name in ("stdin", "stdout", "stderr", "tty")}
    attach: dict[str, Any] = streams | {"container": given.text("container")}
    ports = [int(port) for listed in given.get("ports", ()) for port in listed.split(",") if port.isdecimal()]
    options = {
        "attach": attach,
        "exec": attach | {"command": given.get("command")},
        "portforward": {"ports": ports},
        "proxy": {"path": path.partition(f"/{request.name}/proxy")[2]},
    }
    if (subresource := request.resource.subresource(request.subresource)) and subresource.name in options:
        content = freeze({key: value for key, value in options[subresource.name].items() if value})
        obj = CustomObject(api_version="v1", kind=subresource.kind, rest=content)
        write = Write("CONNECT", request, obj, None, api.clock.now())
        await api.admission.mutate(write)
        await api.admission.validate(write)
