"""Each stated limit refuses with its reason, and what is just within it works."""

import contextlib
import json

import pytest

from kubeling.apiserver.limits import MOST_BYTES, MOST_LEVELS
from kubeling.server import traffic
from tools.api import Api
from tools.waiting import eventually


def nested(levels):
    return json.loads('{"a":' * levels + '"]}\\\\\\"[{"' + "}" * levels)


def revision(data):
    return {"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "a"}, "data": data}


def test_the_deepest_object_is_served_in_every_form_and_one_level_more_is_refused(api):
    path = api.path("controllerrevisions", "a")
    response = api.post(api.path("controllerrevisions"), revision(nested(MOST_LEVELS)))
    assert (response.code, response.message) == (400, "the object is nested too deeply: the limit is 200 levels")
    api.apply(revision(nested(MOST_LEVELS - 1)))
    assert api.get(api.path("controllerrevisions"), headers={"Accept": "application/yaml"}).code == 200
    assert api.patch(path, {"metadata": {"labels": {"a": "b"}}}, "strategic").code == 200


@pytest.mark.parametrize(
    ("data", "operation", "code"),
    [
        (nested(150), {"op": "add", "path": "/data" + "/a" * 149 + "/b", "value": nested(100)}, 400),
        ({"a": "x" * (MOST_BYTES // 2)}, {"op": "add", "path": "/data/b", "value": "x" * (MOST_BYTES // 2)}, 413),
    ],
)
def test_patches_cannot_add_up_to_more_than_a_body_may_be(api, data, operation, code):
    api.create(revision(data))
    assert api.patch(api.path("controllerrevisions", "a"), [operation], "json").code == code


def test_a_write_beyond_those_in_flight_is_told_to_come_back(api, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_IN_FLIGHT", 1)
    path, body = api.path("configmaps"), {"metadata": {"generateName": "a"}}
    with contextlib.closing(Api(api.kubeconfig)) as slow:
        slow._send(slow._connection, "POST", path, b"{", {"Content-Length": "100"}, {})
        eventually(lambda: 'inflight_requests{request_kind="mutating"} 1' in api.get("/metrics").text)
        response = api.post(path, body)
        assert (response.code, response.reason, response.headers["Retry-After"]) == (429, "TooManyRequests", "1")
        assert (api.get(path).code, api.get("/readyz").code) == (200, 200)
    eventually(lambda: api.post(path, body).code == 201)
