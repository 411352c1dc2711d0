"""Dumps of upstream Kubernetes load without moving anything, and foretell what `kubectl drain` does there."""

import json

import pytest

from tests.stories import deployment, job, stateful_set, workload
from tools.clusters import KUBELING
from tools.waiting import eventually

pytestmark = pytest.mark.setup("nodes", only="reference", apart="drains")


def budget(app, **limit):
    spec = {"selector": {"matchLabels": {"app": app}}, **limit}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


def printed(target, *words):
    done = target.run(str(KUBELING), *words)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def answer(target, *words):
    return json.loads(printed(target, *words, "-o", "json"))


def test_dumps_stand_still_and_foretell_drains(target, tmp_path):
    pinned = deployment("single", pod={"nodeSelector": {"kubernetes.io/hostname": "node-1"}})
    apps = [deployment("web", 6), pinned, stateful_set("db"), workload("DaemonSet", "logs"), job("once")]
    for manifest in (*apps, budget("web", maxUnavailable=1), budget("single", minAvailable=1)):
        target.create(manifest)
    target.kubectl("create secret generic token --from-literal word=swordfish")
    eventually(
        lambda: sorted(pod["status"]["phase"] for pod in target.list("pods")) == ["Running"] * 13 + ["Succeeded"]
    )
    eventually(lambda: [each["status"]["currentHealthy"] for each in target.list("pdb")] == [1, 6])
    places = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in target.list("pods")}

    (tmp_path / "all.yaml").write_text(target.kubectl("get all,nodes,pdb -A -o yaml"))
    (tmp_path / "ours.json").write_text(ours := printed(target, "dump"))
    target.kubectl(f"cluster-info dump -A --output-directory {tmp_path / 'folder'}")
    assert ('"word":""' in ours, "c3dvcmRmaXNo" in ours) == (True, False)
    for name in ("all.yaml", "ours.json", "folder"):
        report = answer(target, "simulate", "-f", tmp_path / name, "--for", "1h")
        assert ({pod["name"]: pod["node"] for pod in report["pods"]}, report["warnings"]) == (places, []), name
    [why] = answer(target, "why", "web", "--kubeconfig", target.kubeconfig)["explanations"]
    assert why["verdict"] == "has 6 of 6 ready"

    foretold = answer(target, "simulate", "-f", tmp_path / "all.yaml", "--drain", "node-2")["drains"]
    foretold += answer(target, "simulate", "-f", tmp_path / "all.yaml", "--drain", "node-1")["drains"]
    assert [each["completed"] for each in foretold] == [True, False]
    target.kubectl("drain node-2 --ignore-daemonsets --timeout 60s")
    refusal = target.kubectl("drain node-1 --ignore-daemonsets --timeout 8s", fails=True)
    [blocked] = foretold[1]["blocked"]
    assert f'error when evicting pods/"{blocked["name"]}"' in refusal
