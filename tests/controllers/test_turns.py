"""Large workloads are seen to in turns, and to the same end as small ones."""

import pytest

from tests.stories import deployment, service


@pytest.mark.cluster(nodes=11)
def test_a_service_of_more_pods_than_a_turn_takes_lists_each_once(cluster):
    def listed():
        slices = cluster.list("endpointslices", labels="kubernetes.io/service-name=web")
        return sorted(each.target_ref.name for piece in slices for each in piece.endpoints)

    cluster.apply(service("web"))
    for replicas in (1001, 500):
        cluster.apply(deployment("web", replicas))
        cluster.settle()
        assert listed() == [each.metadata.name for each in cluster.list("pods")]
        assert cluster.get("deploy", "web").status.available_replicas == len(listed()) == replicas
        assert len(cluster.get("endpoints", "web").subsets[0].addresses) == min(replicas, 1000)
