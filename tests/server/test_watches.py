"""Watches and long lists, against a clock that jumps and readers that stall."""

import contextlib
import tracemalloc

import kubeling
from kubeling.server import watches
from kubeling.server.rendering import CHUNK_BYTES
from tools.waiting import eventually

MAPS = "/api/v1/namespaces/default/configmaps"


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def bytes_held():
    ours = tracemalloc.Filter(True, f"{kubeling.__path__[0]}/*")
    return sum(each.size for each in tracemalloc.take_snapshot().filter_traces([ours]).traces)


def test_connections_and_watches_outlast_days_of_virtual_time(served, api):
    api.create(config_map("early"))
    with api.watch(MAPS, timeoutSeconds=300) as events:
        served.advance("72h")
        served.settle()
        api.create(config_map("late"))
        assert [next(events)["object"]["metadata"]["name"] for _ in range(2)] == ["early", "late"]


def test_ages_follow_the_virtual_clock(served, api):
    api.create(config_map("a"))
    served.advance("50h")
    table = api.get(MAPS, headers={"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}).ok()
    assert table["rows"][0]["cells"] == ["a", 0, "2d2h"]


def test_a_bookmark_before_the_timeout_tells_how_far_the_store_has_come(api):
    since = api.create(config_map("a"))["metadata"]["resourceVersion"]
    with api.watch(MAPS, resourceVersion=since, allowWatchBookmarks=True, timeoutSeconds=1) as events:
        latest = api.post(api.path("secrets"), {"metadata": {"name": "a"}}).ok()["metadata"]["resourceVersion"]
        bookmark = {"kind": "ConfigMap", "apiVersion": "v1", "metadata": {"resourceVersion": latest}}
        assert list(events) == [{"type": "BOOKMARK", "object": bookmark}]


def test_a_watch_from_before_the_history_gets_an_error_event(api):
    with api.watch(api.path("clusterroles"), resourceVersion=1) as events:
        assert [(event["type"], event["object"]["reason"]) for event in events] == [("ERROR", "Expired")]


def test_a_long_list_and_a_long_backlog_arrive_whole(served, api):
    names = [f"map-{index:04}" for index in range(25)]
    served.apply([config_map(name, filler="x" * (CHUNK_BYTES // 10)) for name in names])
    for listing in (api.get(MAPS), api.get(MAPS, pretty=True)):
        assert listing.headers["Transfer-Encoding"] == "chunked"
        assert [item["metadata"]["name"] for item in listing.ok()["items"]] == names
    with api.watch(MAPS) as events:
        assert [next(events)["object"]["metadata"]["name"] for _ in names] == names


def test_watchers_keep_no_copy_of_what_they_have_sent(api):
    size = 500_000
    since = api.create(config_map("a", filler="x" * size))["metadata"]["resourceVersion"]
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(api.watch(MAPS, resourceVersion=since)) for _ in range(10)]
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        api.delete(f"{MAPS}/a").ok()
        assert [next(events)["type"] for events in streams] == ["DELETED"] * 10
        eventually(lambda: bytes_held() < 3 * size, timeout=5)


def test_a_watcher_that_stops_reading_is_dropped(served, api, monkeypatch):
    monkeypatch.setattr(watches, "BACKLOG_LIMIT", 5)
    writes = 60
    with api.watch(MAPS) as events:
        for index in range(writes):
            api.create(config_map(f"map-{index}", filler="x" * 500_000))
        assert 0 < len(list(events)) < writes
