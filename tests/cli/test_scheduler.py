"""`kubeling scheduler` against a cluster that has none of its own."""

import subprocess

from kubeling import Cluster
from tests.stories import pod
from tools.clusters import KUBELING
from tools.waiting import eventually


def test_it_schedules_under_the_lease_that_its_configuration_names_and_then_gives_it_up(tmp_path):
    (config := tmp_path / "config.yaml").write_text("leaderElection: {leaderElect: true, resourceName: mine}")
    with Cluster(disable="scheduler") as cluster:
        cluster.apply(pod("a"))
        with subprocess.Popen(
            [KUBELING, "scheduler", "--kubeconfig", cluster.kubeconfig, "--config", config]
        ) as process:
            try:
                eventually(lambda: cluster.get("pods", "a").spec.node_name)
                assert cluster.get("leases", "mine", "kube-system").spec.holder_identity
            finally:
                process.terminate()
        assert not cluster.get("leases", "mine", "kube-system").spec.holder_identity
