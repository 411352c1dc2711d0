"""Watches and long lists, against a clock that jumps and readers that stall."""

from kubeling.server import watches
from kubeling.server.rendering import CHUNK_ITEMS

MAPS = "/api/v1/namespaces/default/configmaps"


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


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
    names = [f"map-{index:04}" for index in range(2 * CHUNK_ITEMS + 1)]
    served.apply([config_map(name) for name in names])
    assert [item["metadata"]["name"] for item in api.list("configmaps")] == names
    with api.watch(MAPS) as events:
        assert [next(events)["object"]["metadata"]["name"] for _ in names] == names


def test_a_watcher_that_stops_reading_is_dropped(served, api, monkeypatch):
    monkeypatch.setattr(watches, "BACKLOG_LIMIT", 5)
    writes = 60
    with api.watch(MAPS) as events:
        for index in range(writes):
            api.create(config_map(f"map-{index}", filler="x" * 500_000))
        assert 0 < len(list(events)) < writes
