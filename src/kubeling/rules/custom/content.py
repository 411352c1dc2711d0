"""The fields of a custom resource as one frozen map, and how a schema lines up with a value."""

from collections.abc import Sequence
from typing import Any

from kubeling.api.apiextensions_v1 import CustomResourceDefinitionVersion, JSONSchemaProps
from kubeling.api.model import EMPTY, Map, replace
from kubeling.api.objects import CustomObject

Schema = JSONSchemaProps

IDENTITY = ("apiVersion", "kind", "metadata")
"""The fields that every resource has, an embedded one too, whatever its schema says."""
ANYTHING = Schema(x_kubernetes_preserve_unknown_fields=True, nullable=True)


def content_of(obj: CustomObject) -> Map[Any]:
    """Everything but its identity."""
    own = {"spec": obj.spec, "status": obj.status}
    return Map({name: value for name, value in own.items() if value is not None}) | obj.rest


def with_content(obj: CustomObject, content: Map[Any]) -> CustomObject:
    rest = content.without("spec", "status") or EMPTY
    return replace(obj, spec=content.get("spec"), status=content.get("status"), rest=rest)


def value_at(value: Any, steps: Sequence[str]) -> Any:
    """None if it is not there."""
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def with_value(value: Any, steps: Sequence[str], new: object) -> Any:
    if not steps:
        return new
    holder = value if isinstance(value, Map) else EMPTY
    return holder | {steps[0]: with_value(holder.get(steps[0]), steps[1:], new)}


def root_schema(version: CustomResourceDefinitionVersion) -> Schema:
    return (version.schema and version.schema.open_api_v3_schema) or ANYTHING


def items_of(schema: Schema) -> Schema | None:
    return schema.items if isinstance(schema.items, Schema) else None


def values_of(schema: Schema) -> Schema | None:
    """For the members of a map that `properties` does not name."""
    return schema.additional_properties if isinstance(schema.additional_properties, Schema) else None


def member_of(schema: Schema, name: str) -> Schema | None:
    return schema.properties.get(name) or values_of(schema)


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
