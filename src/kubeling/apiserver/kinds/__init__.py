"""A `Kind` record for every built-in resource, a file for each group."""

from typing import Any

from kubeling.api.builtin import RESOURCES
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.kinds import (
    admissionregistration,
    apiextensions,
    apiregistration,
    apps,
    autoscaling,
    batch,
    certificates,
    core,
    events,
    flowcontrol,
    networking,
    pods,
    policy,
    rbac,
    resource,
    reviews,
    services,
    storage,
)

_GROUPS = (
    admissionregistration,
    apiextensions,
    apiregistration,
    apps,
    autoscaling,
    batch,
    certificates,
    core,
    events,
    flowcontrol,
    networking,
    pods,
    policy,
    rbac,
    resource,
    reviews,
    services,
    storage,
)
_RECORDS = {kind.resource.id: kind for group in _GROUPS for kind in group.KINDS}

KINDS: tuple[Kind[Any], ...] = tuple(_RECORDS.get(each.id) or Kind(each) for each in RESOURCES)
