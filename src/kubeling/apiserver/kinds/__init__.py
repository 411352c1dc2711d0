"""A `Kind` record for every built-in resource: each module here lists those of one group in its `KINDS`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from kubeling.api.builtin import RESOURCES
from kubeling.apiserver.kind import Kind

_GROUPS = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__) if each.name != "deferred"]
_RECORDS = {kind.resource.id: kind for group in _GROUPS for kind in group.KINDS}

KINDS: tuple[Kind[Any], ...] = tuple(_RECORDS.get(each.id) or Kind(each) for each in RESOURCES)
