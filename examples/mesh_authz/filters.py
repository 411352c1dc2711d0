"""A workload's policies, as a chain of Envoy filters."""

from collections import defaultdict
from collections.abc import Iterable

from .matchers import Listener, Message
from .policy import AuthorizationPolicy
from .rules import Translation

_ACTIONS = {"AUDIT": "LOG", "DENY": "DENY", "ALLOW": "ALLOW"}
"""In the order of the chain, with Envoy's word for each."""
_TYPES = {"rbac": "RBAC", "ext_authz": "ExtAuthz"}


def filters(policies: Iterable[AuthorizationPolicy], listener: Listener) -> list[Message]:
    """It fails closed: a rule that cannot be checked in full allows nothing, and denies by the fields that can be."""
    by_action: dict[str, dict[str, Message]] = defaultdict(dict)
    by_provider: dict[str, dict[str, Message]] = defaultdict(dict)
    for policy in policies:
        meta, spec = policy.metadata, policy.spec
        # An ALLOW filter must be there even with no rules, since it is what denies all the rest.
        rules = by_provider[spec.provider.name] if spec.action == "CUSTOM" else by_action[spec.action]
        for index, rule in enumerate(spec.rules):
            name, translated = f"{meta.namespace}/{meta.name}[{index}]", Translation(rule, listener)
            if spec.action == "CUSTOM" and translated.problems:
                by_action["DENY"][name] = translated.policy
            elif spec.action != "ALLOW" or translated.is_exact:
                rules[name] = translated.policy
    return [
        *(each for provider in sorted(by_provider) for each in _external(provider, by_provider[provider], listener)),
        *(
            _filter("rbac", listener, rules={"action": word, "policies": by_action[action]})
            for action, word in _ACTIONS.items()
            if action in by_action
        ),
    ]


def _external(provider: str, rules: dict[str, Message], listener: Listener) -> list[Message]:
    """Shadow rules decide nothing. They leave a note of a match, and the provider is asked if the note is there."""
    prefix = f"{provider}_"
    marker = _filter("rbac", listener, shadowRules={"action": "DENY", "policies": rules}, shadowRulesStatPrefix=prefix)
    note = {
        "filter": marker["name"],
        "path": [{"key": f"{prefix}shadow_effective_policy_id"}],
        "value": {"presentMatch": True},
    }
    service = {"envoyGrpc": {"clusterName": provider}}
    return [marker, _filter("ext_authz", listener, grpcService=service, filterEnabledMetadata=note)]


def _filter(name: str, listener: Listener, **config: object) -> Message:
    place = f"filters.{'http' if listener.http else 'network'}.{name}"
    header = {"@type": f"type.googleapis.com/envoy.extensions.{place}.v3.{_TYPES[name]}"}
    statistics = {} if listener.http else {"statPrefix": "tcp."}
    return {"name": f"envoy.{place}", "typedConfig": header | statistics | config}
