"""An idle cluster that serves HTTPS, and a plain client of it."""

import contextlib

import pytest

from kubeling import Cluster
from tools.api import Api


@pytest.fixture
def served():
    with Cluster(nodes=0, disable=["agent", "scheduler", "controllers"]) as cluster:
        yield cluster


@pytest.fixture
def api(served):
    with contextlib.closing(Api(served.kubeconfig)) as api:
        yield api
