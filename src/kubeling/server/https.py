"""The listening socket, TLS and HTTP itself. No other module of the server knows aiohttp."""

import asyncio
import contextlib
import logging
import os
import socket
import ssl
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Self

from aiohttp import web

from kubeling.api import errors
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.environment import Environment
from kubeling.server.credentials import Credentials, kubeconfig, write_privately
from kubeling.server.exchange import BODY_LIMIT, Call, Upgrade
from kubeling.server.gateway import Gateway

_LOOPBACK = "127.0.0.1"
_HEADER_LIMIT = 2**20
_MESSAGE_LIMIT = 2**26
_IDLE_SECONDS = 3600
_NEVER = 1e9  # aiohttp's and asyncio's timeouts follow the loop's clock, and a virtual one jumps by hours

# Malformed HTTP is answered with 400, and is no reason to print a traceback.
_PROTOCOL_LOG = logging.Logger("kubeling.http", logging.CRITICAL)


class Server:
    """An API server on loopback. Make one with `start`."""

    _listener: asyncio.Server

    def __init__(self, api: ApiServer, env: Environment, credentials: Credentials, port: int) -> None:
        self.url = f"https://{_LOOPBACK}:{port}"
        self.ca_pem = credentials.ca_pem
        self._env, self._credentials = env, credentials
        self._patience = _NEVER if env.clock.is_virtual else _IDLE_SECONDS
        self._gateway = self._gateway_to(api)
        self._http = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=_PROTOCOL_LOG,
            keepalive_timeout=self._patience,
            max_line_size=_HEADER_LIMIT,
            max_field_size=_HEADER_LIMIT,
            auto_decompress=False,
        )

    @classmethod
    async def start(cls, api: ApiServer, env: Environment, directory: Path, *, port: int | None = None) -> Self:
        """Without a port: the one that `directory` last used if it is free, else any. Raises OSError."""
        credentials = Credentials(directory)
        tls = _tls(credentials)
        with contextlib.ExitStack() as on_failure:
            bound = on_failure.enter_context(_bind(port) if port is not None else _bind_near(credentials.last_port))
            port = bound.getsockname()[1]
            credentials.save(port)
            server = cls(api, env, credentials, port)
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
        return Gateway(api, self._env, self.url.removeprefix("https://"))

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path, _, query = request.raw_path.partition("?")
        call = Call(request.method, path, query, request.headers, lambda: _read(request))
        if certificate := request.get_extra_info("peercert"):
            call.subject = tuple(attribute for part in certificate["subject"] for attribute in part)
        answer = await self._gateway.answer(call)
        if answer.upgrade:
            return await _converse(request, answer.upgrade)
        headers = [("Content-Type", answer.content_type), *answer.headers]
        if isinstance(answer.body, bytes):
            return web.Response(status=answer.code, body=answer.body, headers=headers)
        response = web.StreamResponse(status=answer.code, headers=headers)
        try:
            await self._stream(request, response, answer.body)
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
                    await response.write(chunk)
        except ConnectionError:
            pass
        except Exception as error:
            self._env.on_failure(f"{request.method} {request.raw_path!r}", error)
            raise  # Too late for a Status: the connection is cut, so that the client sees no clean end.


async def _read(request: web.BaseRequest) -> bytes:
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    try:
        while len(body) <= BODY_LIMIT and (chunk := await request.content.readany()):
            body += chunk
    except (web.RequestPayloadError, ConnectionError) as error:
        raise errors.BadRequest(f"the body of the request could not be read: {error}") from None
    if len(body) > BODY_LIMIT:
        raise errors.RequestEntityTooLarge(f"Request entity too large: limit is {BODY_LIMIT}")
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


def _tls(credentials: Credentials) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    context.verify_mode = ssl.CERT_OPTIONAL
    try:
        context.load_verify_locations(cadata=credentials.ca_pem)
    except (ssl.SSLError, ValueError):
        raise OSError(f"{credentials.ca_certificate} is damaged; delete it to get a new authority") from None
    try:
        context.load_cert_chain(credentials.serving)
    except ssl.SSLError:
        raise OSError(f"{credentials.serving} is damaged; delete it to get a new certificate") from None
    return context


def _bind(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise OSError(f"cannot listen on port {port}: a port is a number from 0 to 65535")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise OSError(f"cannot listen on {_LOOPBACK}:{port}: {os.strerror(error.errno or 0).lower()}") from None


def _bind_near(last_port: int) -> socket.socket:
    try:
        return _bind(last_port)
    except OSError:
        return _bind(0)
