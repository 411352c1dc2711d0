"""Admission plugins, a file each, in upstream's order."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from kubeling.apiserver.admission.chain import Chain, Plugin
from kubeling.apiserver.admission.default_toleration_seconds import DefaultTolerationSeconds
from kubeling.apiserver.admission.namespace_lifecycle import NamespaceLifecycle
from kubeling.apiserver.admission.service_account import ServiceAccount

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

PLUGINS: tuple[type[Plugin], ...] = (
    NamespaceLifecycle,
    ServiceAccount,
    DefaultTolerationSeconds,
)


def admission_chain(api: "ApiServer", disabled: Collection[str]) -> Chain:
    return Chain([plugin(api) for plugin in PLUGINS if plugin.__name__ not in disabled])
