"""One rule, as a policy of Envoy's RBAC. What cannot be checked is left out, and the result says so."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .matchers import Listener, Message, attribute
from .policy import Fields, Rule

_SOURCE = {
    "principals": "source.principal",
    "namespaces": "source.namespace",
    "ipBlocks": "source.ip",
    "remoteIpBlocks": "remote.ip",
}
_OPERATION = {
    "hosts": "request.host",
    "methods": "request.method",
    "paths": "request.path",
    "ports": "destination.port",
}


class _Test(NamedTuple):
    written: str
    """Its name in the policy."""
    key: str
    values: tuple[str, ...]
    negated: bool


class Translation:
    def __init__(self, rule: Rule, listener: Listener) -> None:
        self._listener = listener
        self.problems: list[str] = []
        self.is_exact = True
        """If not, `policy` matches more requests than the rule does."""
        sources = [list(_tests(each.source, _SOURCE)) for each in rule.from_]
        operations = [list(_tests(each.operation, _OPERATION)) for each in rule.to]
        conditions = [
            _Test(each.key, each.key, values, negated)
            for each in rule.when
            for values, negated in [(each.values, False), (each.not_values, True)]
            if values
        ]
        of_peer, of_request = self._matchers(conditions)
        self.policy: Message = {
            "principals": [_all("Ids", self._matchers(each)[0] + of_peer) for each in sources or [[]]],
            "permissions": [_all("Rules", self._matchers(each)[1] + of_request) for each in operations or [[]]],
        }

    def _matchers(self, tests: Iterable[_Test]) -> tuple[list[Message], list[Message]]:
        """Those that are principals, and those that are permissions."""
        principals, permissions = list[Message](), list[Message]()
        for test in tests:
            try:
                tested = attribute(test.key, self._listener)
                choices = [tested.match(value) for value in test.values]
            except ValueError as error:
                self.problems.append(f"{test.written}: {error}")
                self.is_exact = False
                continue
            if tested.http_only and not self._listener.http:
                self.is_exact = False
            elif tested.of_peer:
                matcher = {"orIds": {"ids": choices}}
                principals.append({"notId": matcher} if test.negated else matcher)
            else:
                matcher = {"orRules": {"rules": choices}}
                permissions.append({"notRule": matcher} if test.negated else matcher)
        return principals, permissions


def _tests(fields: Fields, keys: dict[str, str]) -> Iterator[_Test]:
    for name, values in sorted(fields.items()):
        plain = name[3:4].lower() + name[4:] if name.startswith("not") else name
        yield _Test(name, keys.get(plain, ""), values, plain != name)


def _all(plural: str, matchers: list[Message]) -> Message:
    return {f"and{plural}": {plural.lower(): matchers}} if matchers else {"any": True}
