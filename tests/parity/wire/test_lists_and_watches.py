"""Pages of a list, and the events of a watch."""

import pytest


def put(target, name, **labels):
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}}
    return target.apply(manifest)["metadata"]["resourceVersion"]


def names(page):
    return [item["metadata"]["name"] for item in page["items"]]


def story(events):
    return [(event["type"], event["object"]["metadata"].get("name")) for event in events]


def test_the_items_of_a_list_go_without_their_kind(target):
    put(target, "a")
    listing = target.get(target.path("cm")).ok()
    assert (listing["kind"], listing["apiVersion"], list(listing["items"][0])) == ("ConfigMapList", "v1", ["metadata"])


def test_pages_show_one_moment(target):
    for name in "abc":
        put(target, name)
    first = target.get(target.path("cm"), limit=2).ok()
    target.delete(target.path("cm", "c")).ok()
    put(target, "d")
    second = target.get(target.path("cm"), limit=2, **{"continue": first["metadata"]["continue"]}).ok()
    assert (names(first), first["metadata"]["remainingItemCount"], names(second)) == (["a", "b"], 1, ["c"])
    assert second["metadata"] == {"resourceVersion": first["metadata"]["resourceVersion"]}


def test_a_filtered_page_does_not_count_what_remains(target):
    for name, tier in zip("abcd", "xyxx", strict=True):
        put(target, name, tier=tier)
    page = target.get(target.path("cm"), limit=2, labelSelector="tier=x").ok()
    assert (names(page), sorted(page["metadata"])) == (["a", "c"], ["continue", "resourceVersion"])


def test_a_list_can_be_of_an_earlier_moment(target):
    then = put(target, "a")
    put(target, "b")
    assert names(target.get(target.path("cm"), resourceVersion=then, resourceVersionMatch="Exact").ok()) == ["a"]


def test_a_version_from_the_future_is_worth_a_retry(target):
    response = target.get(target.path("cm", "a"), resourceVersion=10**9)
    assert (response.code, response.headers["Retry-After"]) == (504, "1")


def test_deleting_a_collection_answers_with_what_went(target):
    put(target, "a", tier="x")
    put(target, "b")
    assert names(target.delete(target.path("cm"), labelSelector="tier").ok()) == ["a"]
    assert names(target.get(target.path("cm")).ok()) == ["b"]


def test_a_watch_resumes_after_a_version_and_ends_at_its_timeout(target):
    since = put(target, "a")
    put(target, "b")
    with target.watch(target.path("cm"), resourceVersion=since, timeoutSeconds=1) as events:
        assert story(events) == [("ADDED", "b")]


def test_entering_and_leaving_a_selection_are_coming_and_going(target):
    with target.watch(target.path("cm"), resourceVersion=put(target, "a"), labelSelector="tier=x") as events:
        versions = [put(target, "a", tier="x"), put(target, "a", tier="x", more="y"), put(target, "a", tier="z")]
        seen = [next(events) for _ in versions]
    assert [event["type"] for event in seen] == ["ADDED", "MODIFIED", "DELETED"]
    assert [event["object"]["metadata"]["resourceVersion"] for event in seen] == versions
    assert seen[-1]["object"]["metadata"]["labels"]["tier"] == "x"


def test_the_old_watch_path_follows_one_object(target):
    since = put(target, "a")
    with target.watch(target.path("cm", "b").replace("/v1/", "/v1/watch/"), resourceVersion=since) as events:
        put(target, "c")
        put(target, "b")
        assert story([next(events)]) == [("ADDED", "b")]


@pytest.mark.setup(flags={"apiserver": "--feature-gates=WatchList=true --watch-cache=false"})
def test_a_watch_can_begin_with_the_list(target):
    put(target, "a")
    options = {"sendInitialEvents": True, "resourceVersionMatch": "NotOlderThan", "allowWatchBookmarks": True}
    with target.watch(target.path("cm"), **options) as events:
        seen = [next(events), next(events)]
        put(target, "b")
        assert story([*seen, next(events)]) == [("ADDED", "a"), ("BOOKMARK", None), ("ADDED", "b")]
    assert seen[1]["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}
