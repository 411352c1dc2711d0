"""The types of apiextensions/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from typing import Annotated

import msgspec

from kubeling.api.model import (
    EMPTY,
    Int32,
    Int64,
    Json,
    Map,
    Merge,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class CustomResourceDefinitionNames(Struct, kw_only=True):
    plural: str = always("")
    singular: str = ""
    short_names: tuple[str, ...] = ()
    kind: str = always("")
    list_kind: str = ""
    categories: tuple[str, ...] = ()


class ExternalDocumentation(Struct, kw_only=True):
    description: str = ""
    url: str = ""


class ValidationRule(Struct, kw_only=True):
    rule: str = always("")
    message: str = ""
    message_expression: str = ""
    reason: str | None = None
    field_path: str = ""
    optional_old_self: bool | None = None


class JSONSchemaProps(Struct, kw_only=True):
    id: str = ""
    schema: str = msgspec.field(default="", name="$schema")
    ref: str | None = msgspec.field(default=None, name="$ref")
    description: str = ""
    type: str = ""
    format: str = ""
    title: str = ""
    default: Json = None
    maximum: float | None = None
    exclusive_maximum: bool = False
    minimum: float | None = None
    exclusive_minimum: bool = False
    max_length: Int64 | None = None
    min_length: Int64 | None = None
    pattern: str = ""
    max_items: Int64 | None = None
    min_items: Int64 | None = None
    unique_items: bool = False
    multiple_of: float | None = None
    enum: tuple[Json, ...] = ()
    max_properties: Int64 | None = None
    min_properties: Int64 | None = None
    required: tuple[str, ...] = ()
    items: JSONSchemaProps | tuple[JSONSchemaProps, ...] | None = None
    all_of: tuple[JSONSchemaProps, ...] = ()
    one_of: tuple[JSONSchemaProps, ...] = ()
    any_of: tuple[JSONSchemaProps, ...] = ()
    not_: JSONSchemaProps | None = msgspec.field(default=None, name="not")
    properties: Map[JSONSchemaProps] = EMPTY
    additional_properties: JSONSchemaProps | bool | None = None
    pattern_properties: Map[JSONSchemaProps] = EMPTY
    dependencies: Map[JSONSchemaProps | tuple[str, ...]] = EMPTY
    additional_items: JSONSchemaProps | bool | None = None
    definitions: Map[JSONSchemaProps] = EMPTY
    external_docs: ExternalDocumentation | None = None
    example: Json = None
    nullable: bool = False
    x_kubernetes_preserve_unknown_fields: bool | None = msgspec.field(
        default=None, name="x-kubernetes-preserve-unknown-fields"
    )
    x_kubernetes_embedded_resource: bool = msgspec.field(default=False, name="x-kubernetes-embedded-resource")
    x_kubernetes_int_or_string: bool = msgspec.field(default=False, name="x-kubernetes-int-or-string")
    x_kubernetes_list_map_keys: tuple[str, ...] = msgspec.field(default=(), name="x-kubernetes-list-map-keys")
    x_kubernetes_list_type: str | None = msgspec.field(default=None, name="x-kubernetes-list-type")
    x_kubernetes_map_type: str | None = msgspec.field(default=None, name="x-kubernetes-map-type")
    x_kubernetes_validations: Annotated[
        tuple[ValidationRule, ...], Merge(apply="map", keys=("rule",), strategy="merge", patch_key="rule")
    ] = msgspec.field(default=(), name="x-kubernetes-validations")


class CustomResourceValidation(Struct, kw_only=True):
    open_api_v3_schema: JSONSchemaProps | None = msgspec.field(default=None, name="openAPIV3Schema")


class CustomResourceSubresourceStatus(Struct, kw_only=True):
    pass


class CustomResourceSubresourceScale(Struct, kw_only=True):
    spec_replicas_path: str = always("")
    status_replicas_path: str = always("")
    label_selector_path: str | None = None


class CustomResourceSubresources(Struct, kw_only=True):
    status: CustomResourceSubresourceStatus | None = None
    scale: CustomResourceSubresourceScale | None = None


class CustomResourceColumnDefinition(Struct, kw_only=True):
    name: str = always("")
    type: str = always("")
    format: str = ""
    description: str = ""
    priority: Int32 = 0
    json_path: str = always("")


class SelectableField(Struct, kw_only=True):
    json_path: str = always("")


class CustomResourceDefinitionVersion(Struct, kw_only=True):
    name: str = always("")
    served: bool = always(False)
    storage: bool = always(False)
    deprecated: bool = False
    deprecation_warning: str | None = None
    schema: CustomResourceValidation | None = None
    subresources: CustomResourceSubresources | None = None
    additional_printer_columns: tuple[CustomResourceColumnDefinition, ...] = ()
    selectable_fields: tuple[SelectableField, ...] = ()


class ServiceReference(Struct, kw_only=True):
    namespace: str = always("")
    name: str = always("")
    path: str | None = None
    port: Int32 | None = None


class WebhookClientConfig(Struct, kw_only=True):
    url: str | None = None
    service: ServiceReference | None = None
    ca_bundle: bytes = b""


class WebhookConversion(Struct, kw_only=True):
    client_config: WebhookClientConfig | None = None
    conversion_review_versions: tuple[str, ...] = always(())


class CustomResourceConversion(Struct, kw_only=True):
    strategy: str = always("")
    webhook: WebhookConversion | None = None


class CustomResourceDefinitionSpec(Struct, kw_only=True):
    group: str = always("")
    names: CustomResourceDefinitionNames = always(CustomResourceDefinitionNames())
    scope: str = always("")
    versions: tuple[CustomResourceDefinitionVersion, ...] = always(())
    conversion: CustomResourceConversion | None = None
    preserve_unknown_fields: bool = False


class CustomResourceDefinitionCondition(Struct, kw_only=True):
    type: str = always("")
    status: str = always("")
    last_transition_time: Time | None = always(None)
    reason: str = ""
    message: str = ""


class CustomResourceDefinitionStatus(Struct, kw_only=True):
    conditions: Annotated[tuple[CustomResourceDefinitionCondition, ...], Merge(apply="map", keys=("type",))] = ()
    accepted_names: CustomResourceDefinitionNames = always(CustomResourceDefinitionNames())
    stored_versions: tuple[str, ...] = ()


class CustomResourceDefinition(Object, kw_only=True):
    kind: str = always("CustomResourceDefinition")
    api_version: str = always("apiextensions.k8s.io/v1")
    spec: CustomResourceDefinitionSpec = always(CustomResourceDefinitionSpec())
    status: CustomResourceDefinitionStatus = always(CustomResourceDefinitionStatus())
