"""Reading manifests from files, folders, text and Python values."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from kubeling.api.codec import to_json
from kubeling.api.objects import Object
from kubeling.cluster.errors import InputError

Source: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Object | Iterable[Source]"
"""A path to a file or folder (`-` is standard input), YAML text, a dict, a typed object, or a list of these."""

SUFFIXES = (".yaml", ".yml", ".json")


class Manifest(NamedTuple):
    place: str
    """Where it came from, for messages: `shop.yaml:12`."""
    document: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.document["kind"])

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self.document["metadata"])


def read_manifests(source: Source) -> list[Manifest]:
    """Raises InputError, with every problem."""
    manifests, problems = [], []
    for place, value in _values(source):
        for where, item in _items(place, value):
            if problem := _problem(item):
                problems.append(f"{where}: {problem}")
            else:
                manifests.append(Manifest(where, item))
    if problems:
        raise InputError(*problems)
    return manifests


def _values(source: Source) -> Iterator[tuple[str, object]]:
    """Each document with its place. An exception stands in for what could not be read."""
    if isinstance(source, Object | Mapping):
        yield "the object given", to_json(source)
    elif source == "-":
        yield from _parsed("standard input", sys.stdin.buffer.read())
    elif isinstance(source, str) and ("\n" in source or source.lstrip().startswith("{")):
        yield from _parsed("the text given", source)
    elif isinstance(source, str | os.PathLike):
        yield from _files(Path(source))
    else:
        for each in source:
            yield from _values(each)


def _files(path: Path) -> Iterator[tuple[str, object]]:
    files = sorted(file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
    if not files:
        yield str(path), InputError(f"the folder holds no {', '.join(SUFFIXES)} file")
    for file in files:
        try:
            yield from _parsed(str(file), file.read_bytes())
        except OSError as error:
            yield str(file), InputError(error.strerror or str(error))


def _parsed(name: str, content: bytes | str) -> Iterator[tuple[str, object]]:
    from kubeling.base import yaml

    try:
        for line, value in yaml.documents(content):
            yield f"{name}:{line}", value
    except yaml.YamlError as error:
        yield f"{name}:{error.line}" if error.line else name, InputError(f"malformed YAML or JSON: {error.problem}")


def _items(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        for index, item in enumerate(value["items"] or ()):
            yield from _items(f"{place}, items[{index}]", item)
    else:
        yield place, value


def _problem(value: object) -> str:
    if isinstance(value, InputError):
        return str(value)
    if not isinstance(value, dict):
        return "expected a Kubernetes object, with apiVersion, kind and metadata"
    for field, type in (("apiVersion", str), ("kind", str), ("metadata", dict)):
        if not (value.get(field) and isinstance(value[field], type)):
            return f"{field} is not set"
    return ""
