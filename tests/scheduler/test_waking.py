"""A waiting pod is tried again as soon as something could help it, and not otherwise."""

from kubeling.scheduler import Scheduler
from tests.scheduler.building import HOST, apart_from, beside, deployment, manifest, node_of, pod, refusal, scheduled


def attempts(cluster, name):
    return sum(each.count for each in cluster.events(cluster.get("pods", name), reason="FailedScheduling"))


def test_the_last_of_its_kind_goes_and_its_replacement_binds_at_once(cluster):
    """kubernetes/kubernetes#141354"""
    cluster.apply(pod("old", labels={"app": "web"}, affinity=beside("web"), nodeSelector={HOST: "node-1"}))
    cluster.settle()
    cluster.patch("nodes", "node-1", {"spec": {"unschedulable": True}})
    cluster.patch("pods", "old", {"metadata": {"finalizers": ["example.com/slow"]}})
    cluster.delete("pods", "old")
    cluster.apply(pod("new", labels={"app": "web"}, affinity=beside("web")))
    assert refusal(cluster, "new") == "1 node(s) were unschedulable, 2 node(s) didn't match pod affinity rules"
    cluster.patch("pods", "old", [{"op": "remove", "path": "/metadata/finalizers"}])
    cluster.delete("pods", "old", grace_seconds=0)
    assert node_of(cluster, "new")


def test_a_repelled_pod_binds_at_once_when_the_other_goes(start):
    """kubernetes/kubernetes#134393"""
    cluster = start(1)
    cluster.apply([pod("a", affinity=apart_from("b")), pod("b", labels={"app": "b"})])
    assert refusal(cluster, "b") == "1 node(s) didn't satisfy existing pods anti-affinity rules"
    cluster.delete("pods", "a", grace_seconds=0)
    assert node_of(cluster, "b")


def test_what_cannot_help_wakes_nobody(cluster):
    cluster.apply(pod("big", "9"))
    cluster.apply(deployment("web", 5, "1"))
    cluster.settle()
    cluster.delete("deployments", "web")
    cluster.patch("nodes", "node-1", {"metadata": {"labels": {"a": "b"}}})
    cluster.patch("pods", "big", {"metadata": {"annotations": {"a": "b"}}})
    cluster.settle()
    assert attempts(cluster, "big") == 1


def test_the_sweep_comes_after_five_minutes_and_does_not_prolong_settle(cluster):
    before = cluster.now
    cluster.apply(pod("big", "9"))
    cluster.settle()
    assert (cluster.now - before).total_seconds() < 5
    cluster.advance("301s")
    assert attempts(cluster, "big") == 2


def test_a_new_toleration_is_noticed(start):
    cluster = start(1)
    cluster.patch("nodes", "node-1", {"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}})
    cluster.apply(pod("web"))
    cluster.patch("pods", "web", [{"op": "add", "path": "/spec/tolerations/-", "value": {"operator": "Exists"}}])
    assert node_of(cluster, "web")


def test_a_gated_pod_waits_untried(cluster):
    cluster.apply(pod("web", schedulingGates=[{"name": "a"}, {"name": "b"}]))
    cluster.patch("pods", "web", [{"op": "remove", "path": "/spec/schedulingGates/0"}])
    cluster.advance("10m")
    assert (scheduled(cluster, "web").reason, attempts(cluster, "web")) == ("SchedulingGated", 0)
    cluster.patch("pods", "web", [{"op": "remove", "path": "/spec/schedulingGates"}])
    assert node_of(cluster, "web")


def test_room_comes_from_a_resize_only_once_the_node_has_made_it(start):
    cluster = start(1, disable="agent,controllers,ServiceAccount")
    cluster.apply([pod("big", "8", nodeName="node-1"), pod("web", "1", tolerations=[{"operator": "Exists"}])])

    def report(cpu):
        held = {"name": "main", "resources": {"requests": {"cpu": cpu}}, "allocatedResources": {"cpu": cpu}}
        cluster.patch("pods", "big", {"status": {"containerStatuses": [held]}}, subresource="status")

    report("8")
    cluster.patch("pods", "big", {"spec": pod("big", "2")["spec"]}, subresource="resize")
    assert refusal(cluster, "web") == "1 Insufficient cpu"
    report("2")
    assert node_of(cluster, "web")


def test_pods_outlive_their_node_and_count_when_it_returns(start):
    cluster = start(0, disable="agent,controllers,ServiceAccount")
    node = manifest("v1", "Node", "n", status={"allocatable": {"cpu": "2", "pods": "9"}})
    anywhere = [{"operator": "Exists"}]
    cluster.apply([node, pod("a", "2", tolerations=anywhere)])
    cluster.delete("nodes", "n")
    cluster.apply(pod("b", "1", tolerations=anywhere))
    assert scheduled(cluster, "b").message == "no nodes available to schedule pods"
    cluster.apply(node)
    assert refusal(cluster, "b") == "1 Insufficient cpu"


def test_a_restarted_scheduler_writes_nothing_when_all_is_right(cluster):
    cluster.apply(deployment("web", 8, "3"))
    cluster.settle()
    before = cluster.list("pods"), cluster.events()
    cluster.run(Scheduler())
    cluster.settle()
    assert (cluster.list("pods"), cluster.events()) == before
