"""Caches tell their handlers what changed, and keep their indexes right."""

import pytest

from kubeling.api.core_v1 import Pod, PodStatus
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map
from kubeling.api.selectors import parse_selector
from kubeling.runtime.cache import Cache
from kubeling.runtime.changes import Changed
from tests.stories import names


def pod(name, version, uid="1", phase="Pending", **labels):
    meta = ObjectMeta(name=name, namespace="default", uid=uid, resource_version=str(version), labels=Map(labels))
    return Pod(metadata=meta, status=PodStatus(phase=phase))


@pytest.fixture
def cache():
    return Cache(pytest.fail)


def heard(cache, when=Changed.ANYTHING):
    calls = []
    cache.subscribe(lambda old, new, flags: calls.append(((old or new).metadata.name, flags & Changed.ANYTHING)), when)
    calls.clear()
    return calls


def test_a_relist_reports_what_was_missed_and_nothing_else(cache):
    cache.replace_all([pod("same", 1), pod("changed", 2), pod("deleted", 3), pod("replaced", 4)])
    calls = heard(cache)
    cache.replace_all([pod("same", 1), pod("changed", 5), pod("replaced", 6, uid="2")])
    assert calls == [
        ("deleted", Changed.DELETED),
        ("changed", Changed.UPDATED),
        ("replaced", Changed.DELETED),
        ("replaced", Changed.ADDED),
    ]


def test_a_handler_hears_only_the_changes_that_it_asked_for(cache):
    cache.put(pod("a", 1))
    calls = heard(cache, Changed.LABELS)
    cache.put(pod("a", 2, phase="Running"))
    assert calls == []
    cache.put(pod("a", 3, phase="Running", app="web"))
    assert calls == [("a", Changed.UPDATED)]


def test_an_index_follows_its_objects(cache):
    cache.replace_all([pod("a", 1, app="web"), pod("b", 2, app="db"), pod("c", 3, app="web")])
    assert names(cache.select("default", parse_selector("app=web"))) == ["a", "c"]
    cache.replace_all([pod("a", 4, app="db"), pod("b", 5, app="web")])
    assert names(cache.select("default", parse_selector("app=web"))) == ["b"]
