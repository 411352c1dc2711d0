"""An ordinary kopf operator, which knows nothing of kubeling: each Greeter gets a Deployment."""

import kopf
import kubernetes


@kopf.on.create("greeters", backoff=0.5)
def create(name, namespace, spec, **_):
    labels, container = {"greeter": name}, {"name": "echo", "image": "hashicorp/http-echo", "args": [spec["text"]]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    deployment = {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": labels}, "template": template}}
    kopf.adopt(deployment)
    try:
        kubernetes.client.AppsV1Api().create_namespaced_deployment(namespace, deployment)
    except kubernetes.client.ApiException as error:
        if error.status != 409:  # An earlier try got through, and its reply was lost.
            raise
