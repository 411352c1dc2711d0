"""A custom resource on the wire: its discovery, schema, columns and list."""

import re

import pytest

from tools.waiting import eventually

GAUGE = {
    "apiVersion": "wire.example.com/v1",
    "kind": "Gauge",
    "metadata": {"name": "a"},
    "spec": {"size": 2, "tags": ["x", "y"], "checks": [{"type": "Fit", "ok": False}, {"type": "Ready", "ok": True}]},
}
COLUMNS = [
    {"name": "Size", "type": "integer", "jsonPath": ".spec.size"},
    {"name": "Ready", "type": "string", "jsonPath": '.spec.checks[?(@.type=="Ready")].ok'},
    {"name": "Tags", "type": "string", "jsonPath": ".spec.tags", "priority": 1},
    {"name": "First", "type": "string", "jsonPath": ".spec.tags[*]"},
    {"name": "Absent", "type": "string", "jsonPath": ".status.phase"},
]
SPEC = {
    "type": "object",
    "properties": {"size": {"type": "integer", "description": "How big it is."}},
    "x-kubernetes-preserve-unknown-fields": True,
}
VERSION = {
    "name": "v1",
    "served": True,
    "storage": True,
    "deprecated": True,
    "additionalPrinterColumns": COLUMNS,
    "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}},
}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "gauges.wire.example.com"},
    "spec": {
        "group": "wire.example.com",
        "scope": "Namespaced",
        "names": {"plural": "gauges", "kind": "Gauge", "listKind": "Dashboard"},
        "versions": [VERSION],
    },
}


@pytest.fixture
def gauges(target):
    target.create(DEFINITION)
    path = eventually(lambda: target.path("gauges"))
    eventually(lambda: target.post(path, GAUGE).code == 201)
    return path


def test_its_list_has_its_own_kind_and_whole_items(target, gauges):
    response = target.get(gauges)
    assert (response.json["kind"], response.json["items"][0]["kind"]) == ("Dashboard", "Gauge")
    assert response.warnings == ["wire.example.com/v1 Gauge is deprecated"]


def test_its_table_has_the_columns_of_its_definition(target, gauges):
    table = target.get(gauges, headers={"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}).ok()
    assert [column["priority"] for column in table["columnDefinitions"]] == [0, 0, 0, 1, 0, 0]
    assert table["rows"][0]["cells"] == ["a", 2, "true", '["x","y"]', "x", None]


def test_kubectl_explains_validates_and_applies_it(target, gauges):
    eventually(lambda: "apis/wire.example.com/v1" in target.get("/openapi/v3").json["paths"])
    assert re.search(r"size\s+<integer>\s+How big it is", target.kubectl("explain gauges.spec"))
    assert 'unknown field "spek"' in target.kubectl("create -f -", stdin=GAUGE | {"spek": 1}, fails=True)
    target.kubectl("apply -f -", stdin=GAUGE | {"spec": {"size": 3}})
    assert target.get(f"{gauges}/a").ok()["spec"]["size"] == 3


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"kind": None}, 400, "Object 'Kind' is missing"),
        ({"kind": "Dial"}, 422, "must be Gauge"),
        ({"apiVersion": "wire.example.com/v2"}, 400, "does not match the expected API version"),
    ],
)
def test_its_body_must_say_what_it_is(target, gauges, change, code, words):
    response = target.post(gauges, GAUGE | change)
    assert (response.code, words in response.message) == (code, True), response
