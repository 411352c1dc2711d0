"""The pytest plugin. It imports the rest of kubeling only when a test asks for a cluster."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kubeling.cluster.handle import Cluster


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "cluster(**options): the arguments of the Cluster that this test gets")


@pytest.fixture
def cluster(request: pytest.FixtureRequest) -> Iterator["Cluster"]:
    """A fresh Kubernetes cluster on virtual time."""
    from kubeling.cluster.handle import Cluster

    marker = request.node.get_closest_marker("cluster")
    with Cluster(**marker.kwargs if marker else {}) as fresh:
        yield fresh
