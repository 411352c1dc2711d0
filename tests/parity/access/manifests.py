"""Small objects for the tests of admission and access."""

RBAC = "rbac.authorization.k8s.io"


def manifest(kind, name, api_version="v1", *, meta=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(meta or {})}, **fields}


def pod(name="web", container=None, *, meta=None, **spec):
    containers = [{"name": "app", "image": "nginx", **(container or {})}]
    return manifest("Pod", name, meta=meta, spec={"containers": containers, **spec})


def claim(name="data", size="1Gi", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    return manifest("PersistentVolumeClaim", name, spec=spec)


def rule(verbs, resources, group="", **more):
    return {"verbs": verbs.split(), "resources": resources.split(), "apiGroups": [group], **more}


def role(name, *rules, kind="Role", **fields):
    return manifest(kind, name, f"{RBAC}/v1", rules=list(rules), **fields)


def binding(name, user, *, kind="RoleBinding", to="Role"):
    subject = user if isinstance(user, dict) else {"kind": "User", "name": user}
    reference = {"apiGroup": RBAC, "kind": to, "name": name}
    return manifest(kind, name, f"{RBAC}/v1", subjects=[subject], roleRef=reference)


def send(target, obj, **options):
    return target.post(target.collection_of(obj), obj, **options)


def try_out(target, obj, **options):
    return send(target, obj, dryRun="All", **options)


def why(response):
    """What follows the name of the object in a refusal."""
    assert response.code == 403, response
    return response.message.partition("is forbidden: ")[2]
