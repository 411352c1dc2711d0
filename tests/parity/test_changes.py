"""What may change in an object depends on what has become of it."""

import base64

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding


def storage(size):
    return {"spec": {"resources": {"requests": {"storage": size}}}}


def condition(type):
    return {"status": {"conditions": [{"type": type, "status": "True"}]}}


def test_an_immutable_secret_keeps_its_data_but_not_its_labels(target):
    target.post(target.path("secrets"), {"metadata": {"name": "a"}, "immutable": True, "stringData": {"k": "v"}}).ok()
    path = target.path("secrets", "a")
    assert target.patch(path, {"stringData": {"k": "w"}}).fields == ["data"]
    assert target.patch(path, {"immutable": False}).fields == ["immutable"]
    assert target.patch(path, {"metadata": {"labels": {"a": "b"}}}).code == 200


def test_a_claim_gets_its_class_and_volume_once_and_never_shrinks(target):
    spec = {"accessModes": ["ReadWriteOnce"], **storage("2Gi")["spec"]}
    assert (
        target.post(target.path("pvc"), {"metadata": {"name": "a"}, "spec": spec}).ok()["status"]["phase"] == "Pending"
    )
    path = target.path("pvc", "a")
    assert target.patch(path, storage("3Gi")).fields == ["spec"]
    for field in ("storageClassName", "volumeName"):
        assert [target.patch(path, {"spec": {field: name}}).code for name in ("one", "two")] == [200, 422]
    target.patch(f"{path}/status", {"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}).ok()
    assert target.patch(path, storage("1Gi")).fields == ["spec.resources.requests.storage"]


def test_a_node_gets_its_pod_range_once(target):
    target.post(target.path("nodes"), {"metadata": {"name": target.namespace}}).ok()
    path = target.path("nodes", target.namespace)
    assert target.patch(path, {"spec": {"podCIDR": "10.1.0.0/24"}}).ok()["spec"]["podCIDRs"] == ["10.1.0.0/24"]
    assert target.patch(path, {"spec": {"podCIDR": "10.2.0.0/24"}}).fields == ["spec.podCIDRs"]


def test_only_approval_decides_a_signing_request_and_only_once(target):
    request = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string("CN=someone"))
    pem = request.sign(ed25519.Ed25519PrivateKey.generate(), None).public_bytes(Encoding.PEM)
    spec = {"request": base64.b64encode(pem).decode(), "signerName": "example.com/signer", "usages": ["client auth"]}
    created = target.post(
        target.path("csr"), {"metadata": {"name": target.namespace}, "spec": spec | {"username": "x"}}
    )
    assert "system:masters" in created.ok()["spec"]["groups"]
    assert created.json["spec"]["username"] != "x"
    path = target.path("csr", target.namespace)
    assert target.patch(f"{path}/status", condition("Approved")).fields == ["status.conditions"]
    [approved] = target.patch(f"{path}/approval", condition("Approved")).ok()["status"]["conditions"]
    assert {"lastUpdateTime", "lastTransitionTime"} < set(approved)
    assert target.patch(f"{path}/approval", condition("Denied")).fields == ["status.conditions"]
    assert target.patch(f"{path}/status", {"status": {"certificate": "YQ=="}}).fields == ["status.certificate"]


def test_the_components_report_their_health(target):
    names = {each["metadata"]["name"] for each in target.list("componentstatuses")}
    assert names == {"scheduler", "controller-manager", "etcd-0"}


def test_a_volume_may_trade_a_beta_label_for_the_current_one_but_not_back(target):
    def volume(key):
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": ["a"]}]}
        spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/data"}}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": target.namespace}, "spec": spec}

    beta, current = volume("failure-domain.beta.kubernetes.io/zone"), volume("topology.kubernetes.io/zone")
    path = target.path_of(target.create(beta))
    target.patch(path, current).ok()
    assert target.patch(path, beta).fields == ["nodeAffinity"]
