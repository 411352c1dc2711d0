"""The first things that anybody does with a cluster."""

import pytest

from tools.waiting import eventually

SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"colour": "red"}}


def test_a_watch_sees_an_object_come_change_and_go(target):
    since = target.get(target.path("configmaps")).ok()["metadata"]["resourceVersion"]
    with target.watch(target.path("configmaps"), resourceVersion=since) as events:
        target.create(SETTINGS)
        target.patch(target.path_of(SETTINGS), {"data": {"colour": "blue"}}).ok()
        target.delete(target.path_of(SETTINGS)).ok()
        seen = [next(events) for _ in range(3)]
    story = [(event["type"], event["object"]["data"]["colour"]) for event in seen]
    assert story == [("ADDED", "red"), ("MODIFIED", "blue"), ("DELETED", "blue")]


def test_kubectl_reads_what_it_applied(target):
    assert target.kubectl("apply -f -", stdin=SETTINGS) == "configmap/settings created\n"
    assert target.kubectl("get cm settings -o jsonpath={.data.colour}") == "red"
    assert 'configmaps "other" not found' in target.kubectl("get cm other", fails=True)


@pytest.mark.setup("control-plane")
def test_without_nodes_the_pods_of_a_deployment_wait(target):
    target.kubectl("create deployment web --image nginx --replicas 2")
    reasons = ["Unschedulable"] * 2
    eventually(lambda: [pod["status"]["conditions"][0]["reason"] for pod in target.list("pods")] == reasons)
