"""Generated names, finalizers, grace periods, preconditions, propagation, and what DELETE answers."""

import re

import pytest

HOLD = "example.com/hold"
POD = {"nodeName": "somewhere", "containers": [{"name": "app", "image": "app"}]}


def add(target, kind, name="a", spec=None, **metadata):
    body = {"metadata": {"name": name, **metadata}} | ({"spec": spec} if spec else {})
    target.post(target.path(kind), body).ok()
    return target.path(kind, name)


def test_a_generated_name_has_five_more_characters_and_fits(target):
    for prefix, kept in [("web-", "web-"), ("x" * 70, "x" * 58)]:
        created = target.post(target.path("configmaps"), {"metadata": {"generateName": prefix}}).ok()
        assert re.fullmatch(f"{kept}[b-z2-9]{{5}}", created["metadata"]["name"])


def test_a_generated_namespace_is_labelled_with_its_name(target):
    meta = target.post(target.path("namespaces"), {"metadata": {"generateName": "team-"}}).ok()["metadata"]
    assert meta["labels"] == {"kubernetes.io/metadata.name": meta["name"]}


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("configmaps", "Status"),
        ("secrets", "Status"),
        ("leases", "Status"),
        ("serviceaccounts", "ServiceAccount"),
        ("resourcequotas", "ResourceQuota"),
        ("resourceclaims", "ResourceClaim"),
    ],
)
def test_delete_answers_with_a_status_or_the_object(target, kind, answer):
    path = add(target, kind)
    assert target.delete(path).ok()["kind"] == answer
    assert target.delete(path).code == 404


@pytest.mark.parametrize(
    ("kind", "creates", "needs_version"),
    [
        ("configmaps", False, False),
        ("endpoints", True, False),
        ("limitranges", True, False),
        ("roles", True, False),
        ("leases", True, True),
        ("poddisruptionbudgets", False, True),
    ],
)
def test_what_a_put_without_a_version_does(target, kind, creates, needs_version):
    assert target.put(target.path(kind, "new"), {"metadata": {"name": "new"}}).code == (201 if creates else 404)
    assert target.put(add(target, kind), {"metadata": {"name": "a"}}).code == (422 if needs_version else 200)


def test_a_finalizer_holds_an_object_until_it_is_removed(target):
    path = add(target, "configmaps", finalizers=[HOLD])
    meta = target.delete(path).ok()["metadata"]
    assert ("deletionTimestamp" in meta, meta["deletionGracePeriodSeconds"]) == (True, 0)
    assert target.post(target.path("configmaps"), {"metadata": {"name": "a"}}).message.startswith("object is being")
    assert target.patch(path, {"metadata": {"finalizers": [HOLD, "example.com/more"]}}).code == 422
    target.patch(path, {"metadata": {"finalizers": None}}).ok()
    assert target.get(path).code == 404


def test_a_grace_period_can_be_shortened_but_not_prolonged(target):
    path = add(target, "pods", spec=POD)
    periods = [
        target.delete(path, {"gracePeriodSeconds": asked}).ok()["metadata"]["deletionGracePeriodSeconds"]
        for asked in (None, 60, 20, 0)
    ]
    assert (periods, target.get(path).code) == ([30, 30, 20, 0], 404)


@pytest.mark.parametrize("field", ["uid", "resourceVersion"])
def test_a_precondition_must_hold(target, field):
    path = add(target, "configmaps")
    assert target.delete(path, {"preconditions": {field: "1"}}).reason == "Conflict"
    assert target.delete(path, {"preconditions": {field: target.get(path).ok()["metadata"][field]}}).code == 200


@pytest.mark.parametrize(
    ("options", "finalizers"),
    [
        ({"propagationPolicy": "Foreground"}, ["foregroundDeletion"]),
        ({"propagationPolicy": "Orphan"}, ["orphan"]),
        ({"orphanDependents": True}, ["orphan"]),
        ({"propagationPolicy": "Background"}, None),
    ],
)
def test_a_propagation_policy_becomes_a_finalizer(target, options, finalizers):
    path = add(target, "configmaps")
    target.delete(path, options).ok()
    assert target.get(path).json["metadata"].get("finalizers") == finalizers


def test_a_dry_delete_leaves_the_object(target):
    path = add(target, "configmaps")
    target.delete(path, {"dryRun": ["All"]}).ok()
    assert target.get(path).code == 200


def test_deleting_a_collection_takes_what_is_selected(target):
    add(target, "secrets", "gone", labels={"old": "yes"})
    add(target, "secrets", "held", labels={"old": "yes"}, finalizers=[HOLD])
    add(target, "secrets", "kept")
    answer = target.delete(target.path("secrets"), labelSelector="old").ok()
    assert [item["metadata"]["name"] for item in answer["items"]] == ["gone", "held"]
    left = {item["metadata"]["name"]: "deletionTimestamp" in item["metadata"] for item in target.list("secrets")}
    assert left == {"held": True, "kept": False}


def test_a_namespace_terminates_and_goes_once_finalized(target):
    name = f"{target.namespace}-doomed"
    path = add(target, "namespaces", name)
    namespace = target.delete(path).ok()
    assert (namespace["status"]["phase"], namespace["spec"]) == ("Terminating", {"finalizers": ["kubernetes"]})
    assert target.delete(path).ok() == namespace
    refused = target.post(target.path("configmaps", namespace=name), {"metadata": {"name": "late"}})
    assert (refused.code, refused.causes[0]["reason"]) == (403, "NamespaceTerminating")
    assert target.patch(f"{path}/status", {"status": {"phase": "Active"}}).fields == ["status.Phase"]
    assert target.put(path, namespace | {"spec": {}}).ok()["spec"] == namespace["spec"]
    target.put(f"{path}/finalize", target.get(path).ok() | {"spec": {}}).ok()
    assert target.get(path).code == 404


def test_the_systems_priority_classes_stay(target):
    assert target.delete(target.path("priorityclasses", "system-node-critical")).code == 403
    assert target.read("priorityclasses", "system-cluster-critical")["value"] == 2_000_000_000
