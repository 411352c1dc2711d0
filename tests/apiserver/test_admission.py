"""Admission together with the controllers that it relies on."""

import pytest

from kubeling import ApiError, Cluster
from tests.parity.access.manifests import manifest
from tests.stories import config_map, deployment, pod


@pytest.fixture
def cluster():
    with Cluster(nodes=1) as cluster:
        yield cluster


def quota(**hard):
    return manifest("ResourceQuota", "quota", spec={"hard": hard})


def test_a_deployment_stops_at_its_quota_and_goes_on_when_that_is_raised(cluster):
    cluster.apply(quota(pods="3"))
    cluster.apply(deployment("web", replicas=5))
    cluster.settle()
    assert len(cluster.list("pods")) == 3
    assert "exceeded quota: quota, requested: pods=1" in cluster.events(reason="FailedCreate")[-1].message
    cluster.apply(quota(pods="9"))
    cluster.settle()
    assert (len(cluster.list("pods")), cluster.get("quota", "quota").status.used) == (5, {"pods": "5"})


def test_a_quota_limits_the_pods_that_are_applied_with_it(cluster):
    with pytest.raises(ApiError, match='pods "second" is forbidden: exceeded quota'):
        cluster.apply([pod("first"), pod("second"), quota(pods="1")])


def test_a_deleted_object_gives_its_share_of_a_quota_back(cluster):
    cluster.apply(quota(configmaps="2"))
    cluster.apply(config_map("first"))
    with pytest.raises(ApiError, match="exceeded quota"):
        cluster.apply(config_map("second"))
    cluster.delete("configmaps", "first")
    assert cluster.apply(config_map("second"))


def test_replicas_share_what_admission_gave_them():
    with Cluster(nodes=0) as cluster:
        limits = [{"type": "Container", "default": {"cpu": "100m"}}]
        cluster.apply([manifest("LimitRange", "limits", spec={"limits": limits}), deployment("web", replicas=3)])
        first, *others = cluster.list("pods")
        assert first.spec.containers[0].resources.requests == {"cpu": "100m"}
        assert [other.spec is first.spec for other in others] == [True, True]


def test_an_enforced_standard_keeps_a_deployment_from_making_pods(cluster):
    cluster.patch("namespaces", "default", {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}})
    cluster.apply([deployment("tame"), deployment("wild", pod={"hostPID": True})])
    cluster.settle()
    assert [each.metadata.labels["app"] for each in cluster.list("pods")] == ["tame"]
    assert "host namespaces (hostPID=true)" in cluster.events(reason="FailedCreate")[-1].message


def test_a_plugin_is_switched_off_by_name(cluster):
    with pytest.raises(ApiError, match="no PriorityClass with name absent was found"):
        cluster.apply(pod("web", priorityClassName="absent"))
    with Cluster(nodes=0, disable="Priority") as lenient:
        assert lenient.apply(pod("web", priorityClassName="absent"))[0].spec.priority is None


def test_a_quota_counts_neither_events_nor_what_has_no_namespace(cluster):
    cluster.apply(quota(**{"count/events": "0", "count/nodes": "0", "secrets": "1"}))
    assert cluster.get("quota", "quota").status.used == {"secrets": "0"}
    assert cluster.apply(manifest("Event", "noted", involvedObject={"namespace": "default"}))
