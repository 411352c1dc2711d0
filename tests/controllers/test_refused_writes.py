"""What controllers do when the API server refuses them: they go on with the rest, and come back."""

import pytest

from kubeling.api.batch_v1 import Job
from kubeling.api.core_v1 import Node, Pod
from tests.controllers.refusals import refusal, relent
from tests.stories import cron_job, deployment, job, names, pod


@pytest.mark.parametrize("end", ["deleted", "finished"])
def test_tracking_finalizers_go_though_the_first_removal_fails(cluster, end):
    cluster.apply(job("batch", {"script": "runFor: 1m"}, parallelism=2))
    cluster.settle()
    cluster.apply(refusal("pods", "UPDATE"))
    if end == "deleted":
        cluster.delete(Job, "batch")
    cluster.advance("2m")
    assert [len(each.metadata.finalizers) for each in cluster.list(Pod)] == [1, 1]
    relent(cluster)
    cluster.settle()
    assert not any(each.metadata.finalizers for each in cluster.list(Pod))
    assert [each.status.succeeded for each in cluster.list(Job)] == ([2] if end == "finished" else [])


@pytest.mark.parametrize("trouble", ["tainted", "deleted"])
def test_a_pod_that_cannot_be_deleted_does_not_shield_its_neighbours(cluster, trouble):
    cluster.apply([pod(name, nodeName="node-1") for name in "abc"])
    cluster.apply(refusal("pods", "DELETE", "oldObject.metadata.name == 'a'"))
    if trouble == "tainted":
        cluster.patch(Node, "node-1", {"spec": {"taints": [{"key": "k", "effect": "NoExecute"}]}})
    else:
        cluster.delete(Node, "node-1")
    cluster.advance("1m")
    assert names(cluster.list(Pod)) == ["a"]
    relent(cluster)
    cluster.settle()
    assert cluster.list(Pod) == []


def test_workloads_that_are_refused_for_good_do_not_keep_a_busy_cluster_from_settling(cluster):
    cluster.apply(cron_job("tick", "*/5 * * * *"))
    for name in "ab":
        cluster.apply(deployment(name, pod={"serviceAccountName": "absent"}))
        cluster.advance("500s")
    cluster.advance("20m")
    cluster.settle()
    assert [each.status.replicas for each in cluster.list("deploy")] == [0, 0]


def evicting(cluster):
    return [node.metadata.name for node in cluster.list(Node) if "NoExecute" in [t.effect for t in node.spec.taints]]


@pytest.mark.cluster(nodes=9)
def test_a_node_that_cannot_be_tainted_holds_up_neither_its_zone_nor_another(cluster):
    cluster.settle()
    tainted = "has(object.spec.taints) && object.spec.taints.exists(t, t.effect == 'NoExecute')"
    cluster.apply(refusal("nodes", "UPDATE", f"object.metadata.name == 'node-1' && {tainted}"))
    for name in ("node-1", "node-2", "node-4"):
        cluster.fail_node(name)
    cluster.advance("2m")
    assert evicting(cluster) == ["node-2", "node-4"]
    relent(cluster)
    cluster.settle()
    assert evicting(cluster) == ["node-1", "node-2", "node-4"]
