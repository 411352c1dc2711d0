"""Lost nodes, taints, endpoints, budgets, volumes and autoscaling."""

import pytest

from kubeling.api.core_v1 import Node, PersistentVolume, PersistentVolumeClaim, Pod
from tests.stories import condition, deployment, pod, service


def fail(cluster, *nodes):
    for node in nodes:
        cluster.patch(Node, node, {"metadata": {"annotations": {"kubeling.io/failed": "true"}}})


def staying_on(cluster, node):
    return [each for each in cluster.list(Pod, fields=f"spec.nodeName={node}") if not each.metadata.deletion_timestamp]


def test_a_failed_nodes_pods_are_replaced_after_the_grace_period_and_their_toleration(cluster):
    cluster.apply(deployment("web", 3))
    cluster.settle()
    fail(cluster, "node-1")
    cluster.advance("49s")
    assert condition(cluster.get(Node, "node-1"), "Ready").status == "True"
    cluster.advance("2s")
    assert condition(cluster.get(Node, "node-1"), "Ready").status == "Unknown"
    assert cluster.get("deploy", "web").status.ready_replicas == 2
    cluster.advance("298s")
    assert staying_on(cluster, "node-1")
    cluster.advance("3s")
    assert not staying_on(cluster, "node-1")
    assert cluster.get("deploy", "web").status.ready_replicas == 3


def test_settle_sees_a_failure_through(cluster):
    cluster.apply(deployment("web", 3))
    cluster.settle()
    fail(cluster, "node-1")
    cluster.settle()
    assert not staying_on(cluster, "node-1")
    assert cluster.get("deploy", "web").status.ready_replicas == 3


def test_nothing_is_evicted_when_every_node_is_lost(cluster):
    cluster.apply(deployment("web", 3))
    cluster.settle()
    fail(cluster, "node-1", "node-2", "node-3")
    cluster.advance("1h")
    assert [each.metadata.deletion_timestamp for each in cluster.list(Pod)] == [None] * 3


@pytest.mark.cluster(nodes=9)
def test_a_lost_zone_is_tainted_one_node_at_a_time(cluster):
    fail(cluster, "node-1", "node-4", "node-7")
    cluster.settle()
    times = [
        taint.time_added for node in cluster.list(Node) for taint in node.spec.taints if taint.effect == "NoExecute"
    ]
    assert sorted((time - min(times)).seconds for time in times) == [0, 10, 20]


def test_removing_a_taint_cancels_the_eviction(cluster):
    toleration = {"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}
    cluster.apply([pod("patient", nodeName="node-1", tolerations=[toleration]), pod("hasty", nodeName="node-1")])
    cluster.patch(Node, "node-1", {"spec": {"taints": [{"key": "k", "effect": "NoExecute"}]}})
    cluster.advance("59s")
    cluster.patch(Node, "node-1", {"spec": {"taints": None}})
    cluster.advance("1h")
    assert [each.metadata.name for each in cluster.list(Pod)] == ["patient"]


def test_endpoints_follow_readiness_and_slices_hold_a_hundred(cluster):
    cluster.apply([service("web"), deployment("web", 120, pod={"script": "readyAfter: 30s"})])
    cluster.advance("10s")
    [subset] = cluster.get("endpoints", "web").subsets
    assert (len(subset.addresses), len(subset.not_ready_addresses)) == (0, 120)
    cluster.settle()
    slices = cluster.list("endpointslices", labels="kubernetes.io/service-name=web")
    assert sorted(sum(each.conditions.ready for each in one.endpoints) for one in slices) == [20, 100]
    cluster.delete("service", "web")
    assert cluster.get("endpoints", "web") is None
    assert cluster.list("endpointslices", labels="kubernetes.io/service-name=web") == []


@pytest.mark.parametrize(
    ("bound", "allowed"), [({"minAvailable": 3}, 2), ({"minAvailable": "50%"}, 2), ({"maxUnavailable": "10%"}, 1)]
)
def test_a_budget_counts_what_can_be_spared(cluster, bound, allowed):
    spec = {"selector": {"matchLabels": {"app": "web"}}, **bound}
    cluster.apply(
        [
            deployment("web", 5),
            {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec},
        ]
    )
    cluster.settle()
    assert cluster.get("pdb", "web").status.disruptions_allowed == allowed


def test_a_claim_takes_the_smallest_volume_that_fits_and_is_protected_while_in_use(cluster):
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": "manual"}
    for size in (1, 20, 5):
        spec = {"capacity": {"storage": f"{size}Gi"}, "hostPath": {"path": "/data"}, **shared}
        cluster.apply(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"pv-{size}"}, "spec": spec}
        )
    spec = {"resources": {"requests": {"storage": "2Gi"}}, **shared}
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec})
    cluster.apply(pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
    cluster.settle()
    cluster.delete(PersistentVolumeClaim, "data")
    assert cluster.get(PersistentVolumeClaim, "data").spec.volume_name == "pv-5"
    cluster.delete(Pod, "db")
    cluster.settle()
    assert cluster.get(PersistentVolume, "pv-5").status.phase == "Released"


def test_an_autoscaler_follows_load_up_at_once_and_down_after_five_minutes(cluster):
    def replicas_after(duration):
        cluster.advance(duration)
        return cluster.get("deploy", "web").spec.replicas

    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 10, "targetCPUUtilizationPercentage": 50}
    cluster.apply(
        [
            deployment("web", pod={"cpu": "200m"}),
            {
                "apiVersion": "autoscaling/v1",
                "kind": "HorizontalPodAutoscaler",
                "metadata": {"name": "web"},
                "spec": spec,
            },
        ]
    )
    cluster.script(labels="app=web", shared_cpu="600m")
    assert replicas_after("2m") == 6
    cluster.script(labels="app=web", shared_cpu="200m")
    assert replicas_after("4m") == 6
    assert replicas_after("2m") == 2


def claim(size, storage_class):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    spec["storageClassName"] = storage_class
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}


def test_a_bound_claim_grows_with_its_volume(cluster):
    roomy = {"metadata": {"name": "roomy"}, "provisioner": "example.com/disk", "allowVolumeExpansion": True}
    cluster.apply({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", **roomy})
    for size in ("1Gi", "3Gi"):
        cluster.apply(claim(size, "roomy"))
        cluster.settle()
        [volume] = cluster.list(PersistentVolume)
        assert cluster.get(PersistentVolumeClaim, "data").status.capacity == volume.spec.capacity == {"storage": size}


@pytest.mark.parametrize(("size", "phase"), [("1Gi", "Bound"), ("3Gi", "Pending")])
def test_a_reserved_volume_may_be_of_any_class_but_must_be_large_enough(cluster, size, phase):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    spec["claimRef"] = {"namespace": "default", "name": "data"}
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "mine"}, "spec": spec})
    cluster.apply(claim(size, "manual"))
    assert cluster.get(PersistentVolumeClaim, "data").status.phase == phase


def test_each_node_gets_a_pod_range_of_its_own_also_after_a_restart(cluster):
    cluster.restore(cluster.snapshot())
    cluster.add_nodes(2)
    cluster.settle()
    ranges = [node.spec.pod_cidr for node in cluster.list(Node)]
    assert len(set(ranges)) == 5
    assert all(each.startswith("10.192.") and each.endswith(".0/24") for each in ranges)


def test_a_slice_follows_the_zone_of_a_pods_node(cluster):
    cluster.apply([service("web"), pod("web", nodeName="node-1")])
    cluster.settle()
    cluster.patch(Node, "node-1", {"metadata": {"labels": {"topology.kubernetes.io/zone": "moved"}}})
    [piece] = cluster.list("endpointslices", labels="kubernetes.io/service-name=web")
    assert [each.zone for each in piece.endpoints] == ["moved"]
