"""Fits raw JSON to a type as Go's decoder does: nulls are dropped, unknown fields noted, wrong types named."""

import base64
import contextlib
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from kubeling.api.quantity import canonical
from kubeling.api.schema import Shape, fields_of

_JSON_NAMES = {
    dict: "object",
    list: "array",
    tuple: "array",
    str: "string",
    bool: "bool",
    int: "number",
    float: "number",
    type(None): "null",
}
_ACCEPTS = {"struct": "object", "map": "object", "fields": "object", "list": "array", "boolean": "bool"}
_ACCEPTS |= dict.fromkeys(["string", "bytes", "time", "microtime"], "string")
_ACCEPTS |= dict.fromkeys(["int32", "int64", "number"], "number")
_ZEROS: dict[str, Any] = {"object": {}, "array": [], "string": "", "bool": False, "number": 0}
_GO_NAMES = {"boolean": "bool", "bytes": "[]uint8", "number": "float64", "time": "string", "microtime": "string"}
_LIMITS = {"int32": 2**31, "int64": 2**63}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,](?P<decimals>\d+))?(?:Z|[+-]\d\d:\d\d)", re.ASCII)
_LAYOUT = [
    (element, r"\d" * len(element) if element.isdigit() else element)
    for element in re.split("([-T:])", "2006-01-02T15:04:05")
]


class Mismatch(NamedTuple):
    path: str
    problem: str


def parse_time(value: Any, micro: bool = False) -> datetime:
    """RFC 3339 as strictly as Go reads it. With `micro`, exactly six decimals."""
    parts = _TIME.fullmatch(value) if isinstance(value, str) else None
    if parts and (not micro or len(parts["decimals"] or "") == 6):
        with contextlib.suppress(ValueError, OverflowError):
            return datetime.fromisoformat(value).astimezone(UTC)
    raise ValueError(f'parsing time "{value}"{_time_fault(str(value), micro)}')


def _time_fault(rest: str, micro: bool) -> str:
    layout = [*_LAYOUT, (".000000", r"[.,]\d{6}") if micro else ("", r"([.,]\d+)?"), ("Z07:00", r"Z|[+-]\d\d:\d\d")]
    for element, pattern in layout:
        if not (found := re.match(pattern, rest, re.ASCII)):
            return f' as "{"".join(name for name, _ in layout)}": cannot parse "{rest}" as "{element}"'
        rest = rest[found.end() :]
    return f': extra text: "{rest}"' if rest else ": out of range"


def parse_quantity(value: Any) -> str:
    return canonical(value.strip() if isinstance(value, str) else "0" if value is None else repr(value))


def json_name(value: object) -> str:
    return "object" if isinstance(value, dict) else _JSON_NAMES.get(type(value), type(value).__name__)


def _go_name(shape: Shape) -> str:
    if shape.form == "struct":
        return f"{shape.type.__module__.rsplit('_', 1)[-1]}.{shape.type.__name__}"
    if shape.form in ("list", "map"):
        return ("[]" if shape.form == "list" else "map[string]") + _go_name(shape.item)
    return _GO_NAMES.get(shape.form, shape.form)


def _cast(number: float, limit: int) -> float:
    """As Go narrows a whole number: it wraps around. Past 64 bits it was a float, which becomes the least int64."""
    if number != int(number):
        return number
    wide = int(number) if abs(number) < 2**63 else -(2**63)
    return (wide + limit) % (2 * limit) - limit


class Conformer:
    """One walk. Whatever is unknown or wrong is left out of its result and listed by path."""

    def __init__(self, casts: bool) -> None:
        self._casts = casts
        self.unknown: list[str] = []
        self.mismatches: list[Mismatch] = []

    def conform(self, value: Any, shape: Shape, path: str = "", owner: str = "") -> Any:
        if shape.form == "json":
            return value
        found = json_name(value)
        if is_union := shape.form == "union":
            if found not in ("object", "array") and shape.members[-1].form == "list":
                return []  # Where a schema or a list belongs, Go reads anything else as neither.
            shape = next((choice for choice in shape.members if _ACCEPTS[choice.form] == found), shape.item)
            if shape.form == "struct":  # Go reads these with a decoder of their own, which passes over unknown fields.
                known = len(self.unknown)
                value = self.conform(value, shape, path, owner)
                del self.unknown[known:]
                return value
        if value is None:
            return _ZEROS.get(_ACCEPTS.get(shape.form, "number"))
        try:
            if shape.form == "quantity":
                return parse_quantity(value)
            if self._casts and not is_union and found == "number" and shape.form in _LIMITS:
                value = _cast(value, _LIMITS[shape.form])
            if found == _ACCEPTS[shape.form] and self._in_range(value, shape):
                return self._inside(value, shape, path, owner)
            found += f" {value}" if found == _ACCEPTS[shape.form] else ""
            where = f"struct field {owner}.{path}" if path else "value"
            raise ValueError(f"json: cannot unmarshal {found} into Go {where} of type {_go_name(shape)}")
        except ValueError as error:
            self.mismatches.append(Mismatch(path, str(error)))
            return None

    @staticmethod
    def _in_range(value: Any, shape: Shape) -> bool:
        limit = _LIMITS.get(shape.form)
        return limit is None or (isinstance(value, int) and -limit <= value < limit)

    def _inside(self, value: Any, shape: Shape, path: str, owner: str) -> Any:
        match shape.form:
            case "struct":
                return self._struct(value, shape.type, f"{path}." if path else "")
            case "list":
                return [self.conform(item, shape.item, f"{path}[{i}]", owner) for i, item in enumerate(value)]
            case "map":
                return {key: self.conform(item, shape.item, f"{path}.{key}", owner) for key, item in value.items()}
            case "time" | "microtime":
                parse_time(value, shape.form == "microtime")
            case "bytes":
                return self._base64(value.replace("\n", "").replace("\r", ""))
        return value

    def _base64(self, text: str) -> str:
        try:
            return base64.b64encode(base64.b64decode(text, validate=True)).decode()
        except ValueError:
            stray = re.search("[^A-Za-z0-9+/]", text)
            problem = f"illegal base64 data at input byte {stray.start() if stray else len(text) // 4 * 4}"
            raise ValueError(f"error decoding from json: {problem}" if self._casts else problem) from None

    def _struct(self, value: dict[str, Any], cls: type[msgspec.Struct], prefix: str) -> dict[str, Any]:
        fields, result = fields_of(cls), {}
        for key, item in value.items():
            if key not in fields:
                self.unknown.append(prefix + str(key))
            elif item is not None:
                result[key] = self.conform(item, fields[key].shape, prefix + key, cls.__name__)
        return result
