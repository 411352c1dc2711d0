"""The core group, but for pods and events."""

from operator import attrgetter
from typing import Any

from kubeling.api import names
from kubeling.api.catalog import resource_of
from kubeling.api.core_v1 import Namespace, NamespaceSpec, NamespaceStatus, Node, ServiceAccount
from kubeling.api.model import replace
from kubeling.apiserver.kind import Kind, Strategy, Write


def _prepare_namespace(write: Write[Namespace]) -> Namespace:
    if write.old:
        return replace(write.new, spec=write.old.spec)
    finalizers = tuple(dict.fromkeys((*write.new.spec.finalizers, "kubernetes")))
    return replace(write.new, spec=NamespaceSpec(finalizers=finalizers), status=NamespaceStatus(phase="Active"))


KINDS: tuple[Kind[Any], ...] = (
    Kind(
        resource_of(Namespace),
        Strategy(prepare=_prepare_namespace),
        subresources={
            "finalize": Strategy(prepare=lambda write: replace(write.new, status=(write.old or write.new).status))
        },
        check_name=names.dns_label,
        fields={"status.phase": attrgetter("status.phase")},
        on_deleting=lambda write: replace(write.new, status=replace(write.new.status, phase="Terminating")),
        held=lambda namespace: bool(namespace.spec.finalizers),
        returns_deleted=True,
    ),
    Kind(
        resource_of(Node),
        fields={"spec.unschedulable": lambda node: str(node.spec.unschedulable).lower()},
        status_on_create=True,
    ),
    Kind(resource_of(ServiceAccount), returns_deleted=True),
)
