"""Label selectors and field selectors: parsing, matching and printing."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from kubeling.api import names
from kubeling.api.meta_v1 import LabelSelector
from kubeling.api.model import Map, Struct

_KEY, _VALUE = r"[^\s!=<>(),]+", r"[^\s!=<>(),]*"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*(?P<sign>==|!=|=|>|<)\s*(?P<value>{_VALUE})|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?)\s*(?P<end>,|\Z)"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_FIELD_TERM = re.compile(r"(?:\\.|[^,])+", re.DOTALL)
_FIELD_PARTS = re.compile(r"(.*?)(!=|==|=)((?:\\[\\,=]|[^\\=])*)", re.DOTALL)


class Requirement(NamedTuple):
    key: str
    operator: str
    """In, NotIn, Exists, DoesNotExist, Gt or Lt. Any other matches nothing."""
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value and len(self.values) == 1 and all(map(_INTEGER.fullmatch, (value, *self.values))):
                return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])
        return False

    def __str__(self) -> str:
        key, operator, values = self
        if operator in ("Exists", "DoesNotExist"):
            return key if operator == "Exists" else f"!{key}"
        if len(values) == 1:
            return key + {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}.get(operator, operator) + values[0]
        return f"{key} {operator.lower()} ({','.join(sorted(values))})"


class Selector(Struct):
    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 (a generator would double the cost of a hot call)
            if not requirement.matches(labels):
                return False
        return True

    def exact_labels(self) -> list[tuple[str, str]]:
        """Labels that everything selected must carry, by which an index can narrow the search."""
        return [
            (key, values[0]) for key, operator, values in self.requirements if operator == "In" and len(values) == 1
        ]

    def __str__(self) -> str:
        return ",".join(map(str, sorted(self.requirements)))


EVERYTHING = Selector()
NOTHING = Selector((Requirement("x", "Exists"), Requirement("x", "DoesNotExist")))


@lru_cache(16384)
def selector(source: LabelSelector | Map[str] | None) -> Selector:
    """A selector as objects spell it. None selects nothing, and an empty one everything."""
    if source is None:
        return NOTHING
    labels, expressions = (source, ()) if isinstance(source, Map) else (source.match_labels, source.match_expressions)
    exact = [Requirement(key, "In", (value,)) for key, value in sorted(labels.items())]
    return Selector((*exact, *(Requirement(term.key, term.operator, term.values) for term in expressions)))


@lru_cache(1024)
def parse_selector(text: str) -> Selector:
    """A selector as `kubectl -l` spells it. Raises ValueError."""
    requirements: list[Requirement] = []
    position, more = 0, bool(text.strip())
    while more:
        if not (term := _TERM.match(text, position)):
            raise ValueError(f"unable to parse requirement: {text[position:]!r} is not a label selector")
        requirements.append(_requirement(term))
        position, more = term.end(), bool(term["end"])
    return Selector(tuple(requirements))


def _requirement(term: re.Match[str]) -> Requirement:
    key, sign = term["absent"] or term["key"], term["sign"] or term["word"]
    listed = term["values"].split(",") if term["word"] else [term["value"]] if sign else []
    values = tuple(value.strip() for value in listed)
    operator = _OPERATORS[sign] if sign else "DoesNotExist" if term["absent"] else "Exists"
    if complaints := names.qualified_name(key):
        raise ValueError(f'unable to parse requirement: <nil>: Invalid value: "{key}": {"; ".join(complaints)}')
    for index, value in enumerate(values):
        if operator in ("Gt", "Lt") and not _INTEGER.fullmatch(value):
            complaints = ("for 'Gt', 'Lt' operators, the value must be an integer",)
        if complaints := complaints or names.label_value(value):
            blamed = f'values[{index}][{key}]: Invalid value: "{value}"'
            raise ValueError(f"unable to parse requirement: {blamed}: {'; '.join(complaints)}")
    return Requirement(key, operator, values)


class FieldTerm(NamedTuple):
    field: str
    equal: bool
    value: str


class FieldSelector(Struct):
    terms: tuple[FieldTerm, ...] = ()

    def matches(self, read: Callable[[str], str]) -> bool:
        return all((read(field) == value) == equal for field, equal, value in self.terms)

    def __str__(self) -> str:
        return ",".join(
            field + ("=" if equal else "!=") + re.sub(r"([\\,=])", r"\\\1", value) for field, equal, value in self.terms
        )


ANY_FIELDS = FieldSelector()


@lru_cache(1024)
def parse_field_selector(text: str) -> FieldSelector:
    """Raises ValueError."""
    terms = []
    for term in _FIELD_TERM.findall(text):
        parts = _FIELD_PARTS.fullmatch(term)
        if not parts or "=" in parts[1]:
            raise ValueError(f"invalid selector: '{text}'; can't understand '{term}'")
        terms.append(FieldTerm(parts[1], parts[2] != "!=", re.sub(r"\\(.)", r"\1", parts[3])))
    return FieldSelector(tuple(terms))
