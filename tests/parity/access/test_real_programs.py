"""Real manifests, a real operator framework and upstream's own controllers, under admission and RBAC."""

import contextlib
import json
import re
import sys

import pytest

from kubeling.base import yaml
from tests.parity.access.manifests import RBAC, binding, manifest, role, rule
from tests.parity.target import Target
from tools import clusters
from tools.processes import started
from tools.waiting import eventually

NEEDED_BY_KOPF = (
    rule("list watch", "namespaces"),
    rule("list watch", "customresourcedefinitions", "apiextensions.k8s.io"),
)
OPERATOR = """
import kopf

kopf.on.login()(kopf.login_with_kubeconfig)

@kopf.on.create("configmaps")
def greet(patch, **_):
    patch.metadata.labels["greeted"] = "yes"
"""


def listed_permissions(target, account):
    """The rows of `kubectl auth can-i --list`. Upstream's order of verbs varies from run to run."""
    namespace = account["metadata"].get("namespace", "default")
    user = f"system:serviceaccount:{namespace}:{account['metadata']['name']}"
    rows = target.kubectl("auth can-i --list --no-headers -n", namespace, "--as", user).splitlines()
    return sorted([sorted(set(cell.split())) for cell in re.split(r"[\[\]]", row)] for row in rows)


def test_every_account_in_the_corpus_has_the_permissions_that_it_has_upstream(corpus, tmp_path):
    objects = [each for file in sorted(corpus.glob("*.yaml")) for _, each in yaml.documents(file.read_bytes())]
    accounts = [each for each in objects if each["kind"] == "ServiceAccount"]
    granting = [each for each in objects if each["apiVersion"].startswith(RBAC)]
    namespaces = {each["metadata"].get("namespace", "default") for each in accounts + granting}
    seen = {}
    for side in clusters.SIDES:
        (home := tmp_path / side).mkdir()
        layout = clusters.Layout(side)
        with clusters.running(layout, home), contextlib.closing(Target(home, layout, "unused")) as target:
            target.namespace = "default"
            for each in [*(manifest("Namespace", name) for name in sorted(namespaces)), *accounts, *granting]:
                target.apply(each)
            seen[side] = [listed_permissions(target, account) for account in accounts]
    assert seen["ours"] == seen["reference"]
    assert len({len(rows) for rows in seen["ours"]}) > 3


def test_a_kopf_operator_works_as_its_account_until_a_rule_is_taken_away(target, tmp_path):
    target.create(manifest("ServiceAccount", "greeter"))
    its_role = target.create(role("greeter", rule("list watch patch", "configmaps"), rule("create", "events")))
    account = {"kind": "ServiceAccount", "name": "greeter", "namespace": target.namespace}
    target.create(binding("greeter", account))
    target.create(role(target.namespace, *NEEDED_BY_KOPF, kind="ClusterRole"))
    target.create(binding(target.namespace, account, kind="ClusterRoleBinding", to="ClusterRole"))
    config = json.loads(target.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": target.kubectl("create token greeter").strip()}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    (tmp_path / "greeter.py").write_text(OPERATOR)
    kopf = [sys.executable, "-m", "kopf", "run", "--standalone", "-n", target.namespace, "greeter.py"]

    with started(["env", f"KUBECONFIG={tmp_path}/kubeconfig", *kopf], tmp_path / "kopf.log") as operator:
        target.create(manifest("ConfigMap", "first"))
        eventually(lambda: target.read("configmaps", "first")["metadata"]["labels"] == {"greeted": "yes"})

        target.patch(target.path_of(its_role), {"rules": [rule("list watch", "configmaps")]}).ok()
        can_patch = f"kubectl auth can-i patch configmaps --kubeconfig {tmp_path}/kubeconfig"
        eventually(lambda: target.run(can_patch).stdout == "no\n")
        target.create(manifest("ConfigMap", "second"))
        refusal = f'User "system:serviceaccount:{target.namespace}:greeter" cannot patch resource "configmaps"'
        eventually(lambda: refusal in operator.log.read_text())
    assert "labels" not in target.read("configmaps", "second")["metadata"]


@pytest.mark.setup("our-apiserver")
def test_upstreams_controllers_and_scheduler_roll_out_online_boutique(target, corpus):
    target.kubectl("apply -f", corpus / "online-boutique.yaml")
    target.kubectl("wait --for condition=Available deploy --all --timeout 80s")
    deployments, pods = target.list("deploy"), target.list("pods")
    assert len(pods) == len(deployments) > 10
    assert {(each["status"]["phase"], bool(each["spec"]["nodeName"])) for each in pods} == {("Running", True)}
    eventually(lambda: all(each["subsets"][0]["addresses"] for each in target.list("endpoints")))
