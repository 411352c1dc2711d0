"""CustomResourceDefinitions and their objects."""

import pytest

from tests.apiserver.schema_cases import CASES, definition, shown, version, widget
from tests.rules.cel_cases import TRUTHS
from tools.waiting import eventually

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Widgets:
    def __init__(self, target, *versions, **more):
        self.target, self.group = target, f"{target.namespace}.example.com"
        self.api_version, self.definition = f"{self.group}/v1", f"{DEFINITIONS}/widgets.{self.group}"
        self.path = f"/apis/{self.api_version}/namespaces/{target.namespace}/widgets"
        self.response = target.post(DEFINITIONS, definition(*versions, group=self.group, **more))
        if self.response.code == 201:
            eventually(lambda: target.get(self.path).code == 200)

    def create(self, spec, name="a", **metadata):
        """By apply, which upstream does not delay in a definition's first seconds."""
        body = widget(spec, self.api_version, name, **metadata)
        return self.target.patch(f"{self.path}/{name}", body, "apply", fieldManager="test")

    def redefine(self, schema):
        """Returns once the schema is in force."""
        status = {"type": "object", "default": {}}
        self.target.patch(self.definition, {"spec": {"versions": [version(schema, status=status)]}}).ok()
        eventually(lambda: "status" in self.target.get(f"{self.path}/a").json)


def errors_of(target, case):
    widgets = Widgets(target, version() if "old" in case else version(case["schema"]))
    response = widgets.response
    if "old" in case:
        widgets.create(case["old"]).ok()
        widgets.redefine(case["schema"])
        response = target.patch(f"{widgets.path}/a", [{"op": "add", "path": "/spec", "value": case["value"]}], "json")
    elif "value" in case and response.code == 201:
        response = target.post(widgets.path, widget(case["value"], widgets.api_version))
    assert response.code in (200, 201, 422), response.text
    causes = response.json["details"]["causes"] if response.code == 422 else ()
    return sorted({shown(cause["field"], cause["message"]) for cause in causes})


@pytest.mark.parametrize("name", CASES)
def test_schemas_and_values_are_checked(target, name):
    assert errors_of(target, CASES[name]) == CASES[name]["errors"]


def test_rules_have_kubernetes_libraries(target):
    widgets = Widgets(target, version({"type": "object", "x-kubernetes-validations": [{"rule": it} for it in TRUTHS]}))
    widgets.response.ok()
    widgets.create({}).ok()
