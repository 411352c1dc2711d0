"""The listening socket, TLS and HTTP itself. No other module of the server knows aiohttp."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Self

from aiohttp import web

from kubeling.api import errors
from kubeling.apiserver.limits import MOST_BYTES, too_large
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.environment import Environment
from kubeling.server.address import Address
from kubeling.server.credentials import Credentials, kubeconfig, write_privately
from kubeling.server.exchange import Call, Upgrade
from kubeling.server.gateway import Gateway
from kubeling.server.tls import Tls

_HEADER_LIMIT = 2**20
_MESSAGE_LIMIT = 2**26
_SLICE = 2**16
"""A TLS connection keeps, for as long as it lives, a buffer as large as its largest write."""
_MOST_AT_ONCE = 2**21
"""A larger answer goes in slices too, since one write takes time with the square of its size."""
_IDLE_SECONDS = 3600
STALL_SECONDS = 20
"""A client that sends or takes nothing for this long, in the middle of a handshake or a body, is dropped."""
_NEVER = 1e9  # aiohttp's and asyncio's timeouts follow the loop's clock, and a virtual one jumps by hours

# Malformed HTTP is answered with 400, and is no reason to print a traceback.
_PROTOCOL_LOG = logging.Logger("kubeling.http", logging.CRITICAL)


class Server:
    """An API server over HTTPS. Make one with `start`."""

    _listener: asyncio.Server

    def __init__(self, api: ApiServer, env: Environment, credentials: Credentials, url: str) -> None:
        self.url = url
        self.actions: dict[str, Callable[[str], Awaitable[None]]] = {}
        self.ca_pem = credentials.ca_pem
        self._env, self._credentials = env, credentials
        self._patience = _NEVER if env.clock.is_virtual else STALL_SECONDS
        self._gateway = self._gateway_to(api)
        self._http = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=_PROTOCOL_LOG,
            keepalive_timeout=max(self._patience, _IDLE_SECONDS),
            max_line_size=_HEADER_LIMIT,
            max_field_size=_HEADER_LIMIT,
            auto_decompress=False,
        )

    @classmethod
    async def start(cls, api: ApiServer, env: Environment, directory: Path, address: Address) -> Self:
        """Raises OSError."""
        credentials = Credentials(directory)
        credentials.certify(address.hosts)
        tls = Tls(credentials).context
        with contextlib.ExitStack() as on_failure:
            bound = on_failure.enter_context(address.listen(credentials.last_port))
            port = bound.getsockname()[1]
            credentials.save(port)
            server = cls(api, env, credentials, address.url(port))
            server._listener = await asyncio.get_running_loop().create_server(
                server._http, sock=bound, ssl=tls, backlog=socket.SOMAXCONN, ssl_handshake_timeout=server._patience
            )
            on_failure.pop_all()
        return server

    @property
    def api(self) -> ApiServer:
        """Assign another to serve it at the same address. Open watches then end."""
        return self._gateway.api

    @api.setter
    def api(self, api: ApiServer) -> None:
        self._gateway.close()
        self._gateway = self._gateway_to(api)

    def write_kubeconfig(self, path: Path, token: str | None = None, namespace: str = "") -> None:
        token = self._credentials.token if token is None else token
        write_privately(path, kubeconfig(self.url, self.ca_pem, token, namespace))

    async def close(self) -> None:
        self._listener.close()
        self._gateway.close()
        with self._env.clock.hold():
            # A polite TLS shutdown would wait for every client to answer it.
            for connection in self._http.connections:
                if connection.transport:
                    connection.transport.abort()
            await self._http.shutdown(timeout=1)

    def _gateway_to(self, api: ApiServer) -> Gateway:
        api.tokens.admin_token, api.tokens.kept_key = self._credentials.token, self._credentials.signing_key
        return Gateway(api, self._env, self.url.removeprefix("https://"), self.actions)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path, _, query = request.raw_path.partition("?")
        call = Call(request.method, path, query, request.headers, lambda: _read(request, self._patience))
        if certificate := request.get_extra_info("peercert"):
            call.subject = tuple(attribute for part in certificate["subject"] for attribute in part)
        answer = await (gateway := self._gateway).answer(call)
        if gateway is not self._gateway and call.method == "GET" and answer.code == 500:
            answer = await self._gateway.answer(call)  # What it had read was lost in a failed commit.
        if answer.upgrade:
            return await _converse(request, answer.upgrade)
        headers = [("Content-Type", answer.content_type), *answer.headers]
        if isinstance(answer.body, bytes) and len(answer.body) <= _MOST_AT_ONCE:
            return web.Response(status=answer.code, body=answer.body, headers=headers)
        response = web.StreamResponse(status=answer.code, headers=headers)
        try:
            await self._stream(
                request, response, _whole(answer.body) if isinstance(answer.body, bytes) else answer.body
            )
        finally:
            if answer.release:
                answer.release()
        return response

    async def _stream(
        self, request: web.BaseRequest, response: web.StreamResponse, chunks: AsyncGenerator[bytes, None]
    ) -> None:
        try:
            await response.prepare(request)
            async with contextlib.aclosing(chunks):
                async for chunk in chunks:
                    await self._write(response, chunk)
                    del chunk  # or each of many watchers would hold its last one while it waits
        except (ConnectionError, TimeoutError):
            if request.transport:
                request.transport.abort()
        except Exception as error:
            self._env.on_failure(f"{request.method} {request.path!r}", error)
            raise  # Too late for a Status: the connection is cut, so that the client sees no clean end.

    async def _write(self, response: web.StreamResponse, chunk: bytes) -> None:
        for start in range(0, len(chunk), _SLICE):
            async with asyncio.timeout(self._patience):
                await response.write(chunk[start : start + _SLICE])


async def _whole(body: bytes) -> AsyncGenerator[bytes, None]:
    yield body


async def _read(request: web.BaseRequest, patience: float) -> bytes:
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    try:
        body += request.content.read_nowait()
        while len(body) <= MOST_BYTES and not request.content.at_eof():
            async with asyncio.timeout(patience):
                body += await request.content.readany()
    except TimeoutError:
        raise errors.Timeout(f"Timeout: the body of the request stopped arriving for {patience:g} seconds") from None
    except (web.RequestPayloadError, ConnectionError) as error:
        raise errors.BadRequest(f"the body of the request could not be read: {error}") from None
    if len(body) > MOST_BYTES:
        raise too_large()
    return bytes(body)


class _WebSocket:
    def __init__(self, response: web.WebSocketResponse) -> None:
        self._response = response

    async def send(self, message: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            await self._response.send_bytes(message)

    async def receive(self) -> bytes | None:
        message = await self._response.receive()
        if message.type is web.WSMsgType.TEXT:
            return str(message.data).encode()
        return bytes(message.data) if message.type is web.WSMsgType.BINARY else None


async def _converse(request: web.BaseRequest, upgrade: Upgrade) -> web.StreamResponse:
    response = web.WebSocketResponse(protocols=[upgrade.protocol], compress=False, max_msg_size=_MESSAGE_LIMIT)
    await response.prepare(request)
    await upgrade.talk(_WebSocket(response))
    await response.close()
    return response
