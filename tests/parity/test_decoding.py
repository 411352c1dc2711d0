"""What becomes of odd values on their way in, whatever the kind."""

import pytest

from tools.waiting import eventually

LEASE = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "lock"}}


@pytest.mark.parametrize(
    ("time", "code"),
    [
        ("2020-01-02T03:04:05.000000+02:00", 201),
        ("2020-01-02T03:04:05Z", 400),
        ("2020-01-02 03:04:05.000000Z", 400),
        ("2020-01-02T03:04:05.000000+0200", 400),
    ],
)
def test_a_time_in_microseconds_has_one_spelling(target, time, code):
    assert target.post(target.path("leases"), LEASE | {"spec": {"renewTime": time}}).code == code


def test_a_number_that_is_too_big_wraps_around_only_in_the_servers_own_merges(target):
    big = LEASE | {"spec": {"leaseTransitions": 2**32 + 5}}
    assert target.apply(big)["spec"]["leaseTransitions"] == 5
    assert target.patch(target.path_of(big), big, "strategic").ok()["spec"]["leaseTransitions"] == 5
    assert target.patch(target.path_of(big), big, "merge").fields == ["patch"]


def test_no_patch_changes_the_kind(target):
    target.create(LEASE)
    assert target.patch(target.path_of(LEASE), {"kind": "Other"}, "strategic").ok()["kind"] == "Lease"
    assert target.patch(target.path_of(LEASE), {"kind": "Other"}, "merge").fields == ["patch"]


def test_a_repeated_owner_is_dropped_with_a_warning(target):
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "web", "uid": "1"}
    response = target.post(target.path("leases"), {"metadata": {"name": "lock", "ownerReferences": [owner, owner]}})
    assert response.ok()["metadata"]["ownerReferences"] == [owner]
    assert response.warnings[0].endswith("duplicate UID(s) observed: 1")


def test_a_field_behind_a_closed_gate_is_owned_but_not_kept(target):
    lease = target.create(LEASE | {"spec": {"strategy": "OldestEmulationVersion"}})
    assert lease["spec"] == {}
    assert lease["metadata"]["managedFields"][0]["fieldsV1"] == {"f:spec": {"f:strategy": {}}}


def test_a_role_without_rules_has_null_for_them(target):
    assert target.post(target.path("roles"), {"metadata": {"name": "idle"}, "rules": []}).ok()["rules"] is None


def test_a_flow_schema_says_whether_its_level_exists(target):
    def dangling():
        return target.read("flowschemas", target.namespace)["status"]["conditions"][0]["status"]

    named = {"metadata": {"name": target.namespace}}
    target.post(target.path("flowschemas"), named | {"spec": {"priorityLevelConfiguration": named["metadata"]}}).ok()
    eventually(lambda: dangling() == "True")
    limited = {"type": "Limited", "limited": {"limitResponse": {"type": "Reject"}}}
    target.post(target.path("prioritylevelconfigurations"), named | {"spec": limited}).ok()
    eventually(lambda: dangling() == "False")
