"""Small manifests, and what became of them. They serve the stories here and the parity scenarios."""

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED, PREFERRED = (f"{word}DuringSchedulingIgnoredDuringExecution" for word in ("required", "preferred"))


def manifest(api_version, kind, name, labels=None, **content):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **content}


def pod(name, cpu="0", labels=None, container=None, **spec):
    main = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}, **(container or {})}
    return manifest("v1", "Pod", name, labels, spec={"containers": [main], **spec})


def deployment(name, replicas, cpu="0", **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, cpu, **spec)["spec"]}
    content = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return manifest("apps/v1", "Deployment", name, spec=content)


def priority(value):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", f"p{value}", value=value)


def ranked(value):
    return {"priorityClassName": f"p{value}", "priority": value}


def beside(app, key=HOST, field="podAffinity"):
    return {field: {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}]}}


def apart_from(app, key=HOST):
    return beside(app, key, "podAntiAffinity")


def spread(app, key=ZONE, **more):
    selector = {"matchLabels": {"app": app}}
    return [{"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector, **more}]


def storage_class(name, provisioner="kubernetes.io/no-provisioner"):
    late = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
    return manifest("storage.k8s.io/v1", "StorageClass", name, **late)


def local_volume(name, node, size="1Gi", mode="ReadWriteOnce", of_class="local"):
    terms = [{"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}]
    spec = {"storageClassName": of_class, "capacity": {"storage": size}, "accessModes": [mode]}
    spec |= {
        "csi": {"driver": "example.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    return manifest("v1", "PersistentVolume", name, spec=spec)


def claim(name, of_class, mode="ReadWriteOnce"):
    spec = {"storageClassName": of_class, "accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec)


def using(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def device_class(name, **spec):
    return manifest("resource.k8s.io/v1", "DeviceClass", name, spec=spec)


def devices(node, *models):
    listed = [{"name": model, "attributes": {"model": {"string": model}}} for model in models]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "example.com", "nodeName": node, "pool": pool, "devices": listed}
    return manifest("resource.k8s.io/v1", "ResourceSlice", node, spec=spec)


def device_claim(name, of_class, *expressions):
    request = {"deviceClassName": of_class, "selectors": [{"cel": {"expression": each}} for each in expressions]}
    spec = {"devices": {"requests": [{"name": "gpu", "exactly": request}]}}
    return manifest("resource.k8s.io/v1", "ResourceClaim", name, spec=spec)


def node_of(cluster, name):
    return cluster.get("pods", name).spec.node_name


def scheduled(cluster, name):
    return next((each for each in cluster.get("pods", name).status.conditions if each.type == "PodScheduled"), None)


def refusal(cluster, name):
    """Without what PostFilter added."""
    assert not node_of(cluster, name)
    return scheduled(cluster, name).message.partition("available: ")[2].partition(". ")[0].removesuffix(".")
