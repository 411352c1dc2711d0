"""A `Kind` record for every built-in resource, a file for each group."""

from typing import Any

from kubeling.api.builtin import RESOURCES
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.kinds import apps, batch, core, events, pods, rbac, services

_GROUPS = (
    apps,
    batch,
    core,
    events,
    pods,
    rbac,
    services,
)
_RECORDS = {kind.resource.id: kind for group in _GROUPS for kind in group.KINDS}

KINDS: tuple[Kind[Any], ...] = tuple(_RECORDS.get(resource.id) or Kind(resource) for resource in RESOURCES)
