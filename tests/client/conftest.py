"""A served cluster for the HTTP client to talk to."""

import pytest

from kubeling import Cluster


@pytest.fixture
def kubeconfig():
    with Cluster(nodes=0, disable="agent,scheduler") as cluster:
        yield cluster.kubeconfig
