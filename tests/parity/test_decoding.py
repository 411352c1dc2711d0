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


@pytest.mark.parametrize(("text", "offset"), [("YWJj?", 4), ("YWJjYQ", 4), ("é", 0)])
def test_bad_base64_is_refused_with_its_place(target, text, offset):
    response = target.post(target.path("secrets"), {"metadata": {"name": "key"}, "data": {"a": text}})
    assert (response.code, response.message.partition(": ")[2]) == (400, f"illegal base64 data at input byte {offset}")


def test_items_that_are_no_schema_count_as_none(target):
    schema = {"type": "object", "properties": {"sizes": {"type": "array", "items": "string"}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"plural": "hats", "kind": "Hat"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "hats.example.com"},
        "spec": {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]},
    }
    response = target.patch(target.path_of(definition), definition, "apply", fieldManager="test")
    assert (response.code, response.fields) == (422, ["spec.validation.openAPIV3Schema.properties[sizes].items"])


CHECKED = {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [{"port": 80}], "healthCheckNodePort": 5}


@pytest.mark.parametrize(
    ("kind", "body", "code", "words"),
    [
        ("leases", {"metadata": {"name": "a", "resourceVersion": "5"}}, 400, "resourceVersion should not be set"),
        ("bindings", {"metadata": {"name": "a"}, "target": {"kind": "Pod"}}, 422, ", target.name: Required value]"),
        ("services", {"metadata": {"name": "a"}, "spec": CHECKED}, 422, "HealthCheck NodePort 5: provided port is not"),
    ],
)
def test_bad_input_is_not_a_fault_of_the_server(target, kind, body, code, words):
    response = target.post(target.path(kind), body)
    assert response.code == target.or_upstreams_500(code)
    assert words in response.message
