"""Pods that need volumes or devices."""

import pytest

from tests.scheduler.building import (
    HOST,
    claim,
    device_claim,
    device_class,
    devices,
    local_volume,
    manifest,
    node_of,
    pod,
    refusal,
    scheduled,
    storage_class,
    using,
)


def test_a_missing_claim_is_named_and_its_arrival_noticed(cluster):
    cluster.apply([storage_class("local"), local_volume("disk", "node-2"), pod("db", volumes=using("data"))])
    assert refusal(cluster, "db") == 'persistentvolumeclaim "data" not found'
    cluster.apply(claim("data", "local"))
    cluster.settle()
    assert (node_of(cluster, "db"), cluster.get("pvc", "data").spec.volume_name) == ("node-2", "disk")


def test_pods_that_arrive_together_get_different_volumes_the_smallest_first(cluster):
    cluster.apply([storage_class("local"), local_volume("large", "node-1", "9Gi"), local_volume("small", "node-1")])
    cluster.apply([each for name in "abc" for each in (claim(name, "local"), pod(name, volumes=using(name)))])
    cluster.settle()
    assert [cluster.get("pvc", name).spec.volume_name for name in "abc"] == ["small", "large", ""]
    assert refusal(cluster, "c") == "3 node(s) didn't find available persistent volumes to bind"


@pytest.fixture
def provisioning(start):
    """A pod waits for a provisioner that never answers."""
    cluster = start(disable="agent,controllers,ServiceAccount")
    cluster.apply([storage_class("slow", "example.com/disk"), claim("data", "slow")])
    cluster.apply(pod("db", volumes=using("data"), tolerations=[{"operator": "Exists"}]))
    cluster.settle()
    assert cluster.get("pvc", "data").metadata.annotations["volume.kubernetes.io/selected-node"]
    return cluster


def test_the_wait_for_a_provisioner_ends_after_ten_minutes(provisioning):
    provisioning.advance("599s")
    assert scheduled(provisioning, "db") is None
    provisioning.advance("1s")
    assert scheduled(provisioning, "db").message.endswith("binding volumes: context deadline exceeded")


def test_a_provisioner_can_ask_for_another_node(provisioning):
    provisioning.patch("pvc", "data", {"metadata": {"annotations": {"volume.kubernetes.io/selected-node": None}}})
    assert scheduled(provisioning, "db").message.endswith('provisioning failed for PVC "data"')
    provisioning.advance("2s")
    assert provisioning.get("pvc", "data").metadata.annotations["volume.kubernetes.io/selected-node"]


def test_a_claim_for_one_pod_passes_to_the_next(cluster):
    cluster.apply([local_volume("disk", "node-1", mode="ReadWriteOncePod"), claim("data", "local", "ReadWriteOncePod")])
    cluster.apply([pod(name, volumes=using("data")) for name in "ab"])
    cluster.settle()
    assert "ReadWriteOncePod access mode already in-use" in refusal(cluster, "b")
    cluster.delete("pods", "a", grace_seconds=0)
    assert node_of(cluster, "b") == "node-1"


def test_a_node_attaches_only_so_many_volumes(start):
    cluster = start(1)
    driver = {"name": "example.com", "nodeID": "n", "allocatable": {"count": 1}}
    cluster.apply(manifest("storage.k8s.io/v1", "CSINode", "node-1", spec={"drivers": [driver]}))
    cluster.apply([each for name in "ab" for each in (local_volume(name, "node-1"), claim(name, "local"))])
    cluster.apply([pod("first", volumes=using("a")), pod("same", volumes=using("a")), pod("more", volumes=using("b"))])
    cluster.settle()
    assert node_of(cluster, "first") == node_of(cluster, "same") == "node-1"
    assert refusal(cluster, "more") == "1 node(s) exceed max volume count"


def wanting(name, **spec):
    return pod(name, resourceClaims=[{"name": "gpu", "resourceClaimName": name}], **spec)


def test_a_device_goes_to_one_claim_and_then_to_the_next(cluster):
    new = 'device.attributes["example.com"].model == "new" && !has(device.attributes["other.org"].broken)'
    cluster.apply([device_class("gpu"), devices("node-1", "old"), devices("node-2", "old", "new")])
    cluster.apply([each for name in "ab" for each in (device_claim(name, "gpu", new), wanting(name))])
    status = cluster.get("resourceclaims", "a").status
    assert node_of(cluster, "a") == "node-2"
    assert ([each.device for each in status.allocation.devices.results], status.reserved_for[0].name) == (["new"], "a")
    assert refusal(cluster, "b") == "3 cannot allocate all claims"
    cluster.delete("pods", "a", grace_seconds=0)
    cluster.settle()
    assert node_of(cluster, "b") == "node-2"


def test_a_claim_allocated_out_of_reach_is_allocated_anew(start):
    cluster = start(disable="resourceclaim")
    cluster.apply([device_class("gpu"), devices("node-1", "x"), devices("node-2", "x"), device_claim("a", "gpu")])
    cluster.apply(wanting("a", nodeSelector={HOST: "node-1"}))
    cluster.delete("pods", "a", grace_seconds=0)
    cluster.patch("resourceclaims", "a", {"status": {"reservedFor": None}}, subresource="status")
    cluster.apply(wanting("a", nodeSelector={HOST: "node-2"}))
    assert node_of(cluster, "a") == "node-2"


def test_a_selector_that_fails_is_reported_on_the_pod(cluster):
    broken = 'device.attributes["example.com"].colour == "red"'
    cluster.apply([device_class("gpu"), devices("node-1", "x"), device_claim("a", "gpu", broken), wanting("a")])
    assert scheduled(cluster, "a").message == (
        'running "DynamicResources" filter plugin: claim default/a: selector #0: CEL runtime error: no such key: colour'
    )
