"""The columns and cells that `kubectl get` prints."""

import re

import pytest

from tests.parity.wire.objects import CASES, stored

AS_TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
VARYING = {
    r"^\ds$": "AGE",
    r"\d+y(\d+d)?": "YEARS",
    r"^\d{4}-.*Z$": "TIME",
    r"^(10|127)\.96\..*": "IP",
    r"test-\d+": "NAME",
}


def steady(cell):
    for pattern, word in VARYING.items():
        cell = re.sub(pattern, word, cell) if isinstance(cell, str) else cell
    return cell


def heading(column):
    """With its type unless that is string, and a star if only `-o wide` shows it."""
    return f"{column['name']}:{column['type']}".removesuffix(":string") + "*" * column["priority"]


def printed(target, manifest):
    with stored(target, manifest) as path:
        table = target.get(path, headers=AS_TABLE).ok()
    return dict(zip(map(heading, table["columnDefinitions"]), map(steady, table["rows"][0]["cells"]), strict=False))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["object"]["kind"])
def test_an_object_is_printed_in_the_columns_of_its_kind(target, case):
    assert list(printed(target, case["object"]).items()) == list(case["row"].items())


@pytest.mark.parametrize(
    ("include", "kind"), [("", "PartialObjectMetadata"), ("Object", "ServiceAccount"), ("None", None)]
)
def test_a_row_carries_as_much_of_its_object_as_was_asked_for(target, include, kind):
    (row,) = target.get(target.path("sa"), headers=AS_TABLE, includeObject=include).ok()["rows"]
    assert (row["object"] or {}).get("kind") == kind


def test_a_table_is_paged_like_a_list(target):
    target.post(target.path("sa"), {"metadata": {"name": "other"}}).ok()
    first = target.get(target.path("sa"), headers=AS_TABLE, limit=1).ok()
    second = target.get(
        target.path("sa"), headers=AS_TABLE, limit=1, **{"continue": first["metadata"]["continue"]}
    ).ok()
    assert [row["cells"][0] for page in (first, second) for row in page["rows"]] == ["default", "other"]


def test_only_the_first_event_of_a_watch_names_the_columns(target):
    with target.watch(target.path("sa"), headers=AS_TABLE, resourceVersion=0) as events:
        first = next(events)["object"]
        target.post(target.path("sa"), {"metadata": {"name": "other"}}).ok()
        second = next(events)["object"]
    assert (len(first["columnDefinitions"]), second["columnDefinitions"]) == (3, None)
    assert second["rows"][0]["cells"][0] == "other"


def test_a_scale_has_columns_of_its_own(target):
    target.kubectl("create deployment web --image web:1 --replicas 2")
    table = target.get(target.path("deploy", "web", "scale"), headers=AS_TABLE).ok()
    assert list(map(heading, table["columnDefinitions"])) == ["Name", "Desired:integer", "Available:integer", "Age"]
    assert table["rows"][0]["cells"][:3] == ["web", 2, 0]
