"""The contract on memory and on SQLite, and what SQLite adds. For etcd, see tests/parity/etcd."""

import contextlib
import gzip
import shutil
import sqlite3
from pathlib import Path

import pytest

from kubeling.api.core_v1 import Container, Pod, PodSpec
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map, replace
from kubeling.client.occurrence import Occurrence
from kubeling.storage.records import StorageError
from kubeling.storage.sqlite import SqliteStore
from kubeling.storage.store import Store
from tests.storage.contract import Contract, named, run


def on_file(path):
    @contextlib.asynccontextmanager
    async def opener(env):
        store = SqliteStore.open(path, env)
        try:
            yield store
        finally:
            await store.close()

    return opener


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


@pytest.fixture
def opener(path):
    return on_file(path)


def as_after_a_crash(path):
    """A copy of the files as they are at this moment."""
    return shutil.copytree(path.parent, path.parent / "crashed") / path.name


class TestMemory(Contract):
    @pytest.fixture
    def opener(self):
        return lambda env: contextlib.nullcontext(Store())


class TestSqlite(Contract):
    pass


def test_objects_the_log_and_the_revision_outlast_the_process(opener):
    async def first(store, table):
        kept = await store.commit(table, None, named("kept"))
        gone = await store.commit(table, None, named("gone"))
        await store.durable()
        store.append_log(("something", 1))
        await store.remove(table, gone)
        return [kept], [(3, ("something", 1))], 4

    async def second(store, table):
        return table.listed(), store.drain_log(), store.revision

    assert run(opener, first) == run(opener, second)
    assert run(opener, second)[1] == []


def test_a_crash_reuses_no_revision_and_keeps_what_the_log_became(opener, path):
    async def before(store, table):
        store.append_log(("something",))
        await store.durable()
        [(reserved, _)] = store.drain_log()
        shown = store.place(table, None, named("shown"), reserved)
        await store.durable()
        await store.commit(table, None, named("unsaved"))
        return shown, store.revision, as_after_a_crash(path)

    shown, used, crashed = run(opener, before)

    async def after(store, table):
        assert (table.listed(), list(store.log)) == ([shown], [])
        assert store.revision >= used

    run(on_file(crashed), after)


@pytest.mark.parametrize("drained", [1, 2, 4])
def test_a_log_that_is_partly_drained_comes_back_as_its_rest(opener, drained):
    async def first(store, table):
        for number in range(5):
            store.append_log((number,))
            if number == 2:
                await store.durable()
        store.drain_log(drained)

    async def second(store, table):
        return [number for _, (number,) in store.log]

    run(opener, first)
    assert run(opener, second) == [*range(drained, 5)]


def test_replicas_share_their_parts_again_once_loaded(opener):
    async def first(store, table):
        for name in "ab":
            spec = PodSpec(containers=(Container(name="main", image="nginx"),), node_name=name)
            await store.commit(table, None, Pod(metadata=ObjectMeta(name=name, labels=Map(app="web")), spec=spec))

    async def second(store, table):
        return table.listed()

    run(opener, first)
    a, b = run(opener, second)
    assert a.spec.containers is b.spec.containers
    assert a.metadata.labels is b.metadata.labels


def test_the_file_shrinks_when_objects_go(opener, path):
    async def story(store, table):
        made = [await store.commit(table, None, named(f"m{index}", text="x" * 50_000)) for index in range(40)]
        await store.durable()
        for obj in made:
            await store.remove(table, obj)

    run(opener, story)
    assert path.stat().st_size < 50_000


def test_going_back_changes_only_what_differs_and_at_new_revisions(opener):
    async def story(store, table):
        same, changed = [await store.commit(table, None, named(name)) for name in "ab"]
        earlier = store.contents()
        await store.commit(table, changed, replace(changed, data=Map(k="v")))
        await store.commit(table, None, named("later"))
        store.become(earlier)
        assert table.listed() == [same, replace(changed, metadata=replace(changed.metadata, resource_version="6"))]

    run(opener, story)


def test_a_file_in_use_is_refused(opener, path):
    async def story(store, table):
        with pytest.raises(StorageError, match="another process"):
            SqliteStore.open(path, store._env)

    run(opener, story)


def sql(statement):
    return lambda path: sqlite3.connect(path, isolation_level=None).execute(statement).connection.close()


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (sql("PRAGMA user_version = 2"), "format is version 2, and this kubeling reads up to 1"),
        (sql("PRAGMA application_id = 7"), "not a kubeling database"),
        (sql("DELETE FROM entries WHERE key = '#revision'"), "no revision"),
        (rewrite(lambda data: data.replace(b"precious", b"previous")), "configmaps/default/a does not match"),
        (rewrite(lambda data: data[:-4096]), "malformed"),
        (rewrite(lambda data: b"?" * len(data)), "not a database"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_untouched(opener, path, harm, reason):
    run(opener, lambda store, table: store.commit(table, None, named("a", text="precious")))
    harm(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(StorageError, match=reason):
        run(opener, None)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_the_journal_of_a_newer_file_is_left_unapplied(path):
    with contextlib.closing(sqlite3.connect(path)) as newer:
        newer.executescript(
            f"PRAGMA journal_mode = WAL; CREATE TABLE t (x); PRAGMA application_id = {int.from_bytes(b'kube')};"
            "PRAGMA user_version = 2"
        )
        crashed = as_after_a_crash(path)
    files = (crashed, crashed.with_name("state.db-wal"))
    before = [file.read_bytes() for file in files]
    with pytest.raises(StorageError, match="version 2"):
        run(on_file(crashed), None)
    assert [file.read_bytes() for file in files] == before


def test_the_state_of_the_first_release_is_still_read(opener, path):
    """Never make this file again: it stands for what users have on their disks."""
    path.write_bytes(gzip.decompress(Path(__file__).with_name("state-0.1.db.gz").read_bytes()))

    async def story(store, table):
        [pod] = store.table("pods").listed()
        assert (pod.status.phase, pod.metadata.labels["app"]) == ("Running", "web")
        assert store.table("things.example.com").get("a", "default").spec == {"a": ({"b": 1},)}
        assert store.table("secrets").get("key", "default").data == {"k": b"v"}
        assert store.table("servicenodeports").get("30080").spec.parent_ref.name == "web"
        assert "Scheduled" in [Occurrence(*entry).reason for _, entry in store.log]

    run(opener, story)
