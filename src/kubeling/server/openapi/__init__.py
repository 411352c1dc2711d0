"""OpenAPI documents, which clients read to validate, explain and patch."""

from functools import cached_property

from kubeling.api.codec import encode, parse_json
from kubeling.apiserver.registry import Registry
from kubeling.server.discovery import path_of
from kubeling.server.documents import cacheable, digest
from kubeling.server.exchange import Answer, Call
from kubeling.server.openapi import builtin, custom, swagger
from kubeling.server.options import Parameters

_V2, _V3 = "openapi/v2", "openapi/v3"


class OpenApi:
    """Of the registry as it stands. Each document is made when it is first asked for."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def answer(self, path: str, call: Call) -> Answer | None:
        """None for a path that has no document."""
        if path == _V2:
            # kubectl asks for protobuf only to validate on its own side. Given no schemas, it leaves that to us.
            wants_protobuf = "protobuf" in call.headers.get("Accept", "")
            return Answer(b"", content_type="application/octet-stream") if wants_protobuf else cacheable(call, self._v2)
        if path == _V3:
            return Answer(encode({"paths": {name: {"serverRelativeURL": self._url(name)} for name in self._hashes}}))
        if (name := path.removeprefix(f"{_V3}/")) not in self._hashes:
            return None
        asked = Parameters(call.query).text("hash")
        if asked not in ("", self._hashes[name]):
            return Answer(b"", 301, headers=(("Location", self._url(name)),))
        return cacheable(call, self._v3(name), policy="public, immutable, max-age=31536000" if asked else "no-cache")

    def _url(self, name: str) -> str:
        return f"/{_V3}/{name}?hash={self._hashes[name]}"

    def _v3(self, name: str) -> bytes:
        return self._custom.get(name) or builtin.document(name)

    @cached_property
    def _v2(self) -> bytes:
        return encode(swagger.merged(parse_json(self._v3(name)) for name in self._hashes))

    @cached_property
    def _hashes(self) -> dict[str, str]:
        return builtin.hashes() | {name: digest(document) for name, document in self._custom.items()}

    @cached_property
    def _custom(self) -> dict[str, bytes]:
        documents: dict[str, custom.Document] = {}
        for resource in self._registry.resources:
            if definition := self._registry[resource.id].kind.definition:
                if (name := path_of(resource)) not in documents:
                    documents[name] = parse_json(builtin.document(name)) if name in builtin.hashes() else custom.blank()
                custom.describe(documents[name], resource, definition)
        return {name: encode(document) for name, document in documents.items()}
