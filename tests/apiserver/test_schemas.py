"""Schemas, and the values that they are given, draw upstream's errors."""

import pytest

from kubeling import Cluster
from kubeling.api.errors import Invalid
from tests.apiserver.schema_cases import CASES, definition, shown, version, widget


@pytest.fixture
def cluster():
    with Cluster(nodes=0, disable="controllers,scheduler,agent") as cluster:
        yield cluster


def errors_of(cluster, case):
    cluster.apply([definition(), widget(case.get("old"))])
    try:
        cluster.patch("crd", "widgets.example.com", {"spec": {"versions": [version(case["schema"])]}}, type="merge")
        if "value" in case:
            cluster.patch("widgets", "a", [{"op": "add", "path": "/spec", "value": case["value"]}])
    except Invalid as error:
        return sorted({shown(cause.field, cause.message) for cause in error.status.details.causes})
    return []


@pytest.mark.parametrize("name", CASES)
def test_schemas_and_values_are_checked(cluster, name):
    assert errors_of(cluster, CASES[name]) == CASES[name]["errors"]
