"""A release's whole life under helm."""

from pathlib import Path

import pytest

CHART = Path(__file__).with_name("chart")


@pytest.mark.setup("nodes")
def test_a_release_is_installed_upgraded_rolled_back_and_uninstalled(target):
    def ready():
        return target.read("deploy", "web")["status"]["readyReplicas"]

    target.helm("install shop --wait --timeout 60s", CHART)
    assert ready() == 1
    target.helm("upgrade shop --set replicas=3 --wait --timeout 60s", CHART)
    assert ready() == 3
    target.helm("rollback shop --wait --timeout 60s")
    assert target.read("deploy", "web")["spec"]["replicas"] == 1
    assert "Rollback to 1" in target.helm("history shop")
    target.helm("uninstall shop --wait --timeout 60s")
    assert [target.list(kind) for kind in ("deploy", "services", "secrets")] == [[], [], []]


def test_a_chart_that_the_server_refuses_fails_with_the_reason(target):
    assert "spec.replicas: Invalid value: -1" in target.helm("install shop --set replicas=-1", CHART, fails=True)
