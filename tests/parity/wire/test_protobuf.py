"""Upstream's protobuf encoding of an object decodes to what its JSON does."""

import pytest

from kubeling.api.catalog import type_of
from kubeling.api.codec import decode, from_json
from kubeling.server import protobuf
from tests.parity.wire.objects import CASES, stored
from tools.waiting import eventually

SPEC = {
    "type": "object",
    "additionalProperties": {"type": "array", "items": {"type": "number", "minimum": 0, "enum": [1.5]}},
    "default": {"a": [1.5]},
    "x-kubernetes-map-type": "atomic",
}
SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "gauges.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"plural": "gauges", "kind": "Gauge"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
    },
}


@pytest.mark.setup(only="reference")
@pytest.mark.parametrize("manifest", [DEFINITION, *(case["object"] for case in CASES)], ids=lambda each: each["kind"])
def test_protobuf_and_json_hold_the_same_object(target, manifest):
    cls = type_of(manifest["apiVersion"], manifest["kind"])

    def agree():
        packed = target.get(path, headers={"Accept": "application/vnd.kubernetes.protobuf"}).body
        assert from_json(protobuf.parse(packed, cls), cls) == decode(target.get(path).body, cls)

    with stored(target, manifest) as path:
        eventually(agree)  # The server may write a status between the two reads.
