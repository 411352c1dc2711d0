"""Cluster IPs and node ports, where only a look inside can tell: exhaustion, restarts and crashes."""

import asyncio

import pytest

from kubeling import ApiError, Cluster, replace
from kubeling.api.core_v1 import Service, ServicePort, ServiceSpec
from kubeling.api.meta_v1 import ObjectMeta
from kubeling.api.networking_v1 import IPAddress
from kubeling.apiserver.bootstrap import ensure_system_objects
from kubeling.apiserver.direct import DirectClient
from kubeling.apiserver.pipeline import ApiServer
from kubeling.base.clock import Clock
from kubeling.base.environment import Environment
from kubeling.base.streams import Streams
from kubeling.storage.sqlite import SqliteStore
from kubeling.storage.store import Store


def service(name, node_port=0, **spec):
    ports = (ServicePort(port=80, node_port=node_port),)
    spec = ServiceSpec(type="NodePort", ports=ports, **spec)
    return Service(metadata=ObjectMeta(name=name, namespace="default"), spec=spec)


def environment():
    return Environment(Clock(), Streams(1))


async def started(store):
    api = ApiServer(store, environment())
    await ensure_system_objects(api)
    return DirectClient(api, "test")


def test_the_kubernetes_service_has_the_first_address():
    with Cluster(nodes=0) as cluster:
        assert cluster.get(Service, "kubernetes").spec.cluster_ip == "10.96.0.1"
        assert [each.metadata.name for each in cluster.list(IPAddress)] == ["10.96.0.1"]


def test_the_seed_decides_the_addresses():
    def drawn(seed):
        with Cluster(nodes=0, seed=seed) as cluster:
            return cluster.apply(service("web"))[0].spec

    assert drawn(1) == drawn(1) != drawn(2)


def test_a_service_that_had_no_address_claims_one():
    with Cluster(nodes=0) as cluster:
        alias = {"type": "ExternalName", "externalName": "example.com", "ports": [{"port": 80}]}
        cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": alias})
        ip = cluster.patch(Service, "web", {"spec": {"type": "ClusterIP"}}).spec.cluster_ip
        assert cluster.get(IPAddress, ip).spec.parent_ref.name == "web"


def test_every_node_port_is_given_once_and_then_the_range_is_full():
    async def story():
        client = await started(Store())
        ports = tuple(ServicePort(name=f"p{number}", port=number) for number in range(1, 2769))
        greedy = await client.create(replace(service("greedy"), spec=ServiceSpec(type="NodePort", ports=ports)))
        assert sorted(port.node_port for port in greedy.spec.ports) == list(range(30000, 32768))
        with pytest.raises(ApiError, match="range is full"):
            await client.create(service("late"))
        assert len((await client.list(IPAddress)).items) == 2
        await client.delete(greedy)
        await client.create(service("late"))

    asyncio.run(story())


def test_claims_survive_a_restart(tmp_path):
    async def story():
        store = SqliteStore.open(tmp_path / "state.db", environment())
        await (await started(store)).create(service("web", 30080))
        await store.close()
        store = SqliteStore.open(tmp_path / "state.db", environment())
        try:
            with pytest.raises(ApiError, match="already allocated"):
                await (await started(store)).create(service("other", 30080))
        finally:
            await store.close()

    asyncio.run(story())


def test_a_start_frees_claims_without_a_service_and_restores_lost_ones():
    async def story():
        store = Store()
        client = await started(store)
        lost = await client.create(service("lost", 30080, cluster_ip="10.96.0.80"))
        await client.create(service("kept", cluster_ip="10.96.0.81"))
        await store.remove(store.table("services"), lost)
        await client.delete(await client.get(IPAddress, "10.96.0.81"))

        client = await started(store)
        await client.create(service("heir", 30080, cluster_ip="10.96.0.80"))
        with pytest.raises(ApiError, match="already allocated"):
            await client.create(service("rival", cluster_ip="10.96.0.81"))

    asyncio.run(story())
