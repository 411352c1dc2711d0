"""The built-in admission plugins. Upstream's read from caches, so a test first waits for its set-up to be seen."""

from tests.parity.access.manifests import claim, manifest, pod, send, try_out, why
from tools.waiting import eventually


def priority_class(name, value, **fields):
    return manifest("PriorityClass", name, "scheduling.k8s.io/v1", value=value, **fields)


def storage_class(name, **fields):
    return manifest("StorageClass", name, "storage.k8s.io/v1", provisioner="example.com/disk", **fields)


def test_a_pod_gets_the_priority_of_its_class(target):
    name = target.create(priority_class(target.namespace, 7, preemptionPolicy="Never"))["metadata"]["name"]
    eventually(lambda: try_out(target, pod(priorityClassName=name)).code == 201)
    made = target.create(pod(priorityClassName=name))
    assert (made["spec"]["priority"], made["spec"]["preemptionPolicy"]) == (7, "Never")
    kept = target.patch(target.path_of(made), {"spec": {"priority": None, "preemptionPolicy": None}}).ok()
    assert kept["spec"] == made["spec"]
    assert why(try_out(target, pod(priorityClassName="absent"))) == "no PriorityClass with name absent was found"
    assert why(try_out(target, pod(priority=3))) == (
        "the integer value of priority (3) must not be provided in pod spec; "
        "priority admission controller computed 0 from the given PriorityClass name"
    )
    assert "PreemptionPolicy (Never) must not be provided" in why(try_out(target, pod(preemptionPolicy="Never")))


def test_only_one_priority_class_is_the_default(target):
    name = target.create(priority_class(target.namespace, 5, globalDefault=True))["metadata"]["name"]
    eventually(lambda: try_out(target, pod()).ok()["spec"].get("priorityClassName") == name)
    assert why(try_out(target, priority_class("second", 1, globalDefault=True))) == (
        f"PriorityClass {name} is already marked as default. Only one default can exist"
    )
    target.patch(target.path("priorityclasses", name), {"description": "still the default"}).ok()


def limit(target, *items):
    target.create(manifest("LimitRange", "limits", spec={"limits": list(items)}))


def test_a_limit_range_fills_in_resources_and_says_so(target):
    limit(target, {"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}, "defaultRequest": {"cpu": "100m"}})
    asked = pod(container={"resources": {"limits": {"cpu": "2"}}}, initContainers=[{"name": "init", "image": "sh"}])
    eventually(lambda: "annotations" in try_out(target, asked).ok()["metadata"])
    made = target.create(asked)
    assert made["spec"]["initContainers"][0]["resources"]["requests"] == {"cpu": "100m", "memory": "1Gi"}
    assert made["metadata"]["annotations"]["kubernetes.io/limit-ranger"] == (
        "LimitRanger plugin set: memory request for container app; memory limit for container app; "
        "cpu, memory request for init container init; cpu, memory limit for init container init"
    )


def test_a_limit_range_refuses_what_lies_outside_it(target):
    limit(
        target,
        {"type": "Container", "min": {"cpu": "100m"}, "maxLimitRequestRatio": {"cpu": "2"}},
        {"type": "Pod", "max": {"memory": "1Gi"}},
        {"type": "PersistentVolumeClaim", "max": {"storage": "5Gi"}},
    )
    eventually(lambda: try_out(target, claim(size="6Gi")).code == 403)
    assert why(try_out(target, claim(size="6Gi"))) == (
        "maximum storage usage per PersistentVolumeClaim is 5Gi, but request is 6Gi"
    )
    resources = {"requests": {"cpu": "50m"}, "limits": {"cpu": "125m", "memory": "2Gi"}}
    assert why(try_out(target, pod(container={"resources": resources}))) == (
        "[minimum cpu usage per Container is 100m, but request is 50m, "
        "cpu max limit to request ratio per Container is 2, but provided ratio is 2.500000, "
        "maximum memory usage per Pod is 1Gi, but limit is 2Gi]"
    )
    assert why(try_out(target, pod())) == (
        "[cpu max limit to request ratio per Container is 2, but no limit is specified or limit is 0, "
        "maximum memory usage per Pod is 1Gi.  No limit is specified]"
    )


def test_a_new_node_is_tainted_as_not_ready(target):
    taints = try_out(target, manifest("Node", "fresh")).ok()["spec"]["taints"]
    assert taints == [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]


def test_a_claim_gets_the_default_class_and_its_finalizer(target):
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    target.create(storage_class(target.namespace, meta=default))
    eventually(lambda: try_out(target, claim()).ok()["spec"].get("storageClassName") == target.namespace)
    made = try_out(target, claim(storageClassName="")).ok()
    assert (made["spec"]["storageClassName"], made["metadata"]["finalizers"]) == ("", ["kubernetes.io/pvc-protection"])


def test_a_claim_grows_only_if_its_class_allows_it(target):
    its_class = target.create(storage_class(target.namespace))
    made = target.create(claim(storageClassName=target.namespace))
    target.patch(target.path_of(made, "status"), {"status": {"phase": "Bound"}}).ok()
    larger = {"spec": {"resources": {"requests": {"storage": "2Gi"}}}}
    assert why(target.patch(target.path_of(made), larger)).startswith("only dynamically provisioned pvc can be resized")
    target.patch(target.path_of(its_class), {"allowVolumeExpansion": True}).ok()
    eventually(lambda: target.patch(target.path_of(made), larger).code == 200)


def test_an_ingress_gets_the_default_class(target):
    default = {"annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}}
    group = "networking.k8s.io/v1"
    target.create(manifest("IngressClass", target.namespace, group, meta=default, spec={"controller": "example.com/x"}))
    spec = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    ingress = manifest("Ingress", "web", group, spec=spec)
    eventually(lambda: try_out(target, ingress).ok()["spec"].get("ingressClassName") == target.namespace)


def test_a_runtime_class_adds_its_overhead_and_scheduling(target):
    name, wide = target.namespace, {"key": "sandbox", "operator": "Exists"}
    fields = {
        "overhead": {"podFixed": {"cpu": "250m"}},
        "scheduling": {"nodeSelector": {"a": "1"}, "tolerations": [wide]},
    }
    target.create(manifest("RuntimeClass", name, "node.k8s.io/v1", handler="kata", **fields))
    narrow = {"key": "sandbox", "operator": "Equal", "value": "kata"}
    spec = target.create(pod(runtimeClassName=name, nodeSelector={"b": "2"}, tolerations=[narrow]))["spec"]
    assert (spec["overhead"], spec["nodeSelector"]) == ({"cpu": "250m"}, {"a": "1", "b": "2"})
    assert [each for each in spec["tolerations"] if each["key"] == "sandbox"] == [wide]
    assert why(try_out(target, pod(runtimeClassName=name, nodeSelector={"a": "2"}))) == (
        "conflict: runtimeClass.scheduling.nodeSelector[a] = 1; pod.spec.nodeSelector[a] = 2"
    )
    assert why(try_out(target, pod(runtimeClassName="absent"))) == 'pod rejected: RuntimeClass "absent" not found'
    assert why(try_out(target, pod(overhead={"cpu": "1"}))).startswith("pod rejected: Pod Overhead set without")


def test_an_account_may_limit_the_secrets_of_its_pods(target):
    strict = {"annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}}
    target.create(manifest("ServiceAccount", "strict", meta=strict, secrets=[{"name": "known"}]))

    def using(secret):
        return try_out(
            target, pod(container={"envFrom": [{"secretRef": {"name": secret}}]}, serviceAccountName="strict")
        )

    assert using("known").code == 201
    assert why(using("other")) == (
        'container app with envFrom referencing secret.secretName="other" is not allowed '
        "because service account strict does not reference that secret"
    )


def test_a_mirror_pod_names_no_secret(target):
    mirror = {"annotations": {"kubernetes.io/config.mirror": "x"}}
    asked = pod(meta=mirror, nodeName="a", volumes=[{"name": "keys", "secret": {"secretName": "keys"}}])
    assert why(try_out(target, asked)) == "a mirror pod may not reference secrets"


def quota(target, hard, probe, name="quota", **spec):
    """With nothing used, as the quota controller would leave it. Returns once the probe is refused."""
    made = target.create(manifest("ResourceQuota", name, spec={"hard": hard, **spec}))
    target.patch(target.path_of(made, "status"), {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}).ok()
    eventually(lambda: "status unknown" not in why(try_out(target, probe)))
    return lambda: target.read("quota", name)["status"]["used"]


def test_a_quota_is_charged_until_it_is_full(target):
    used = quota(target, {"pods": "5", "requests.cpu": "1", "limits.memory": "1Gi"}, pod())
    assert why(try_out(target, pod())) == (
        "failed quota: quota: must specify limits.memory for: app; requests.cpu for: app"
    )
    resources = {"resources": {"requests": {"cpu": "600m"}, "limits": {"memory": "600Mi"}}}
    try_out(target, pod("tried", resources)).ok()
    target.create(pod("first", resources))
    assert used() == {"pods": "1", "requests.cpu": "600m", "limits.memory": "600Mi"}
    assert why(send(target, pod("second", resources))) == (
        "exceeded quota: quota, requested: limits.memory=600Mi,requests.cpu=600m, "
        "used: limits.memory=600Mi,requests.cpu=600m, limited: limits.memory=1Gi,requests.cpu=1"
    )
    more = {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "900m"}}}]}}
    target.patch(target.path("pods", "first", "resize"), more, "strategic").ok()
    assert used()["requests.cpu"] == "900m"


def test_an_update_that_moves_a_pod_into_a_scope_is_charged(target):
    quota(target, {"pods": "0"}, pod(activeDeadlineSeconds=5), scopes=["Terminating"])
    moved = target.patch(target.path_of(target.create(pod())), {"spec": {"activeDeadlineSeconds": 5}})
    assert why(moved) == "exceeded quota: quota, requested: pods=1, used: pods=0, limited: pods=0"


def test_a_quota_counts_any_kind_and_what_a_service_comes_to_use(target):
    quota(target, {"count/configmaps": "0", "services.nodeports": "0"}, manifest("ConfigMap", "settings"))
    service = target.create(manifest("Service", "web", spec={"ports": [{"port": 80}]}))
    assert "requested: services.nodeports=1" in why(
        target.patch(target.path_of(service), {"spec": {"type": "NodePort"}})
    )


def test_a_quota_whose_usage_is_unknown_refuses(target):
    made = target.create(manifest("ResourceQuota", "quota", spec={"hard": {"pods": "1"}}))
    target.patch(target.path_of(made, "status"), {"status": {"hard": {"pods": "1"}}}).ok()
    eventually(lambda: why(try_out(target, pod())) == "status unknown for quota: quota, resources: pods")
