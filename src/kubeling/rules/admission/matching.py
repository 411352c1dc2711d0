"""Whether the rule of a webhook or a policy covers an operation on a resource."""

from typing import Any

from kubeling.api.admissionregistration_v1 import NamedRuleWithOperations, RuleWithOperations
from kubeling.api.resource import Resource

Rule = RuleWithOperations | NamedRuleWithOperations


def covers(rule: Rule, operation: str, resource: Resource[Any], subresource: str) -> bool:
    """Leaves the rule's resource names aside."""
    spellings = (entry.partition("/")[::2] for entry in rule.resources)
    return (
        _among(operation, rule.operations)
        and _among(resource.group, rule.api_groups)
        and _among(resource.version, rule.api_versions)
        and rule.scope in (None, "*", "Namespaced" if resource.namespaced else "Cluster")
        and any(plural in ("*", resource.plural) and part in ("*", subresource) for plural, part in spellings)
    )


def covers_name(rule: Rule, name: str) -> bool:
    return isinstance(rule, RuleWithOperations) or not rule.resource_names or name in rule.resource_names


def _among(value: str, listed: tuple[str, ...]) -> bool:
    return value in listed or "*" in listed
