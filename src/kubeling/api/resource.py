"""What discovery says about one resource."""

from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from kubeling.api.objects import T

ALL_VERBS = ("create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")


class Subresource(NamedTuple):
    name: str
    kind: str
    verbs: tuple[str, ...]
    api_version: str = ""
    """Of its kind, where that differs from the resource's."""


@dataclass(frozen=True, slots=True)
class Resource(Generic[T]):
    group: str
    version: str
    plural: str
    singular: str
    kind: str
    namespaced: bool
    type: type[T]
    verbs: tuple[str, ...] = ALL_VERBS
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    subresources: tuple[Subresource, ...] = ()
    list_kind: str = ""
    """Unless given, the kind followed by `List`."""

    api_version: str = field(init=False)
    name: str = field(init=False)
    """As kubectl and error messages spell it: `pods`, `deployments.apps`. The same in every version."""
    id: str = field(init=False)
    """`apps/v1/deployments`: one for each served version."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "list_kind", self.list_kind or f"{self.kind}List")
        object.__setattr__(self, "api_version", f"{self.group}/{self.version}".lstrip("/"))
        object.__setattr__(self, "name", f"{self.plural}.{self.group}".rstrip("."))
        object.__setattr__(self, "id", f"{self.api_version}/{self.plural}")

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"Resource({self.id})"

    def takes_patch(self, subresource: str) -> bool:
        found = self.subresource(subresource)
        return found is None or "patch" in found.verbs

    def subresource(self, name: str) -> Subresource | None:
        return next((subresource for subresource in self.subresources if subresource.name == name), None)

    def answers_to(self, word: str) -> bool:
        """Whether kubectl would take the word for this resource: `deploy`, `Deployment`, `deployments.v1.apps`."""
        first, _, qualifier = word.lower().partition(".")
        known = first in (self.plural, self.singular, self.kind.lower(), *self.short_names)
        return known and qualifier in ("", self.group, f"{self.version}.{self.group}")
