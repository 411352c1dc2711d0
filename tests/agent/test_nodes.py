"""Nodes that are added, failed and pressed, and what comes with them: volumes and load balancers."""

import pytest

from kubeling import ApiError, Cluster, InputError
from tests.stories import condition, deployment, names, pod, service, stateful_set

ZONE = "topology.kubernetes.io/zone"
STORAGE_CLASS = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "kubernetes.io/gce-pd"}


def test_a_pool_is_added_with_its_shape_labels_and_taints(cluster):
    gpu = {
        "resources": {"nvidia.com/gpu": 2},
        "taints": ["gpu=yes:NoSchedule"],
        "labels": {"kubernetes.io/arch": "arm64"},
    }
    first, _ = cluster.add_nodes(2, pool="gpu", cpu=4, **gpu)
    assert (first.status.allocatable["cpu"], first.status.allocatable["nvidia.com/gpu"]) == ("4", "2")
    assert (first.status.node_info.architecture, [taint.key for taint in first.spec.taints]) == ("arm64", ["gpu"])
    assert names(cluster.add_nodes()) == ["node-4"]
    with pytest.raises(InputError, match="not a taint"):
        cluster.add_nodes(taints=["gpu"])


def test_a_bare_node_is_brought_to_life_and_one_with_conditions_keeps_them(cluster):
    node, sick = {"apiVersion": "v1", "kind": "Node"}, {"conditions": [{"type": "Ready", "status": "False"}]}
    cluster.apply([node | {"metadata": {"name": "bare"}}, node | {"metadata": {"name": "sick"}, "status": sick}])
    cluster.advance("1h")
    assert [condition(cluster.get("nodes", name), "Ready").status for name in ("bare", "sick")] == ["True", "False"]


def test_a_node_that_another_agent_has_claimed_is_left_alone(cluster):
    meta = {"name": "theirs", "annotations": {"kubeling.io/agent": "other"}}
    cluster.apply([{"apiVersion": "v1", "kind": "Node", "metadata": meta}, pod("a", nodeName="theirs")])
    cluster.advance("5s")
    assert cluster.get("pods", "a").status.phase == "Pending"
    with pytest.raises(ApiError, match='node "theirs" is not run by this process'):
        cluster.logs("a")


def test_an_idle_cluster_writes_nothing(cluster):
    cluster.apply(deployment("web", 3))
    cluster.settle()
    before = [cluster.list(kind) for kind in ("pods", "nodes", "leases")]
    cluster.advance("24h")
    assert [cluster.list(kind) for kind in ("pods", "nodes", "leases")] == before


def test_the_pods_of_a_failed_node_stand_still_until_it_recovers(cluster):
    cluster.apply([pod(name, nodeName="node-1") for name in ("stays", "goes")])
    cluster.settle()
    cluster.fail_node("node-1")
    cluster.delete("pods", "goes")
    cluster.advance("2m")
    assert condition(cluster.get("nodes", "node-1"), "Ready").status == "Unknown"
    assert [condition(each, "Ready").status for each in cluster.list("pods")] == ["False", "False"]
    cluster.recover_node("node-1")
    cluster.settle()
    assert cluster.get("nodes", "node-1").spec.taints == ()
    assert [(each.metadata.name, condition(each, "Ready").status) for each in cluster.list("pods")] == [
        ("stays", "True")
    ]


def test_memory_pressure_evicts_pods_that_use_more_than_they_ask_for(cluster):
    modest = pod("modest", nodeName="node-1")
    modest["spec"]["containers"][0]["resources"] = {"requests": {"memory": "1Gi"}}
    cluster.apply([modest, pod("unbounded", nodeName="node-1")])
    cluster.settle()
    cluster.pressure("node-1", "memory")
    cluster.settle()
    assert [(each.status.phase, each.status.reason) for each in cluster.list("pods")] == [
        ("Running", ""),
        ("Failed", "Evicted"),
    ]
    assert [taint.key for taint in cluster.get("nodes", "node-1").spec.taints] == ["node.kubernetes.io/memory-pressure"]
    cluster.pressure("node-1")
    assert cluster.get("nodes", "node-1").spec.taints == ()


def claim(name, annotations=None, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **spec}
    meta = {"name": name, "annotations": annotations or {}}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": meta, "spec": spec}


def zones_of(cluster, name):
    affinity = cluster.get("pv", cluster.get("pvc", name).spec.volume_name).spec.node_affinity
    return affinity and affinity.required.node_selector_terms[0].match_expressions[0].values


def test_a_claim_gets_a_volume_in_its_nodes_zone_which_grows_and_goes_with_it(cluster):
    cluster.apply(claim("data", {"volume.kubernetes.io/selected-node": "node-2"}, storageClassName="standard"))
    cluster.settle()
    assert zones_of(cluster, "data") == (cluster.get("nodes", "node-2").metadata.labels[ZONE],)
    cluster.patch("pvc", "data", {"spec": {"resources": {"requests": {"storage": "5Gi"}}}})
    assert cluster.get("pvc", "data").status.capacity == cluster.list("pv")[0].spec.capacity == {"storage": "5Gi"}
    cluster.delete("pvc", "data")
    cluster.settle()
    assert cluster.list("pv") == []


def test_a_stateful_sets_volumes_lie_in_the_zones_of_its_pods(cluster):
    cluster.apply(stateful_set("db", claims=True))
    cluster.settle()
    zones = [(cluster.get("nodes", each.spec.node_name).metadata.labels[ZONE],) for each in cluster.list("pods")]
    assert zones == [zones_of(cluster, f"data-db-{ordinal}") for ordinal in range(3)]


def test_any_class_is_provisioned_within_the_zones_that_it_allows(cluster):
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-b", "zone-c"]}]}]
    cluster.apply(STORAGE_CLASS | {"metadata": {"name": "fast"}, "allowedTopologies": allowed})
    cluster.apply([claim(name, storageClassName="fast") for name in ("db-0", "db-1")])
    cluster.apply(claim("shared", storageClassName="fast", accessModes=["ReadWriteMany"]))
    cluster.settle()
    assert [zones_of(cluster, name) for name in ("db-0", "db-1", "shared")] == [
        ("zone-b",),
        ("zone-c",),
        ("zone-b", "zone-c"),
    ]


def test_a_users_own_standard_class_takes_the_place_of_ours(cluster):
    cluster.apply(STORAGE_CLASS | {"metadata": {"name": "standard"}})
    assert [each.provisioner for each in cluster.list("storageclasses")] == ["kubernetes.io/gce-pd"]


def test_load_balancers_get_addresses_unless_they_name_a_class(cluster):
    cluster.apply([service(name, type="LoadBalancer") for name in "ab"])
    cluster.apply(service("c", type="LoadBalancer", loadBalancerClass="example.com/mine"))
    found = [[each.ip for each in cluster.get("services", name).status.load_balancer.ingress] for name in "abc"]
    assert found == [["198.18.0.1"], ["198.18.0.2"], []]


def test_each_stand_in_can_be_switched_off():
    with Cluster(disable="default-storage-class,load-balancer,metrics") as cluster:
        cluster.apply(service("a", type="LoadBalancer"))
        assert cluster.list("storageclasses") == []
        assert cluster.get("services", "a").status.load_balancer.ingress == ()
        with pytest.raises(ApiError, match="doesn't have a resource type"):
            cluster.list("pods.metrics.k8s.io")
    with Cluster(disable="provisioner") as cluster:
        cluster.apply([STORAGE_CLASS | {"metadata": {"name": "fast"}}, claim("data", storageClassName="fast")])
        cluster.settle()
        assert cluster.list("pv") == []


def test_a_default_class_marked_in_the_beta_way_takes_the_place_of_ours(cluster):
    marks = {"storageclass.beta.kubernetes.io/is-default-class": "true"}
    cluster.apply(STORAGE_CLASS | {"metadata": {"name": "theirs", "annotations": marks}})
    assert names(cluster.list("storageclasses")) == ["theirs"]
