"""Who is evicted to make room, and how the room is kept."""

import pytest

from tests.scheduler.building import HOST, apart_from, manifest, node_of, pod, priority, ranked, scheduled


@pytest.fixture
def cluster(start):
    """No agent, so victims stay terminating until the test ends them."""
    cluster = start(2, disable="agent,controllers,ServiceAccount")
    for name in ("node-1", "node-2"):
        cluster.patch("nodes", name, {"spec": {"taints": None}})
    cluster.apply([priority(value) for value in (1, 2, 5, 9)])
    return cluster


def terminating(cluster):
    return sorted(each.metadata.name for each in cluster.list("pods") if each.metadata.deletion_timestamp)


def nominated(cluster, name):
    return cluster.get("pods", name).status.nominated_node_name


def test_the_fewest_and_least_pods_make_way(cluster):
    cluster.apply([pod(name, "4", nodeName="node-1", **ranked(value)) for name, value in (("a", 1), ("b", 2))])
    cluster.apply(pod("c", "8", nodeName="node-2", **ranked(2)))
    [urgent] = cluster.apply(pod("urgent", "4", **ranked(9)))
    assert (terminating(cluster), nominated(cluster, "urgent")) == (["a"], "node-1")
    victim = cluster.get("pods", "a")
    assert [each.message for each in cluster.events(victim)] == [
        f"Preempted by pod {urgent.metadata.uid} on node node-1"
    ]
    assert ("DisruptionTarget", "PreemptionByScheduler") in [
        (each.type, each.reason) for each in victim.status.conditions
    ]
    cluster.delete(victim, grace_seconds=0)
    assert node_of(cluster, "urgent") == "node-1"


def test_a_budget_turns_preemption_to_another_node(cluster):
    cluster.apply(pod("guarded", "8", {"app": "db"}, nodeName="node-1", **ranked(1)))
    cluster.apply(pod("other", "8", nodeName="node-2", **ranked(5)))
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}
    cluster.apply(manifest("policy/v1", "PodDisruptionBudget", "db", spec=budget))
    cluster.apply(pod("urgent", "8", **ranked(9)))
    assert terminating(cluster) == ["other"]


def test_a_pod_that_repels_can_be_the_victim(cluster):
    cluster.apply([pod("bystander", nodeName="node-1"), pod("hostile", affinity=apart_from("web"), nodeName="node-1")])
    cluster.apply(pod("web", labels={"app": "web"}, nodeSelector={HOST: "node-1"}, **ranked(9)))
    assert terminating(cluster) == ["hostile"]


def test_a_polite_pod_does_not_preempt(cluster):
    cluster.apply([pod(f"on-{node}", "8", nodeName=node) for node in ("node-1", "node-2")])
    cluster.apply(priority(7) | {"preemptionPolicy": "Never"})
    cluster.apply(pod("polite", "1", preemptionPolicy="Never", **ranked(7)))
    assert scheduled(cluster, "polite").message.endswith("preemption: not eligible due to preemptionPolicy=Never.")
    assert terminating(cluster) == []


@pytest.fixture
def half_cleared(cluster):
    """`urgent` is nominated to node-1, where one of its two victims has gone. `small` waits."""
    cluster.patch("nodes", "node-2", {"spec": {"unschedulable": True}})
    cluster.apply([pod(name, "4", nodeName="node-1") for name in "ab"])
    cluster.apply(pod("urgent", "8", **ranked(5)))
    cluster.delete("pods", "a", grace_seconds=0)
    cluster.apply(pod("small", "1"))
    return cluster


def test_the_room_is_kept_from_lesser_pods_only(half_cleared):
    assert not node_of(half_cleared, "small")
    assert scheduled(half_cleared, "urgent").message.endswith("a terminating pod on the nominated node.")
    half_cleared.apply(pod("greater", "1", **ranked(9)))
    assert node_of(half_cleared, "greater") == "node-1"


def test_a_hopeless_nomination_is_cleared_and_smaller_pods_get_the_room(half_cleared):
    """kubernetes/kubernetes#106780"""
    half_cleared.apply(pod("greater", "1", **ranked(9)))
    half_cleared.delete("pods", "b", grace_seconds=0)
    assert (nominated(half_cleared, "urgent"), node_of(half_cleared, "small")) == ("", "node-1")


def test_the_room_is_given_up_when_the_nominee_is_deleted(half_cleared):
    half_cleared.delete("pods", "urgent")
    assert node_of(half_cleared, "small") == "node-1"


def test_a_greater_preemptor_takes_the_nomination(half_cleared):
    half_cleared.apply(pod("greater", "8", **ranked(9)))
    assert [nominated(half_cleared, name) for name in ("urgent", "greater")] == ["", "node-1"]


def test_a_nomination_holds_while_nodes_come_and_go(half_cleared):
    half_cleared.delete("nodes", "node-2")
    half_cleared.apply(manifest("v1", "Node", "node-3", spec={"unschedulable": True}))
    half_cleared.apply(pod("late", "1"))
    assert (nominated(half_cleared, "urgent"), node_of(half_cleared, "late")) == ("node-1", "")


def test_the_search_goes_on_until_some_node_is_within_all_budgets(start):
    one_at_a_time = {"minCandidateNodesAbsolute": 1, "minCandidateNodesPercentage": 0}
    config = {"profiles": [{"pluginConfig": [{"name": "DefaultPreemption", "args": one_at_a_time}]}]}
    cluster = start(8, scheduler=config)
    cluster.apply([pod(f"db-{i}", "8", {"app": "db"}, nodeName=f"node-{i}") for i in range(1, 8)])
    budget = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "db"}}}
    cluster.apply([priority(9), pod("other", "8", nodeName="node-8")])
    cluster.settle()
    cluster.apply(manifest("policy/v1", "PodDisruptionBudget", "db", spec=budget))
    cluster.apply(pod("urgent", "8", **ranked(9)))
    assert terminating(cluster) == ["other"]
