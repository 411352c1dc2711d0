"""Objects to JSON and back."""

from collections.abc import Callable
from datetime import UTC
from functools import cache, lru_cache
from typing import Any, TypeVar, cast, get_args

import msgspec

from kubeling.api import model
from kubeling.api.conform import Conformer, Mismatch, parse_quantity, parse_time
from kubeling.api.model import EMPTY, FieldsV1, Map, MicroTime, freeze
from kubeling.api.objects import CustomObject, Object
from kubeling.api.schema import Shape

S = TypeVar("S", bound=msgspec.Struct)

_CUSTOM_FIELDS = ("kind", "apiVersion", "metadata", "spec", "status")
_NULL_WHEN_EMPTY = {
    "ClusterRole": [b'"rules":'],
    "CSINode": [b'"drivers":', b'"topologyKeys":'],
    "EndpointSlice": [b'"ports":'],
    "LimitRange": [b'"limits":'],
    "ResourceClaim": [b'"conditions":'],
    "Role": [b'"rules":'],
}
"""Lists that may be empty and lack `omitempty`, which Go then writes as null.

An EndpointSlice's `endpoints` is one too, but stays `[]`, since the generated Python clients raise on null there."""


class DecodeError(ValueError):
    """The JSON is malformed, or does not fit the type."""

    def __init__(self, *mismatches: Mismatch) -> None:
        super().__init__(mismatches[0].problem)
        self.mismatches = mismatches


def _encode_special(value: object) -> object:
    if isinstance(value, FieldsV1):
        return msgspec.Raw(value.json)
    if isinstance(value, MicroTime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    raise TypeError(f"a {type(value).__name__} cannot be part of a Kubernetes object")


_encode = msgspec.json.Encoder(enc_hook=_encode_special, order="deterministic").encode


def encode(value: object) -> bytes:
    """Compact JSON with sorted map keys, of an object, a part of one, or plain values."""
    if type(value) is CustomObject and value.rest:
        return b"%b,%b" % (_encode(model.replace(value, rest=EMPTY))[:-1], _encode(value.rest)[1:])
    if not isinstance(value, Object) or type(value) is CustomObject:
        return _encode(value)
    if not type(value).__module__.startswith("kubeling."):
        # A user's class gives its kind as a plain default, and defaults are left out.
        return _encode({"kind": value.kind, "apiVersion": value.api_version, **msgspec.json.decode(_encode(value))})
    json = _encode(value)
    for key in _NULL_WHEN_EMPTY.get(value.kind, ()):
        json = json.replace(key + b"[]", key + b"null")
    return json


def to_json(value: object) -> Any:
    """Fresh, plain dicts and lists."""
    return msgspec.json.decode(encode(value))


def micro_time(seconds: float) -> MicroTime:
    return MicroTime.fromtimestamp(seconds, UTC)


def _string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("expected a string")
    return value


_READERS: dict[Any, Callable[[Any], Any]] = {
    str: _string,
    model.Json: freeze,
    model.Quantity: parse_quantity,
    model.Time: lru_cache(4096)(lambda value: parse_time(value).replace(microsecond=0)),
    MicroTime: lambda value: MicroTime.combine((moment := parse_time(value, micro=True)).date(), moment.timetz()),
    FieldsV1: lambda value: FieldsV1(_encode(msgspec.convert(value, dict))),
}


def _map_reader(item: Any) -> Callable[[Any], Map[Any]]:
    read = _READERS.get(item) or (lambda value: msgspec.convert(value, item, dec_hook=_decode_special))

    def read_map(value: Any) -> Map[Any]:
        if not isinstance(value, dict):
            raise TypeError("expected an object")
        return Map({key: read(each) for key, each in value.items()}) if value else EMPTY

    return read_map


def _decode_special(annotation: Any, value: Any) -> Any:
    if (read := _READERS.get(annotation)) is None:
        read = _READERS[annotation] = _map_reader(get_args(annotation)[0])
    return read(value)


@cache
def _decoder(cls: type[S]) -> "msgspec.json.Decoder[S]":
    return msgspec.json.Decoder(cls, dec_hook=_decode_special)


def parse_json(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DecodeError(Mismatch("", f"json parse error: {error}")) from None


def decode(data: bytes, cls: type[S], unknown: list[str] | None = None) -> S:
    """Raises DecodeError. Unknown fields are dropped, and their paths added to `unknown`."""
    if cls is not CustomObject:
        try:
            return cast(S, _decoder(cls).decode(data))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass  # The slower walk accepts nulls and unknown fields, and explains the rest.
    return from_json(parse_json(data), cls, unknown)


def from_json(value: Any, cls: type[S], unknown: list[str] | None = None, *, casts: bool = False) -> S:
    """As `decode`, from plain values. `casts` makes whole numbers fit, as upstream does after a merge of its own."""
    try:
        if cls is CustomObject and isinstance(value, dict):
            known = {key: value[key] for key in _CUSTOM_FIELDS if key in value}
            value = known | {"rest": {key: item for key, item in value.items() if key not in known}}
        try:
            return msgspec.convert(value, cls, dec_hook=_decode_special)
        except msgspec.ValidationError:
            return _conform(value, cls, unknown, casts)
    except RecursionError:
        raise DecodeError(Mismatch("", "the object is nested too deeply")) from None


def _conform(value: Any, cls: type[S], unknown: list[str] | None, casts: bool) -> S:
    conformer = Conformer(casts)
    value = conformer.conform(value, Shape("struct", cls))
    if unknown is not None:
        unknown += conformer.unknown
    if conformer.mismatches:
        raise DecodeError(*conformer.mismatches)
    try:
        return msgspec.convert(value, cls, dec_hook=_decode_special)
    except msgspec.ValidationError as error:
        raise DecodeError(Mismatch("", str(error))) from None


def recast(value: msgspec.Struct, cls: type[S]) -> S:
    """The same JSON as another class, such as a user's own for a custom resource."""
    return value if type(value) is cls else decode(encode(value), cls)
