"""The apps group."""

from typing import Any

from kubeling.api.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from kubeling.api.catalog import resource_of
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.scale import WORKLOAD_SCALING

_SCALE = WORKLOAD_SCALING.actions()

KINDS: tuple[Kind[Any], ...] = (
    Kind(
        resource_of(Deployment),
        generation=("spec", "metadata.annotations"),
        immutable=("spec.selector",),
        actions=_SCALE,
    ),
    Kind(resource_of(ReplicaSet), generation=("spec",), immutable=("spec.selector",), actions=_SCALE),
    Kind(resource_of(StatefulSet), generation=("spec",), actions=_SCALE),
    Kind(resource_of(DaemonSet), generation=("spec",), immutable=("spec.selector",)),
)
