"""Custom resources through changes of their definition, conversion webhooks and APIServices."""

import contextlib

import pytest

from kubeling import Cluster
from kubeling.api.errors import ApiError, Invalid
from tests.admission import serving
from tests.apiserver.schema_cases import definition, version, widget
from tools.api import Api

SERVICE = {"namespace": "default", "name": "hooks"}


@pytest.fixture
def backend(tmp_path):
    with serving(tmp_path) as hooks:
        yield hooks


@pytest.fixture
def cluster():
    with Cluster(nodes=0, disable="controllers,scheduler,agent") as cluster:
        yield cluster


@pytest.fixture
def api(cluster):
    with contextlib.closing(Api(cluster.kubeconfig)) as api:
        yield api


def converted_by(backend, stored="v1"):
    config = {"service": SERVICE, "caBundle": backend.ca_bundle}
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]}}
    return definition(*(version(name=name, storage=name == stored) for name in ("v1", "v2")), conversion=conversion)


def doubling(request):
    """In v2, the spec is twice what it is in v1."""
    wanted = request["desiredAPIVersion"]
    objects = [
        each | {"apiVersion": wanted, "spec": each["spec"] * 2 if wanted.endswith("v2") else each["spec"] // 2}
        for each in request["objects"]
    ]
    return {"result": {"status": "Success"}, "convertedObjects": objects}


def test_stored_objects_are_read_under_the_present_schema(cluster):
    cluster.apply([definition(), widget({"gone": 1})])
    cluster.apply(definition(version({"type": "object", "properties": {"new": {"type": "integer", "default": 2}}})))
    assert cluster.get("widgets", "a").spec == {"new": 2}


def test_a_watch_ends_when_the_schema_changes(cluster, api):
    cluster.apply([definition(), widget(1)])
    with api.watch("/apis/example.com/v1/widgets") as events:
        assert next(events)["type"] == "ADDED"
        cluster.apply(definition(version({"type": "integer"})))
        assert list(events) == []


def test_a_deleted_definition_takes_its_objects_and_api_service(cluster):
    cluster.apply([definition(), widget(1)])
    assert cluster.get("apiservices", "v1.example.com")
    cluster.delete("crd", "widgets.example.com")
    assert cluster.get("apiservices", "v1.example.com") is None
    cluster.apply(definition())
    assert cluster.list("widgets") == []


def test_a_pattern_cannot_hang_the_server(cluster):
    cluster.apply(definition(version({"type": "string", "pattern": "^(a+)+$"})))
    with pytest.raises(Invalid, match="should match"):
        cluster.apply(widget("a" * 5000 + "b"))


def test_a_routed_webhook_converts_both_ways(cluster, backend):
    backend.answers[""] = doubling
    cluster.route("default/hooks", backend.server_port)
    cluster.apply([converted_by(backend), widget(6, "example.com/v2")])
    assert [cluster.get(f"widgets.{name}.example.com", "a").spec for name in ("v1", "v2")] == [3, 6]


def test_writing_an_object_unchanged_moves_it_to_the_storage_version(cluster, backend):
    backend.answers[""] = doubling
    cluster.route("default/hooks", backend.server_port)
    cluster.apply([converted_by(backend), widget(3)])
    cluster.apply(converted_by(backend, stored="v2"))
    cluster.patch("widgets.v2.example.com", "a", {})
    backend.answers[""] = lambda request: {}
    assert cluster.get("widgets.v2.example.com", "a").spec == 6


@pytest.mark.parametrize("answer", [(200, "[]"), (500, "{}"), {"uid": "other"}, {"result": {"status": "Success"}}])
def test_nonsense_from_a_webhook_fails_only_conversions(cluster, backend, answer):
    backend.answers[""] = lambda request: answer
    cluster.route("default/hooks:443", backend.server_port)
    cluster.apply([converted_by(backend), widget(3)])
    with pytest.raises(ApiError, match=r"conversion webhook for example\.com/v1, Kind=Widget failed"):
        cluster.get("widgets.v2.example.com", "a")
    assert cluster.get("widgets.v1.example.com", "a").spec == 3


def test_an_unrouted_webhook_is_skipped_with_a_warning(cluster, backend, caplog):
    cluster.apply([converted_by(backend), widget(3)])
    assert cluster.get("widgets.v2.example.com", "a").spec == 3
    assert "--route default/hooks=" in caplog.text


def test_an_api_service_is_available_once_it_is_routed(cluster, api, backend):
    entry = {"name": "tides", "kind": "Tide", "verbs": ["list"]}
    backend.answers["GET"] = lambda call: {
        "resources": [entry],
        "path": call.path,
        "user": call.headers["X-Remote-User"],
    }
    spec = {"group": "sea.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    cluster.apply(
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": "v1.sea.example.com"},
            "spec": spec | {"service": SERVICE, "caBundle": backend.ca_bundle},
        }
    )

    def state():
        discovered = "sea.example.com" in api.get("/apis").text
        return cluster.get("apiservices", "v1.sea.example.com").status.conditions[0].reason, discovered

    assert state() == ("ServiceNotFound", False)
    cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": SERVICE, "spec": {"ports": [{"port": 443}]}})
    assert state() == ("Unrouted", False)
    cluster.route("default/hooks", backend.server_port)
    assert state() == ("Passed", True)
    answer = api.get("/apis/sea.example.com/v1/tides", limit=1).json
    assert (answer["path"], answer["user"]) == ("/apis/sea.example.com/v1/tides?limit=1", "kubeling-admin")
