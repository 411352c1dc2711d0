"""RBAC, the checks against escalation, and the access reviews."""

import base64

from tests.parity.access.manifests import RBAC, binding, manifest, role, rule, send, why
from tools.waiting import eventually

ANN = {"Impersonate-User": "ann"}
REVIEWS = "authorization.k8s.io/v1"


def review(target, kind, spec, **options):
    return send(target, {"apiVersion": REVIEWS, "kind": kind, "spec": spec}, **options)


def grant(target, name, *rules):
    """To ann, in the test's namespace. Returns once it holds."""
    target.create(role(name, *rules))
    target.create(binding(name, "ann"))
    asked = {"namespace": target.namespace}

    def held():
        return review(target, "SelfSubjectRulesReview", asked, headers=ANN).ok()["status"]["resourceRules"]

    eventually(lambda: rules[0] in held())


def test_a_refusal_says_who_cannot_do_what(target):
    here = f'in the namespace "{target.namespace}"'
    response = target.get(target.path("deploy", "web", "scale"), headers=ANN)
    assert response.message == (
        'deployments.apps "web" is forbidden: User "ann" cannot get resource "deployments/scale" in API group "apps" '
        + here
    )
    assert response.json["details"] == {"name": "web", "group": "apps", "kind": "deployments"}
    assert why(target.get(target.path("namespaces", target.namespace), headers=ANN)).endswith(here)
    assert why(target.get(target.path("nodes"), headers=ANN, watch=True)) == (
        'User "ann" cannot watch resource "nodes" in API group "" at the cluster scope'
    )
    assert target.get("/metrics", headers=ANN).message == 'forbidden: User "ann" cannot get path "/metrics"'
    assert target.post(target.path("pods"), "not JSON", headers=ANN).code == 403
    assert target.get("/apis/example.com/v1/widgets", headers=ANN).code == 403
    assert [target.get(path, headers=ANN).code for path in ("/apis", "/api/v1", "/openapi/v3", "/version")] == [200] * 4


def test_a_role_holds_in_its_namespace_until_the_rule_is_taken_away(target):
    grant(target, "reader", rule("list", "pods"), rule("get", "*/status", "*"))
    assert target.get(target.path("pods"), headers=ANN).code == 200
    assert target.get(target.path("deploy", "absent", "status"), headers=ANN).code == 404
    assert target.get(target.path("pods", namespace="default"), headers=ANN).code == 403
    assert target.get(target.path("pods", namespace=""), headers=ANN).code == 403
    target.delete(target.path("roles", "reader")).ok()
    eventually(lambda: target.get(target.path("pods"), headers=ANN).code == 403)
    assert why(target.get(target.path("pods"), headers=ANN)).endswith(f': RBAC: role.{RBAC} "reader" not found')


def test_resource_names_allow_a_list_only_of_that_name(target):
    grant(target, "one", rule("list create", "configmaps", resourceNames=["mine"]))
    path = target.path("configmaps")
    assert target.get(path, headers=ANN, fieldSelector="metadata.name=mine").code == 200
    assert target.get(path, headers=ANN).code == 403
    assert send(target, manifest("ConfigMap", "mine"), headers=ANN).code == 403


def test_a_write_that_creates_needs_create(target):
    grant(target, "editor", rule("patch update", "configmaps endpoints"))
    settings, endpoints = manifest("ConfigMap", "settings"), manifest("Endpoints", "web")
    applied = target.patch(target.path_of(settings), settings, "apply", ANN, fieldManager="ann")
    assert (applied.code, target.put(target.path_of(endpoints), endpoints, headers=ANN).code) == (403, 403)
    assert why(applied).startswith('User "ann" cannot create resource "configmaps"')
    target.create(settings)
    assert target.patch(target.path_of(settings), settings, "apply", ANN, fieldManager="ann").code == 200


def test_nobody_grants_more_than_they_hold(target):
    grant(target, "granter", rule("create", "roles rolebindings", RBAC), rule("get", "pods"))
    assert send(target, role("less", rule("get", "pods", resourceNames=["web"])), headers=ANN).code == 201
    assert why(send(target, role("more", rule("get list", "pods secrets")), headers=ANN)) == (
        'user "ann" (groups=["system:authenticated"]) is attempting to grant RBAC permissions not currently held:\n'
        '{APIGroups:[""], Resources:["pods"], Verbs:["list"]}\n'
        '{APIGroups:[""], Resources:["secrets"], Verbs:["get" "list"]}'
    )
    assert send(target, binding("less", "bob"), headers=ANN).code == 201
    assert why(send(target, binding("cluster-admin", "bob", to="ClusterRole"), headers=ANN)).endswith(
        '{APIGroups:["*"], Resources:["*"], Verbs:["*"]}\n{NonResourceURLs:["*"], Verbs:["*"]}'
    )
    missing = send(target, binding("absent", "bob"), headers=ANN)
    assert (missing.code, missing.message) == (404, f'rolebindings.{RBAC} "absent" not found')
    grant(target, "trusted", rule("escalate bind", "roles clusterroles", RBAC))
    assert send(target, role("more", rule("list", "secrets")), headers=ANN).code == 201
    assert send(target, binding("cluster-admin", "bob", to="ClusterRole"), headers=ANN).code == 201


def test_a_rule_for_the_empty_name_is_no_licence_to_grant_every_name(target):
    nameless = rule("get", "secrets", resourceNames=[""])
    grant(target, "odd", rule("create", "roles", RBAC), nameless)
    assert send(target, role("same", nameless), headers=ANN).code == 201
    assert "not currently held" in why(send(target, role("wider", rule("get", "secrets")), headers=ANN))


def test_a_review_names_the_binding_that_allows(target):
    grant(target, "reader", rule("get", "pods"))
    asked = {"resourceAttributes": {"verb": "get", "resource": "pods", "namespace": target.namespace}}
    reason = f'RBAC: allowed by RoleBinding "reader/{target.namespace}" of Role "reader" to User "ann"'
    for response in (
        review(target, "SubjectAccessReview", asked | {"user": "ann"}),
        review(target, "LocalSubjectAccessReview", asked | {"user": "ann"}),
        review(target, "SelfSubjectAccessReview", asked, headers=ANN),
    ):
        assert (response.code, response.json["status"]) == (201, {"allowed": True, "reason": reason})
    assert review(target, "SubjectAccessReview", asked | {"user": "bob"}).ok()["status"] == {"allowed": False}
    on_path = {"nonResourceAttributes": {"verb": "get", "path": "/healthz"}, "groups": ["system:unauthenticated"]}
    assert review(target, "SubjectAccessReview", on_path).ok()["status"]["allowed"]


def test_a_review_that_asks_nothing_is_refused(target):
    assert review(target, "SubjectAccessReview", {}).fields == ["spec.resourceAttributes", "spec.user"]
    elsewhere = {"resourceAttributes": {"namespace": "other"}, "user": "ann"}
    assert review(target, "LocalSubjectAccessReview", elsewhere).fields == ["spec.resourceAttributes.namespace"]
    assert review(target, "SelfSubjectRulesReview", {}).message == "no namespace on request"


def signing_request(target, subject):
    command = "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -subj"
    request = base64.b64encode(target.run(command, subject).stdout.encode()).decode()
    spec = {"request": request, "signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]}
    return manifest("CertificateSigningRequest", target.namespace, "certificates.k8s.io/v1", spec=spec)


def test_deciding_on_a_certificate_takes_a_permission_on_its_signer(target):
    assert why(send(target, signing_request(target, "/O=system:masters/CN=ann"))) == (
        "use of kubernetes.io/kube-apiserver-client signer with system:masters group is not allowed"
    )
    asked, group = target.create(signing_request(target, "/CN=ann")), "certificates.k8s.io"
    writing = rule("patch", "*/approval */status", group)
    its_role = target.create(role(target.namespace, writing, kind="ClusterRole"))
    target.create(binding(target.namespace, "ann", kind="ClusterRoleBinding", to="ClusterRole"))

    def decide(subresource, condition):
        patch = {"status": {"conditions": [{"type": condition, "status": "True"}]}}
        return target.patch(target.path_of(asked, subresource), patch, headers=ANN)

    eventually(lambda: why(decide("approval", "Approved")).startswith("user not permitted to approve requests with"))
    assert why(decide("status", "Failed")).startswith("user not permitted to sign requests with signerName")
    approving = rule("approve", "signers", group, resourceNames=["kubernetes.io/*"])
    target.patch(target.path_of(its_role), {"rules": [writing, approving]}).ok()
    eventually(lambda: decide("approval", "Approved").code == 200)
