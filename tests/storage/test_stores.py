"""What every store promises, and what SQLite adds."""

import asyncio
import sqlite3

import pytest

from kubeling.api.core_v1 import ConfigMap
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map, replace
from kubeling.base.clock import Clock
from kubeling.base.environment import Environment
from kubeling.base.streams import Streams
from kubeling.storage import table as tables
from kubeling.storage.records import StorageError
from kubeling.storage.sqlite import SqliteStore
from kubeling.storage.store import Stale, Store


def named(name, namespace="default"):
    return ConfigMap(metadata=ObjectMeta(name=name, namespace=namespace))


def run(story, path=None):
    async def main():
        store = SqliteStore.open(path, Environment(Clock(), Streams(0))) if path else Store()
        try:
            return await story(store, store.table("configmaps"))
        finally:
            await store.close()

    return asyncio.run(main())


@pytest.fixture(params=["memory", "sqlite"])
def path(request, tmp_path):
    return tmp_path / "state.db" if request.param == "sqlite" else None


def test_a_write_from_a_stale_read_is_refused(path):
    async def story(store, table):
        first = await store.commit(table, None, named("a"))
        second = await store.commit(table, first, replace(first, data=Map(k="v")))
        for stale in (
            store.commit(table, first, first),
            store.commit(table, None, named("a")),
            store.remove(table, first),
        ):
            with pytest.raises(Stale):
                await stale
        assert table.get("a", "default") == second

    run(story, path)


def test_an_earlier_revision_can_be_listed_until_history_is_cut(path, monkeypatch):
    monkeypatch.setattr(tables, "HISTORY", 4)

    async def story(store, table):
        before = [await store.commit(table, None, named("x", namespace)) for namespace in ("a-b", "a")]
        revision = store.revision
        await store.remove(table, before[0])
        await store.commit(table, before[1], replace(before[1], data=Map(k="v")))
        await store.commit(table, None, named("later"))
        assert table.listed(revision=revision) == before
        for name in "cd":
            await store.commit(table, None, named(name))
        with pytest.raises(tables.Compacted):
            table.since(revision)

    run(story, path)


def test_objects_the_log_and_the_revision_outlast_the_process(tmp_path):
    async def first(store, table):
        kept = await store.commit(table, None, named("kept"))
        gone = await store.commit(table, None, named("gone"))
        await store.durable()
        store.append_log(("something", 1))
        await store.remove(table, gone)
        return [kept], [(3, ("something", 1))], 4

    async def second(store, table):
        return table.listed(), store.drain_log(), store.revision

    path = tmp_path / "state.db"
    assert run(first, path) == run(second, path)
    assert run(second, path)[1] == []


def test_a_file_in_use_is_refused(tmp_path):
    async def story(store, table):
        with pytest.raises(StorageError, match="another process"):
            SqliteStore.open(tmp_path / "state.db", Environment(Clock(), Streams(0)))

    run(story, tmp_path / "state.db")


def test_somebody_elses_database_is_refused_untouched(tmp_path):
    path = tmp_path / "state.db"
    sqlite3.connect(path).execute("CREATE TABLE theirs (x)").connection.close()
    before = path.read_bytes()
    with pytest.raises(StorageError, match="not a kubeling database"):
        run(None, path)
    assert path.read_bytes() == before
