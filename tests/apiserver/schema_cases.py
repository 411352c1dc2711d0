"""Schemas and values, each with the errors that upstream finds. The parity tests put the same ones to upstream."""

from pathlib import Path

from kubeling.base import yaml

CASES = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes())
"""By name: the `schema` of spec, perhaps a `value` for it and an `old` one that was stored first, and `errors`."""
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}


def version(spec=ANYTHING, name="v1", status=ANYTHING, **more):
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}}
    return {"name": name, "served": True, "storage": name == "v1", "schema": schema, **more}


def definition(*versions, group="example.com", **more):
    names = {"plural": "widgets", "kind": "Widget"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": list(versions or [version()]), **more}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{spec['names']['plural']}.{group}"},
        "spec": spec,
    }


def widget(spec, api_version="example.com/v1", name="a", **metadata):
    return {"apiVersion": api_version, "kind": "Widget", "metadata": {"name": name, **metadata}, "spec": spec}


def shown(field, message):
    """Without the root of a schema's path, and without a rule, which upstream quotes in Go's names."""
    if message.startswith(('Invalid value: {"Rule"', 'Invalid value: {"rule"')):
        message = "Invalid value: " + message.partition("}: ")[2]
    return f"{field}: {message}".replace("spec.validation.openAPIV3Schema.properties[spec]", "SCHEMA")
