"""The rbac.authorization.k8s.io group."""

from typing import Any

from kubeling.api import names
from kubeling.api.catalog import BY_TYPE
from kubeling.api.rbac_v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding
from kubeling.apiserver.kind import Kind

KINDS: tuple[Kind[Any], ...] = tuple(
    Kind(BY_TYPE[cls], check_name=names.path_segment, create_on_update=True)
    for cls in (Role, RoleBinding, ClusterRole, ClusterRoleBinding)
)
