"""OpenAPI documents, which clients read to validate, explain and patch."""

import gzip
from functools import cache
from importlib.resources import files

from kubeling.api.codec import encode, parse_json
from kubeling.apiserver.registry import Registry
from kubeling.server.documents import cacheable
from kubeling.server.exchange import Answer, Call
from kubeling.server.options import Parameters

_FOLDER = files("kubeling.api") / "data/openapi"


@cache
def _builtin_hashes() -> dict[str, str]:
    return dict(parse_json((_FOLDER / "index.json").read_bytes()))


def _builtin(path: str) -> bytes:
    return gzip.decompress((_FOLDER / f"{path.replace('/', '_')}.json.gz").read_bytes())


class OpenApi:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def answer(self, path: str, call: Call) -> Answer | None:
        """None for a path that has no document."""
        hashes = _builtin_hashes()
        if path == "openapi/v2":
            return Answer(b"", content_type="application/octet-stream")
        if path == "openapi/v3":
            paths = {each: {"serverRelativeURL": f"/{path}/{each}?hash={hash}"} for each, hash in hashes.items()}
            return Answer(encode({"paths": paths}))
        if (name := path.removeprefix("openapi/v3/")) not in hashes:
            return None
        asked = Parameters(call.query).text("hash")
        if asked not in ("", hashes[name]):
            return Answer(b"", 301, headers=(("Location", f"/{path}?hash={hashes[name]}"),))
        return cacheable(call, _builtin(name), policy="public, immutable, max-age=31536000" if asked else "no-cache")
