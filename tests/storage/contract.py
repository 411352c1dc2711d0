"""What every store promises. A subclass gives the fixture `opener`: an async context manager of an empty store."""

import asyncio

import pytest

from kubeling.api.core_v1 import ConfigMap
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.model import Map, replace
from kubeling.base.clock import Clock
from kubeling.base.environment import Environment
from kubeling.base.streams import Streams
from kubeling.storage import table as tables
from kubeling.storage.store import Stale, Swap


def named(name, namespace="default", **data):
    return ConfigMap(metadata=ObjectMeta(name=name, namespace=namespace), data=Map(data))


def run(opener, story):
    async def main():
        async with opener(Environment(Clock(), Streams(0))) as store:
            return await story(store, store.table("configmaps"))

    return asyncio.run(main())


async def increment(store, name):
    table = store.table("configmaps")
    while True:
        old = table.get(name, "default")
        await asyncio.sleep(0)
        try:
            return await store.commit(table, old, replace(old, data=Map(n=str(int(old.data["n"]) + 1))))
        except Stale:
            continue


class Contract:
    def test_a_write_from_a_stale_read_is_refused(self, opener):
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

        run(opener, story)

    def test_objects_that_go_together_change_together_or_not_at_all(self, opener):
        async def story(store, table):
            quotas = store.table("resourcequotas")
            before = await store.commit(quotas, None, named("quota", used="0"))
            charge = [Swap(quotas, before, replace(before, data=Map(used="1")))]
            made = await store.commit(table, None, named("a"), charge)
            with pytest.raises(Stale):
                await store.commit(table, None, named("b"), charge)
            assert (table.listed(), quotas.get("quota", "default").data) == ([made], {"used": "1"})

        run(opener, story)

    def test_observers_have_seen_each_change_in_order_when_its_write_returns(self, opener):
        async def story(store, table):
            seen = []
            table.observe(seen.append)
            first = await store.commit(table, None, named("a"))
            second = await store.commit(table, first, replace(first, data=Map(k="v")))
            await store.remove(table, second)
            assert [(old, new) for _, old, new in seen] == [(None, first), (first, second), (second, None)]
            revisions = [int(first.metadata.resource_version), int(second.metadata.resource_version), store.revision]
            assert [change.revision for change in seen] == revisions == sorted(set(revisions))
            assert table.since(revisions[0]) == seen[1:]

        run(opener, story)

    def test_no_increment_is_lost_among_rivals(self, opener):
        async def story(store, table):
            await store.commit(table, None, named("count", n="0"))
            await asyncio.gather(*(increment(store, "count") for _ in range(20)))
            await store.durable()
            assert table.get("count", "default").data == {"n": "20"}

        run(opener, story)

    def test_an_earlier_revision_can_be_listed_until_history_is_cut(self, opener, monkeypatch):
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

        run(opener, story)

    def test_compaction_keeps_the_objects_and_what_came_after(self, opener):
        async def story(store, table):
            old = await store.commit(table, None, named("old"))
            revision = store.revision
            new = await store.commit(table, None, named("young"))
            await store.compact(revision)
            assert ([change.new for change in table.since(revision)], table.listed()) == ([new], [old, new])
            with pytest.raises(tables.Compacted):
                table.since(revision - 1)

        run(opener, story)

    def test_the_history_of_large_objects_is_short(self, opener, monkeypatch):
        monkeypatch.setattr(tables, "HISTORY_BYTES", 30_000)

        async def story(store, table):
            obj = None
            for _ in range(80):
                obj = await store.commit(table, obj, named("large", text="x" * 1000))
            assert 13 <= len(table.since(table.oldest)) <= 30 + 13

        run(opener, story)
