"""Walks JSON beside its OpenAPI schema, which is how a mutation knows what else a field could hold."""

import gzip
import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

Schema = dict[str, Any]
Steps = tuple[str | int, ...]

_UNKNOWN: Schema = {}


class Site(NamedTuple):
    """One place in an object."""

    steps: Steps
    value: Any
    schema: Schema


@cache
def _components() -> dict[str, Schema]:
    documents = [file for file in (files("kubeling.api") / "data/openapi").iterdir() if file.name.endswith(".gz")]
    listed = (json.loads(gzip.decompress(file.read_bytes()))["components"]["schemas"] for file in documents)
    return {name: schema | {"title": name} for schemas in listed for name, schema in schemas.items()}


@cache
def builtin(api_version: str, kind: str) -> Schema:
    group, _, version = api_version.rpartition("/")
    wanted = {"group": group, "version": version, "kind": kind}
    return next(each for each in _components().values() if wanted in each.get("x-kubernetes-group-version-kind", ()))


def custom(version: dict[str, Any]) -> Schema:
    """Of one version of a CustomResourceDefinition."""
    schema = version["schema"]["openAPIV3Schema"]
    return schema | {"properties": schema["properties"] | {"metadata": child(builtin("v1", "Pod"), "metadata")}}


def child(schema: Schema, step: str | int) -> Schema:
    if isinstance(step, int):
        found = schema.get("items")
    else:
        found = schema.get("properties", {}).get(step, schema.get("additionalProperties"))
    if not isinstance(found, dict):
        return _UNKNOWN
    target = found.get("allOf", [found])[0].get("$ref")
    return _components()[target.rpartition("/")[2]] if target else found


def form(schema: Schema) -> str:
    """A JSON type, or something narrower: quantity, int-or-string, date-time or byte."""
    if schema.get("title", "").endswith(".Quantity"):
        return "quantity"
    if schema.get("x-kubernetes-int-or-string"):
        return "int-or-string"
    narrower = schema.get("format") in ("int-or-string", "date-time", "byte")
    return schema["format"] if narrower else schema.get("type", "")


def sites(value: Any, schema: Schema, steps: Steps = ()) -> Iterator[Site]:
    yield Site(steps, value, schema)
    if isinstance(value, dict | list):
        for step in sorted(value) if isinstance(value, dict) else range(len(value)):
            yield from sites(value[step], child(schema, step), (*steps, step))


def dotted(steps: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
