"""Where pods go, and the words in which they are refused."""

import subprocess
import sys
from collections import Counter

import pytest

from tests.scheduler.building import (
    HOST,
    PREFERRED,
    REQUIRED,
    ZONE,
    apart_from,
    beside,
    deployment,
    node_of,
    pod,
    refusal,
    scheduled,
    spread,
)


def nodes_of(cluster, app):
    return Counter(each.spec.node_name for each in cluster.list("pods", labels={"app": app}))


def test_a_bound_pod_has_its_event(cluster):
    [web] = cluster.apply(pod("web", nodeSelector={HOST: "node-2"}))
    [event] = cluster.events(web, reason="Scheduled")
    assert (event.message, event.source.component) == (
        "Successfully assigned default/web to node-2",
        "default-scheduler",
    )


def test_a_refusal_counts_each_node_under_its_first_obstacle(cluster):
    cluster.patch("nodes", "node-1", {"spec": {"unschedulable": True}})
    cluster.patch("nodes", "node-2", {"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}})
    cluster.apply(pod("tenant", "4", nodeName="node-3"))
    [big] = cluster.apply(pod("big", "5"))
    expected = (
        "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable."
        " no new claims to deallocate, preemption: 0/3 nodes are available:"
        " 1 No preemption victims found for incoming pod, 2 Preemption is not helpful for scheduling."
    )
    condition = scheduled(cluster, "big")
    assert (condition.status, condition.reason, condition.message) == ("False", "Unschedulable", expected)
    assert [(each.type, each.message) for each in cluster.events(big)] == [("Warning", expected)]


def test_without_nodes_there_is_nowhere_to_go(start):
    cluster = start(0)
    cluster.apply(pod("web"))
    assert scheduled(cluster, "web").message == "no nodes available to schedule pods"


def test_replicas_are_spread_without_being_asked(cluster):
    cluster.apply(deployment("web", 30))
    assert sorted(nodes_of(cluster, "web").values()) == [10, 10, 10]


def test_no_node_is_given_more_than_it_has(cluster):
    cluster.apply(deployment("web", 8, "3"))
    assert nodes_of(cluster, "web") == {"node-1": 2, "node-2": 2, "node-3": 2, "": 2}


def test_an_absurd_request_leaves_no_trace(start):
    cluster = start(1)
    cluster.apply(pod("absurd", nodeName="node-1", container={"resources": {"requests": {"memory": "7Ei"}}}))
    cluster.apply(pod("byte", nodeName="node-1", container={"resources": {"requests": {"memory": "1"}}}))
    cluster.apply(pod("all", container={"resources": {"requests": {"memory": "32Gi"}}}))
    cluster.delete("pods", "absurd", grace_seconds=0)
    assert refusal(cluster, "all") == "1 Insufficient memory"
    cluster.delete("pods", "byte", grace_seconds=0)
    assert node_of(cluster, "all")


def test_a_host_port_is_held_once_a_node(cluster):
    cluster.apply([pod(name, container={"ports": [{"containerPort": 80, "hostPort": 80}]}) for name in "abcd"])
    assert len({node_of(cluster, name) for name in "abc"}) == 3
    assert refusal(cluster, "d") == "3 node(s) didn't have free ports for the requested pod ports"


def test_preferences_outweigh_an_emptier_node(cluster):
    cluster.apply(pod("tenant", "4", nodeName="node-3"))
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": ["node-3"]}]}
    cluster.apply(pod("web", "1", affinity={"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term}]}}))
    assert node_of(cluster, "web") == "node-3"


def test_a_pod_for_one_named_node_is_judged_only_there(cluster):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-1"]}]}
    cluster.apply(pod("daemon", "9", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}))
    assert refusal(cluster, "daemon") == "1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) [NodeAffinity]"


def test_spread_holds_back_what_would_skew_the_zones(cluster):
    cluster.patch("nodes", "node-3", {"spec": {"unschedulable": True}})
    cluster.apply(deployment("web", 6, topologySpreadConstraints=spread("web")))
    assert nodes_of(cluster, "web") == {"node-1": 1, "node-2": 1, "": 4}
    cluster.patch("nodes", "node-3", {"spec": {"unschedulable": False}})
    assert nodes_of(cluster, "web") == {"node-1": 2, "node-2": 2, "node-3": 2}


@pytest.mark.parametrize(("affinity", "counts"), [(apart_from("web", ZONE), [1, 1, 1, 2]), (beside("web"), [5])])
def test_replicas_keep_apart_or_together(start, affinity, counts):
    cluster = start(6)
    cluster.apply(deployment("web", 5, affinity=affinity))
    assert sorted(nodes_of(cluster, "web").values()) == counts


def test_the_seed_breaks_ties(start):
    def first_choice(seed):
        cluster = start(20, seed=seed)
        cluster.apply(pod("web"))
        return node_of(cluster, "web")

    assert first_choice(1) == first_choice(1)
    assert len({first_choice(seed) for seed in range(4)}) > 1


def test_another_schedulers_pod_is_left_alone(cluster):
    cluster.apply(pod("web", schedulerName="other"))
    assert (node_of(cluster, "web"), scheduled(cluster, "web")) == ("", None)


def test_numpy_is_not_loaded_until_a_pod_needs_a_node():
    script = "import sys, kubeling; kubeling.Cluster().close(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
