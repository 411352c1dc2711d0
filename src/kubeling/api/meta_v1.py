"""The types of meta/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

import msgspec

from kubeling.api.model import (
    EMPTY,
    FieldsV1,
    Int32,
    Int64,
    Map,
    Merge,
    Struct,
    Time,
    always,
)


class ListMeta(Struct, kw_only=True):
    self_link: str = ""
    resource_version: str = ""
    continue_: str = msgspec.field(default="", name="continue")
    remaining_item_count: Int64 | None = None


class StatusCause(Struct, kw_only=True):
    reason: str = ""
    message: str = ""
    field: str = ""


class StatusDetails(Struct, kw_only=True):
    name: str = ""
    group: str = ""
    kind: str = ""
    uid: str = ""
    causes: tuple[StatusCause, ...] = ()
    retry_after_seconds: Int32 = 0


class Status(Struct, kw_only=True):
    kind: str = always("Status")
    api_version: str = always("v1")
    metadata: ListMeta = always(ListMeta())
    status: str = ""
    message: str = ""
    reason: str = ""
    details: StatusDetails | None = None
    code: Int32 = 0


class Preconditions(Struct, kw_only=True):
    uid: str | None = None
    resource_version: str | None = None


class DeleteOptions(Struct, kw_only=True):
    kind: str = always("DeleteOptions")
    api_version: str = always("v1")
    grace_period_seconds: Int64 | None = None
    preconditions: Preconditions | None = None
    orphan_dependents: bool | None = None
    propagation_policy: str | None = None
    dry_run: tuple[str, ...] = ()
    ignore_store_read_error_with_cluster_breaking_potential: bool | None = None


class LabelSelectorRequirement(Struct, kw_only=True):
    key: str = always("")
    operator: str = always("")
    values: tuple[str, ...] = ()


class LabelSelector(Struct, kw_only=True):
    atomic = True
    match_labels: Map[str] = EMPTY
    match_expressions: tuple[LabelSelectorRequirement, ...] = ()


class OwnerReference(Struct, kw_only=True):
    atomic = True
    api_version: str = always("")
    kind: str = always("")
    name: str = always("")
    uid: str = always("")
    controller: bool | None = None
    block_owner_deletion: bool | None = None


class ManagedFieldsEntry(Struct, kw_only=True):
    manager: str = ""
    operation: str = ""
    api_version: str = ""
    time: Time | None = None
    fields_type: str = ""
    fields_v1: FieldsV1 | None = None
    subresource: str = ""


class ObjectMeta(Struct, kw_only=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    self_link: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: Int64 = 0
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: Int64 | None = None
    labels: Map[str] = EMPTY
    annotations: Map[str] = EMPTY
    owner_references: Annotated[
        tuple[OwnerReference, ...], Merge(apply="map", keys=("uid",), strategy="merge", patch_key="uid")
    ] = ()
    finalizers: Annotated[tuple[str, ...], Merge(apply="set", strategy="merge")] = ()
    managed_fields: tuple[ManagedFieldsEntry, ...] = ()


class Condition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    observed_generation: Int64 = 0
    last_transition_time: Time | None = always(None)
    reason: str = always("")
    message: str = always("")


class FieldSelectorRequirement(Struct, kw_only=True):
    key: str = always("")
    operator: str = always("")
    values: tuple[str, ...] = ()
