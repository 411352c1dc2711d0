"""The resource.k8s.io group."""

from dataclasses import replace as varied
from operator import attrgetter
from typing import Any

from kubeling.api import resource_v1 as resource
from kubeling.api.catalog import resource_of
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.kinds.deferred import on_update
from kubeling.apiserver.served import STATUS, status_alone

KINDS: tuple[Kind[Any], ...] = (
    Kind(resource_of(resource.DeviceClass), generation=("spec",), returns_deleted=True),
    Kind(
        resource_of(resource.ResourceClaim),
        subresources={"status": varied(STATUS, prepare=status_alone, validate=on_update("resource:claim_status"))},
        immutable=("spec",),
        returns_deleted=True,
    ),
    Kind(resource_of(resource.ResourceClaimTemplate), immutable=("spec",), returns_deleted=True),
    Kind(
        resource_of(resource.ResourceSlice),
        immutable=("spec.pool.name", "spec.driver", "spec.nodeName"),
        generation=("spec",),
        fields={"spec.nodeName": lambda each: each.spec.node_name or "", "spec.driver": attrgetter("spec.driver")},
        returns_deleted=True,
    ),
)
