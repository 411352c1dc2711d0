"""Service account tokens, client certificates and impersonation."""

import json

import jwt
import pytest

from tests.parity.access.manifests import binding, manifest, pod, role, rule, send, why
from tools.waiting import eventually

AUDIENCE = "https://kubernetes.default.svc"
WHO_AM_I = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}


def ask_for_token(target, **spec):
    return target.post(target.path("sa", "default", "token"), {"spec": spec})


def token_for(target, **spec):
    return ask_for_token(target, **spec).ok()["status"]["token"]


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def who(target, headers):
    return send(target, WHO_AM_I, headers=headers).ok()["status"]["userInfo"]


def reviewed(target, token, **spec):
    return send(target, {**WHO_AM_I, "kind": "TokenReview", "spec": {"token": token, **spec}}).ok()["status"]


def test_a_token_stands_for_its_account_and_can_be_verified_with_the_published_key(target):
    token, name = token_for(target), f"system:serviceaccount:{target.namespace}:default"
    uid = target.read("sa", "default")["metadata"]["uid"]
    assert target.get("/.well-known/openid-configuration").ok()["issuer"] == AUDIENCE
    published = target.get("/openid/v1/jwks", headers={"Accept": None}).ok()
    key = jwt.PyJWKSet.from_dict(published)[jwt.get_unverified_header(token)["kid"]]
    claims = jwt.decode(token, key, audience=AUDIENCE, issuer=AUDIENCE)
    assert sorted(claims) == ["aud", "exp", "iat", "iss", "jti", "kubernetes.io", "nbf", "sub"]
    assert (claims["sub"], claims["exp"] - claims["iat"]) == (name, 3600)
    assert claims["kubernetes.io"] == {"namespace": target.namespace, "serviceaccount": {"name": "default", "uid": uid}}
    assert who(target, bearing(token)) == {
        "username": name,
        "uid": uid,
        "groups": ["system:serviceaccounts", f"system:serviceaccounts:{target.namespace}", "system:authenticated"],
        "extra": {"authentication.kubernetes.io/credential-id": [f"JTI={claims['jti']}"]},
    }
    assert target.get(target.path("pods"), headers=bearing(token)).code == 403
    assert target.get("/apis", headers=bearing(token[:-8] + "A" * 8)).code == 401


def test_a_token_serves_only_its_audiences(target):
    token = token_for(target, audiences=["vault", "other"])
    assert target.get("/apis", headers=bearing(token)).code == 401
    assert reviewed(target, token, audiences=["vault"])["audiences"] == ["vault"]
    assert reviewed(target, token)["error"] == (
        f'[invalid bearer token, token audiences ["vault" "other"] is invalid for the target audiences ["{AUDIENCE}"]]'
    )
    assert reviewed(target, "nonsense") == {"user": {}, "error": "invalid bearer token"}


def test_a_bound_token_dies_with_its_pod(target):
    target.create(pod())
    bound = {"kind": "Pod", "apiVersion": "v1", "name": "web"}
    seen, unseen = (token_for(target, boundObjectRef=bound) for _ in range(2))
    assert who(target, bearing(seen))["extra"]["authentication.kubernetes.io/pod-name"] == ["web"]
    assert ask_for_token(target, boundObjectRef=bound | {"uid": "other"}).code == 409
    target.delete(target.path("pods", "web")).ok()
    eventually(lambda: target.get("/apis", headers=bearing(unseen)).code == 401)


def test_a_token_that_cannot_be_made_is_refused(target):
    assert ask_for_token(target, expirationSeconds=60).fields == ["spec.expirationSeconds"]
    assert ask_for_token(target, boundObjectRef={"kind": "ConfigMap", "apiVersion": "v1", "name": "a"}).message == (
        "cannot bind token to object of type /v1, Kind=ConfigMap"
    )
    assert ask_for_token(target, boundObjectRef={"kind": "Secret", "apiVersion": "v1", "name": "a"}).code == 404
    assert target.post(target.path("sa", "absent", "token"), {}).code == 404


@pytest.mark.setup("control-plane")
def test_a_token_secret_is_filled_with_a_working_token(target):
    meta = {"annotations": {"kubernetes.io/service-account.name": "default"}}
    target.create(manifest("Secret", "token", meta=meta, type="kubernetes.io/service-account-token"))
    eventually(lambda: target.read("secrets", "token")["data"]["token"])
    token = target.kubectl("get secret token -o", "go-template={{.data.token | base64decode}}")
    assert who(target, bearing(token))["username"] == f"system:serviceaccount:{target.namespace}:default"


def test_kubectl_acts_as_someone_else(target):
    line = "auth whoami -o json --as ann --as-group dev --as-group ops --as-uid 7"
    assert json.loads(target.kubectl(line))["status"]["userInfo"] == {
        "username": "ann",
        "uid": "7",
        "groups": ["dev", "ops", "system:authenticated"],
    }
    account = {"Impersonate-User": "system:serviceaccount:shop:web", "Impersonate-Extra-Example.com%2fTeam": "a"}
    assert who(target, account) == {
        "username": "system:serviceaccount:shop:web",
        "groups": ["system:serviceaccounts", "system:serviceaccounts:shop", "system:authenticated"],
        "extra": {"example.com/team": ["a"]},
    }
    assert target.get("/apis", headers={"Impersonate-Group": "dev"}).code == target.or_upstreams_500(400)


def test_impersonation_takes_a_permission_for_each_part(target):
    headers = bearing(token_for(target)) | {"Impersonate-User": "ann"}
    assert 'cannot impersonate resource "users" in API group ""' in why(target.get("/apis", headers=headers))
    account = {"kind": "ServiceAccount", "name": "default", "namespace": target.namespace}
    target.create(role(target.namespace, rule("impersonate", "users", resourceNames=["ann"]), kind="ClusterRole"))
    target.create(binding(target.namespace, account, kind="ClusterRoleBinding", to="ClusterRole"))
    eventually(lambda: who(target, headers)["username"] == "ann")
    assert 'resource "groups"' in why(target.get("/apis", headers=headers | {"Impersonate-Group": "system:masters"}))


def test_a_client_certificate_names_its_user_and_groups(target, tmp_path):
    authority, mine = target.home / ("ca" if target.is_ours else "signing"), tmp_path / "ann"
    target.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=dev/CN=ann",
        *("-CA", f"{authority}.crt", "-CAkey", f"{authority}.key", "-keyout", f"{mine}.key", "-out", f"{mine}.crt"),
    ).check_returncode()
    target.kubectl("config set-credentials ann", f"--client-certificate={mine}.crt", f"--client-key={mine}.key")
    user = json.loads(target.kubectl("auth whoami -o json --user ann"))["status"]["userInfo"]
    assert (user["username"], user["groups"]) == ("ann", ["dev", "system:authenticated"])


def test_a_token_request_must_mean_the_account_that_it_is_sent_to(target):
    path, uid = target.path("sa", "default", "token"), target.read("sa", "default")["metadata"]["uid"]
    assert target.post(path, {}).ok()["metadata"]["uid"] == uid
    assert target.post(path, {"metadata": {"uid": uid}}).code == 201
    assert target.post(path, {"metadata": {"uid": "another"}}).code == 409
    assert target.post(path, {"metadata": {"name": "another"}}).fields == ["metadata.name"]
    assert target.post(path, {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret"}}}).code == 400
