"""Lifetime, policy, node, network and storage controllers: ours, upstream's, and ours on upstream's API server."""

import base64

import pytest

from tests.parity.controllers.looking import (
    conditions,
    manifest,
    names,
    status,
    wait_for_event,
    wait_for_status,
    wait_until_gone,
)
from tests.stories import config_map, deployment, pod, service
from tools.waiting import eventually

pytestmark = pytest.mark.setup("nodes", "our-controllers")

HELD = ["example.com/hold"]
UNHELD = {"metadata": {"finalizers": None}}


@pytest.mark.parametrize("policy", ["Background", "Foreground", "Orphan"])
def test_dependents_follow_the_propagation_policy(target, policy):
    uid = target.create(config_map("owner"))["metadata"]["uid"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "blockOwnerDeletion": True}
    target.create(config_map("child", ownerReferences=[reference], finalizers=HELD))
    target.create(config_map("dangling", ownerReferences=[reference | {"uid": "0"}]))
    wait_until_gone(target, "cm", "dangling")
    target.delete(target.path("cm", "owner"), propagationPolicy=policy).ok()
    if policy == "Orphan":
        eventually(lambda: "ownerReferences" not in target.read("cm", "child")["metadata"])
    else:
        eventually(lambda: target.read("cm", "child")["metadata"]["deletionTimestamp"])
        assert target.exists("cm", "owner") == (policy == "Foreground")
    target.patch(target.path("cm", "child"), UNHELD).ok()
    wait_until_gone(target, "cm", "owner")
    assert target.exists("cm", "child") == (policy == "Orphan")


def test_a_namespace_says_what_holds_it(target):
    name = f"{target.namespace}-going"
    target.add_namespace(name)
    target.post(f"/api/v1/namespaces/{name}/configmaps", config_map("held", finalizers=HELD)).ok()
    target.delete(target.path("ns", name)).ok()
    eventually(lambda: conditions(target, "ns", name)["NamespaceContentRemaining"] == ("True", "SomeResourcesRemain"))
    assert {
        each["type"]: each["message"] for each in status(target, "ns", name)["conditions"] if each["status"] == "True"
    } == {
        "NamespaceContentRemaining": "Some resources are remaining: configmaps. has 1 resource instances",
        "NamespaceFinalizersRemaining": "Some content in the namespace has finalizers remaining: "
        "example.com/hold in 1 resource instances",
    }
    target.patch(f"/api/v1/namespaces/{name}/configmaps/held", UNHELD).ok()
    wait_until_gone(target, "ns", name)


def test_the_root_ca_is_restored_and_a_token_secret_filled_in(target):
    authority = eventually(
        lambda: target.exists("cm", "kube-root-ca.crt") and target.read("cm", "kube-root-ca.crt")["data"]
    )
    target.patch(target.path("cm", "kube-root-ca.crt"), {"data": {"ca.crt": "edited"}}).ok()
    eventually(lambda: target.read("cm", "kube-root-ca.crt")["data"] == authority)
    target.create(manifest("v1", "ServiceAccount", "robot"))
    secret = manifest("v1", "Secret", "token", type="kubernetes.io/service-account-token")
    secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "robot"}
    target.create(secret)
    eventually(lambda: sorted(target.read("secrets", "token")["data"]) == ["ca.crt", "namespace", "token"])
    token = base64.b64decode(target.read("secrets", "token")["data"]["token"]).decode()
    review = target.create(
        {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "metadata": {}, "spec": {"token": token}}
    )
    assert review["status"]["user"]["username"] == f"system:serviceaccount:{target.namespace}:robot"
    target.delete(target.path("sa", "robot")).ok()
    wait_until_gone(target, "secrets")


def test_cluster_roles_are_aggregated(target):
    rule, labels = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}, {"into": target.namespace}
    whole = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", target.namespace)
    target.create(whole | {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}]}})
    target.create(whole | {"metadata": {"name": f"{target.namespace}-part", "labels": labels}, "rules": [rule]})
    eventually(lambda: target.read("clusterroles", target.namespace)["rules"] == [rule])


def test_a_budget_is_counted_and_holds_evictions_back(target):
    target.create(deployment("web", 3, pod={"script": "stopAfter: 1s"}, minReadySeconds=1))
    target.create(
        manifest(
            "policy/v1",
            "PodDisruptionBudget",
            "web",
            spec={"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": "10%"},
        )
    )
    wait_for_status(target, "pdb", "web", currentHealthy=3, desiredHealthy=2, expectedPods=3, disruptionsAllowed=1)
    assert conditions(target, "pdb", "web") == {"DisruptionAllowed": ("True", "SufficientPods")}
    target.patch(target.path("pdb", "web"), {"spec": {"maxUnavailable": 0}}).ok()
    eventually(lambda: conditions(target, "pdb", "web") == {"DisruptionAllowed": ("False", "InsufficientPods")})
    name = names(target, "pods")[0]
    assert target.post(target.path("pods", name, "eviction"), manifest("policy/v1", "Eviction", name)).code == 429


def test_quota_usage_follows_objects(target):
    hard = {"pods": "5", "requests.cpu": "2", "services.nodeports": "2", "count/deployments.apps": "2"}
    target.create(deployment("web", 2, pod={"cpu": "300m"}))
    target.create(service("web", type="NodePort"))
    # Upstream counts again when something goes, not when it comes, so its caches must hold all this beforehand.
    wait_for_status(target, "deploy", "web", readyReplicas=2)
    eventually(lambda: target.exists("ep", "web"))
    target.create(manifest("v1", "ResourceQuota", "all", spec={"hard": hard}))
    wait_for_status(
        target,
        "quota",
        "all",
        hard=hard,
        used={"pods": "2", "requests.cpu": "600m", "services.nodeports": "1", "count/deployments.apps": "1"},
    )
    target.patch(target.path("svc", "web"), {"spec": {"type": "ClusterIP"}}).ok()
    target.delete(target.path("deploy", "web")).ok()
    wait_until_gone(target, "pods")
    wait_for_status(target, "quota", "all", used=dict.fromkeys(hard, "0"))


def test_a_nodes_conditions_become_taints_and_taints_evict(target):
    def taints():
        return {(each["key"], each["effect"]) for each in target.read("nodes", name)["spec"].get("taints", ())}

    name = target.namespace
    reported = [{"type": "Ready", "status": "True"}, {"type": "DiskPressure", "status": "True"}]
    node = manifest("v1", "Node", name, spec={"unschedulable": True}, status={"conditions": reported})
    target.create(node)
    eventually(
        lambda: taints() == {(f"node.kubernetes.io/{key}", "NoSchedule") for key in ("disk-pressure", "unschedulable")}
    )
    target.create(pod("hasty", nodeName=name))
    target.create(pod("patient", nodeName=name, tolerations=[{"key": "k", "operator": "Exists"}]))
    target.kubectl(f"taint node {name} k:NoExecute")
    wait_for_event(target, "hasty", "TaintManagerEviction", f"Marking for deletion Pod {name}/hasty")
    assert "deletionTimestamp" not in target.read("pods", "patient")["metadata"]


def test_a_service_gets_endpoints_and_slices(target):
    target.create(service("web", ports=[{"name": "http", "port": 80, "targetPort": 8080}]))
    target.create(pod("ready", app="web", hostname="one", subdomain="web"))
    target.create(pod("unready", app="web", script="readyAfter: never"))

    def listed():
        [subset], [piece] = target.read("ep", "web")["subsets"], target.list("endpointslices") or [{}]
        assert [(each["targetRef"]["name"], each.get("hostname")) for each in subset["addresses"]] == [("ready", "one")]
        assert [each["targetRef"]["name"] for each in subset["notReadyAddresses"]] == ["unready"]
        assert subset["ports"] == piece["ports"] == [{"name": "http", "port": 8080, "protocol": "TCP"}]
        assert {each["targetRef"]["name"]: each["conditions"] for each in piece["endpoints"]} == {
            "ready": {"ready": True, "serving": True, "terminating": False},
            "unready": {"ready": False, "serving": False, "terminating": False},
        }
        assert piece["metadata"]["labels"] == {
            "kubernetes.io/service-name": "web",
            "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
        }

    eventually(listed)
    target.delete(target.path("svc", "web")).ok()
    wait_until_gone(target, "ep")
    wait_until_gone(target, "endpointslices")


def test_endpoints_written_by_hand_are_mirrored(target):
    target.create(service("outside", selector=None))
    written = manifest(
        "v1", "Endpoints", "outside", subsets=[{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]
    )
    written["metadata"]["annotations"] = {"note": "kept", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
    target.create(written)
    [mirror] = eventually(lambda: target.list("endpointslices"))
    assert mirror["endpoints"] == [{"addresses": ["192.0.2.1"], "conditions": {"ready": True}}]
    assert mirror["metadata"]["annotations"] == {"note": "kept"}


def test_a_pod_on_a_node_that_does_not_exist_is_in_no_slice(target):
    target.create(pod("ghost", app="web", nodeName="nowhere"))
    target.patch(target.path("pods", "ghost", "status"), {"status": {"podIP": "192.0.2.1"}}).ok()
    target.create(pod("real", app="web"))
    target.create(service("web"))
    [piece] = eventually(lambda: [each for each in target.list("endpointslices") if each["endpoints"]])
    assert [each["targetRef"]["name"] for each in piece["endpoints"]] == ["real"]


def test_an_ephemeral_claim_is_made_bound_protected_and_released(target):
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": target.namespace}
    volume = {"capacity": {"storage": "5Gi"}, "hostPath": {"path": "/data"}, **shared}
    claim = {"resources": {"requests": {"storage": "1Gi"}}, **shared}
    target.create(manifest("v1", "PersistentVolume", target.namespace, spec=volume))
    target.create(pod("db", volumes=[{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}]))
    wait_for_status(target, "pods", "db", phase="Running")
    wait_for_status(target, "pvc", "db-data", phase="Bound", capacity={"storage": "5Gi"}, accessModes=["ReadWriteOnce"])
    meta = target.read("pvc", "db-data")["metadata"]
    assert meta["annotations"] == {
        "pv.kubernetes.io/bind-completed": "yes",
        "pv.kubernetes.io/bound-by-controller": "yes",
    }
    assert meta["finalizers"] == ["kubernetes.io/pvc-protection"]
    target.delete(target.path("pods", "db")).ok()
    wait_for_status(target, "pv", target.namespace, phase="Released")


def test_a_resource_claim_is_made_from_its_template(target):
    spec = {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "none"}}]}}}
    target.create(manifest("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", spec=spec))
    target.create(pod("train", resourceClaims=[{"name": "card", "resourceClaimTemplateName": "gpu"}]))
    [made] = eventually(lambda: status(target, "pods", "train")["resourceClaimStatuses"])
    meta = target.read("resourceclaims", made["resourceClaimName"])["metadata"]
    assert (made["name"], meta["annotations"]) == ("card", {"resource.kubernetes.io/pod-claim-name": "card"})
    target.delete(target.path("pods", "train")).ok()
    wait_until_gone(target, "resourceclaims")


def test_an_unbound_pod_that_is_held_while_deleted_is_failed(target):
    held = pod("big", cpu="1000")
    held["metadata"]["finalizers"] = HELD
    target.create(held)
    target.delete(target.path("pods", "big")).ok()
    wait_for_status(target, "pods", "big", phase="Failed")
    target.patch(target.path("pods", "big"), UNHELD).ok()
