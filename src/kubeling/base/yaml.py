"""YAML whose scalars mean what they mean to kubectl, read into JSON values."""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

MAX_DEPTH = 200
MAX_ALIASED_NODES = 1_000_000
"""How many nodes a document's aliases may stand for."""

_WORDS: dict[str, object] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_MERGE, _NO_KEY = object(), object()


class YamlError(ValueError):
    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)
        self.problem, self.line = problem, line


def _plain(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "+-.0123456789":
        digits = text.replace("_", "")
        if _INTEGER.fullmatch(digits):
            return int(digits, 8) if digits.lstrip("+-")[0] == "0" and digits.lstrip("+-").isdigit() else int(digits, 0)
        if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
            return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def _scalar(event: Any) -> object:
    if event.tag == "tag:yaml.org,2002:binary":
        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except ValueError:
            raise YamlError("!!binary value contains invalid base64 data", event.start_mark.line + 1) from None
    if event.tag == "tag:yaml.org,2002:str" or not (event.tag or event.implicit[0]):
        return event.value
    return _plain(event.value)


class _Open:
    """A mapping or sequence whose end has not been read yet."""

    __slots__ = ("anchor", "key", "line", "nodes_before", "value")

    def __init__(self, value: Any, anchor: str | None, line: int, nodes_before: int) -> None:
        self.value, self.anchor, self.line, self.nodes_before = value, anchor, line, nodes_before
        self.key: object = _NO_KEY

    def add(self, item: object, line: int) -> None:
        if isinstance(self.value, list):
            self.value.append(item)
        elif self.key is _NO_KEY:
            self.key = _key(item, line)
        else:
            key, self.key = self.key, _NO_KEY
            if key is not _MERGE:
                self.value[key] = item
                return
            for merged in reversed(item) if isinstance(item, list) else [item]:
                if not isinstance(merged, dict):
                    raise YamlError("<< must be followed by a mapping or a list of mappings", line)
                self.value.update(merged)


def _key(item: object, line: int) -> object:
    if item is None or isinstance(item, dict | list):
        raise YamlError("a key must be a string, a number or a boolean (is this an unrendered template?)", line)
    if item == "<<":
        return _MERGE
    return str(item).lower() if isinstance(item, bool) else str(item)


def documents(source: bytes | str) -> Iterator[tuple[int, Any]]:
    """Each document that is not empty, with the line on which it starts. A repeated key keeps its last value."""
    try:
        yield from _build(yaml.parse(source, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise YamlError(" ".join(filter(None, [error.problem, error.context])), line) from None
    except yaml.reader.ReaderError as error:
        before = (source.encode() if isinstance(source, str) else source)[: error.position]
        raise YamlError(str(error).splitlines()[0], before.count(b"\n") + 1) from None


def _build(events: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    stack: list[_Open] = []
    anchors: dict[str, tuple[object, int]] = {}
    nodes = aliased = 0
    for event in events:
        kind, line = type(event), event.start_mark.line + 1
        if kind is yaml.ScalarEvent:
            value, anchor, before = _scalar(event), event.anchor, nodes
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) >= MAX_DEPTH:
                raise YamlError(f"nested more than {MAX_DEPTH} levels deep", line)
            stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, line, nodes))
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            done = stack.pop()
            value, anchor, before, line = done.value, done.anchor, done.nodes_before, done.line
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise YamlError(f"unknown anchor {event.anchor!r}", line)
            (value, size), anchor = anchors[event.anchor], None
            nodes, aliased = nodes + size, aliased + size
            if aliased > MAX_ALIASED_NODES:
                raise YamlError(f"aliases expand to more than {MAX_ALIASED_NODES:,} nodes", line)
        else:
            aliased = 0
            continue
        nodes += 1
        if anchor:
            anchors[anchor] = (value, nodes - before)
        if stack:
            stack[-1].add(value, line)
        elif value is not None:
            yield line, value


def load(source: bytes | str) -> Any:
    """The first document, or None."""
    return next((value for _, value in documents(source)), None)


def lines_before(text: str, path: str) -> int:
    """How many lines of the first document come before a field such as `spec.ports[0].name`, or what holds it."""
    try:
        node, line = next(yaml.compose_all(text, yaml.CSafeLoader)), 0
    except (yaml.YAMLError, StopIteration):
        return 0
    while path:
        if isinstance(node, yaml.MappingNode):
            steps = [(str(key.value), key, value) for key, value in reversed(node.value)]
        else:
            steps = [(str(i), item, item) for i, item in enumerate(node.value) if isinstance(item, yaml.Node)]
        path = path.lstrip(".[]")
        if not (step := next((each for each in steps if re.match(rf"{re.escape(each[0])}($|[].[])", path)), None)):
            break
        path, line, node = path.removeprefix(step[0]), step[1].start_mark.line, step[2]
    return line


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else "" if isinstance(_plain(text), str) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _represent_text)


def dump(value: object) -> str:
    """Plain JSON values only: dicts, lists and scalars."""
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True)
