"""The mesh authorization operator, always under its own service account."""

import ast
import dataclasses
from pathlib import Path

import pytest
import yaml

import kubeling
from examples.mesh_authz import controllers
from examples.mesh_authz.policy import AuthorizationPolicy
from tests.examples.envoy import Request, verdict
from tests.stories import condition, deployment, names, namespace, pod, service

HOME = Path(controllers.__file__).parent
ACCOUNT = "mesh-system/mesh-authz"
VERDICTS = yaml.safe_load(Path(__file__).with_name("mesh_verdicts.yaml").read_text())
WEB = {"matchLabels": {"app": "web"}}
FRONT = [{"kind": "Service", "name": "front"}]


def install(cluster):
    cluster.apply([HOME / "crd.yaml", HOME / "rbac.yaml", namespace("other")])


@pytest.fixture(scope="session")
def cluster_base():
    return install


@pytest.fixture
def rebuilt(cluster):
    """Starts the operator. Gives the pods that it has looked at since this was last called."""
    seen = set()

    async def noting(workload, ctx):
        seen.add(f"{workload.metadata.namespace}/{workload.metadata.name}")
        await controllers.workload_filters.reconcile(workload, ctx)

    def since_last_asked():
        cluster.settle()
        found = sorted(seen)
        seen.clear()
        return found

    noted = dataclasses.replace(controllers.workload_filters, reconcile=noting)
    cluster.run(noted, controllers.policy_status, service_account=ACCOUNT)
    return since_last_asked


pytestmark = pytest.mark.usefixtures("rebuilt")


def policy(name, home="default", **spec):
    metadata = {"name": name, "namespace": home}
    return {"apiVersion": "mesh.example.com/v1", "kind": "AuthorizationPolicy", "metadata": metadata, "spec": spec}


def with_meta(manifest, **more):
    return manifest | {"metadata": manifest["metadata"] | more}


def closed(cluster):
    """The pods that would refuse a plain request."""
    cluster.settle()
    return [
        f"{meta.namespace}/{meta.name}"
        for meta in (each.metadata for each in cluster.list("pods"))
        if verdict(cluster.get("cm", f"{meta.name}-authz", meta.namespace).data, Request()) == "deny"
    ]


def accepted(cluster, name):
    found = condition(cluster.get(AuthorizationPolicy, name), "Accepted")
    return found.status, found.reason, found.message


@pytest.mark.parametrize("case", VERDICTS.values(), ids=VERDICTS)
def test_requests_get_the_right_verdicts(cluster, case):
    cluster.apply(with_meta(pod("web"), annotations=case.get("annotations", {})))
    cluster.apply([policy(f"p{index}", **spec) for index, spec in enumerate(case["policies"])])
    files = cluster.get("cm", "web-authz").data
    assert [[request, verdict(files, Request(**request))] for request, _ in case["requests"]] == case["requests"]


@pytest.mark.parametrize(
    ("closing", "covered"),
    [
        (policy("p", "mesh-system"), ["default/db", "default/web", "other/web"]),
        (policy("p", "mesh-system", selector=WEB), ["default/web", "other/web"]),
        (policy("p", "mesh-system", targetRefs=FRONT), []),
        (policy("p"), ["default/db", "default/web"]),
        (policy("p", "other", selector=WEB), ["other/web"]),
        (policy("p", targetRefs=FRONT), ["default/web"]),
    ],
)
def test_a_policy_closes_and_rebuilds_only_the_pods_that_it_covers(cluster, rebuilt, closing, covered):
    cluster.apply([pod("web"), pod("db"), with_meta(pod("web"), namespace="other")])
    cluster.apply(service("front", selector={"app": "web"}))
    rebuilt()
    [applied] = cluster.apply(closing)
    assert (rebuilt(), closed(cluster)) == (covered, covered)
    cluster.delete(applied)
    assert (rebuilt(), closed(cluster)) == (covered, [])


def test_a_policy_follows_its_service_and_the_labels_of_pods(cluster, rebuilt):
    cluster.apply([pod("web"), pod("db"), pod("cache"), policy("p", targetRefs=FRONT)])
    assert accepted(cluster, "p") == ("False", "TargetNotFound", "there is no Service front")
    rebuilt()
    cluster.apply(service("front", selector={"app": "web"}))
    assert (rebuilt(), closed(cluster), accepted(cluster, "p")[0]) == (["default/web"], ["default/web"], "True")
    cluster.apply(service("front", selector={"app": "db"}))
    assert (rebuilt(), closed(cluster)) == (["default/db", "default/web"], ["default/db"])
    cluster.apply(pod("cache", app="db"))
    assert (rebuilt(), closed(cluster)) == (["default/cache"], ["default/cache", "default/db"])


def test_other_changes_rebuild_nothing(cluster, rebuilt):
    cluster.apply([pod("web"), service("front", selector={"app": "web"}), policy("p", targetRefs=FRONT)])
    rebuilt()
    cluster.apply([service("web"), with_meta(policy("p", targetRefs=FRONT), labels={"team": "a"})])
    cluster.apply(service("front", selector={"app": "web"}, ports=[{"port": 81}]))
    cluster.patch("pods", "web", {"metadata": {"annotations": {"note": "a"}}})
    assert rebuilt() == []


def test_what_cannot_be_translated_is_reported_until_it_is_mended(cluster):
    bad = {"from": [{"source": {"requestPrincipals": ["*"]}}], "to": [{"operation": {"notPorts": ["http"]}}]}
    cluster.apply(policy("p", rules=[{}, bad]))
    message = "rules[1]: requestPrincipals: not supported; rules[1]: notPorts: 'http' is not a port"
    assert accepted(cluster, "p") == ("False", "Untranslatable", message)
    cluster.apply(policy("p", rules=[{}]))
    assert accepted(cluster, "p") == ("True", "Accepted", "")


@pytest.mark.parametrize(
    "spec",
    [
        {"action": "CUSTOM"},
        {"selector": WEB, "targetRefs": FRONT},
        {"rules": [{"when": [{"key": "source.ip"}]}]},
        {"rules": [{"from": [{"source": {"principals": []}}]}]},
    ],
)
def test_a_policy_with_no_clear_meaning_is_refused(cluster, spec):
    with pytest.raises(kubeling.Invalid):
        cluster.apply(policy("p", **spec))


def test_filters_that_someone_edits_or_deletes_come_back(cluster):
    cluster.apply([pod("web"), policy("p")])
    cluster.patch("cm", "web-authz", {"data": {"http.json": "[]"}})
    assert closed(cluster) == ["default/web"]
    cluster.delete("cm", "web-authz")
    assert closed(cluster) == ["default/web"]


@pytest.mark.parametrize(("kind", "name"), [("pods", "web"), ("namespaces", "other")])
def test_the_filters_go_with_their_pod(cluster, kind, name):
    cluster.apply(with_meta(pod("web"), namespace="other"))
    cluster.settle()
    cluster.delete(kind, name, "other", propagation="Foreground")
    cluster.settle()
    assert "web-authz" not in names(cluster.list("cm"))


@pytest.mark.faults(seeds=5)
def test_it_survives_faults(cluster):
    cluster.apply([deployment("web", 2), pod("db"), service("front", selector={"app": "db"})])
    cluster.apply([policy("front", targetRefs=FRONT), policy("everyone", "mesh-system")])
    cluster.settle()
    cluster.apply(service("front", selector={"app": "web"}))
    cluster.delete(AuthorizationPolicy, "everyone", "mesh-system")
    cluster.apply(deployment("web", 3))


def test_it_imports_only_the_public_library():
    nodes = [node for file in HOME.glob("*.py") for node in ast.walk(ast.parse(file.read_text()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("kubeling")}
    assert modules == {"kubeling", "kubeling.api.core_v1", "kubeling.api.meta_v1"}
