"""Validation of RuntimeClasses."""

from kubeling.api import field_errors as error
from kubeling.api.model import replace
from kubeling.api.node_v1 import Overhead, RuntimeClass, Scheduling
from kubeling.rules.validation import values as v
from kubeling.rules.validation.core.resources import overhead
from kubeling.rules.validation.engine import (
    Errors,
    blames,
    checks,
    rule,
)

checks(RuntimeClass, handler=v.dns_label)
checks(Scheduling, node_selector=v.labels)
blames(Scheduling, tolerations="tolerations.tolerations")


@rule(Overhead)
def _amounts(fixed: Overhead) -> Errors:
    return overhead("", fixed.pod_fixed)


@rule(Scheduling)
def _distinct_tolerations(scheduling: Scheduling) -> Errors:
    for index, _ in v.repeats(replace(each, toleration_seconds=None) for each in scheduling.tolerations):
        yield error.duplicate(f"tolerations[{index}]", scheduling.tolerations[index])
