"""The HTTP client against servers that are newer, overloaded, broken or gone."""

import asyncio
import json
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from kubeling.api.core_v1 import ConfigMap, Pod
from kubeling.api.errors import ApiError, Expired, InternalError, ServiceUnavailable, TooManyRequests
from kubeling.api.model import Map, replace
from kubeling.api.objects import CustomObject
from tests.client.connecting import connected, tell, write_kubeconfig

NEWER = {"metadata": {"name": "a", "uid": "u", "resourceVersion": "7"}, "data": {"a": "1", "b": "2"}, "future": True}


@pytest.fixture
def against(tmp_path):
    """Tells a story to a server that gives these answers in turn, and returns what the server was sent."""

    async def main(answers, story):
        received = []

        async def answer(request):
            received.append((request.method, request.headers, await request.read()))
            return answers.pop(0)

        async with RawTestServer(answer) as server:
            kubeconfig = write_kubeconfig(tmp_path, {"server": str(server.make_url(""))}, {"token": "secret"})
            async with connected(kubeconfig) as client:
                await story(client)
        return received

    return lambda answers, story: asyncio.run(main(answers, story))


def get(client):
    return client.get(ConfigMap, "a")


def test_an_update_leaves_alone_the_fields_of_a_newer_server(against):
    async def story(client):
        old = await get(client)
        await client.update(old, replace(old, data=Map(a="1", c="3")))

    method, _, body = against([web.json_response(NEWER), web.json_response(NEWER)], story)[1]
    assert method == "PATCH"
    assert json.loads(body) == {"metadata": {"resourceVersion": "7", "uid": "u"}, "data": {"b": None, "c": "3"}}


def test_no_token_is_sent_without_tls(against):
    [(_, headers, _)] = against([web.json_response(NEWER)], get)
    assert "Authorization" not in headers


def test_too_many_requests_is_retried_only_when_the_server_says_when(against):
    assert len(against([web.Response(status=429, headers={"Retry-After": "0"}), web.json_response(NEWER)], get)) == 2
    with pytest.raises(TooManyRequests):
        against([web.Response(status=429)], get)


def test_an_answer_that_is_not_json_is_an_api_error(against):
    with pytest.raises(ApiError, match="the server answered 502: <h1>Bad gateway"):
        against([web.Response(status=502, text="<h1>Bad gateway</h1>")], get)
    with pytest.raises(InternalError, match="cannot be read"):
        against([web.Response(text="<h1>Please log in</h1>")], get)


def test_a_watch_gives_what_has_arrived_before_it_raises_its_error(against):
    async def story(client):
        watch = await client.watch(ConfigMap, since="1")
        assert [event.type for event in await watch.next()] == ["ADDED", "MODIFIED"]
        with pytest.raises(Expired):
            await watch.next()
        watch.close()

    events = [("ADDED", NEWER), ("MODIFIED", NEWER), ("ERROR", {"kind": "Status", "reason": "Expired", "code": 410})]
    lines = "".join(json.dumps({"type": type, "object": obj}) + "\n" for type, obj in events)
    against([web.Response(text=lines)], story)


def test_discovery_passes_over_a_broken_group_and_is_asked_once(against):
    def group(name, kind=None):
        entry = {"resource": f"{kind}s".lower(), "responseKind": {"kind": kind}, "scope": "Namespaced"}
        version = {"resources": [entry]} if kind else {"freshness": "Stale"}
        return {"metadata": {"name": name}, "versions": [{"version": "v1", **version}]}

    async def story(client):
        found = [(resource.name, resource.type) for resource in await client.discover()]
        assert found == [("pods", Pod), ("widgets.example.com", CustomObject)]
        assert (await client.named("other").resource("widget")).kind == "Widget"

    documents = [[group("", "Pod")], [group("broken.example.com"), group("example.com", "Widget")]]
    answers = [web.json_response({"kind": "APIGroupDiscoveryList", "items": items}) for items in documents]
    assert len(against(answers, story)) == 2


def test_a_server_that_is_not_listening_is_unavailable(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ServiceUnavailable, match=f"cannot reach {server}"):
            tell(get, write_kubeconfig(tmp_path, {"server": server}))
