"""kubectl's everyday commands."""

import re

import pytest

from tools.waiting import eventually

with_nodes = pytest.mark.setup("nodes")


def web(image="web:1", **spec):
    containers = [{"name": "web", "image": image}]
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": containers}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template, **spec}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def image(target):
    return target.kubectl("get deploy web -o jsonpath={..image}")


@pytest.mark.parametrize("flags", ["", "--server-side"])
def test_diff_shows_what_apply_then_does(target, flags):
    target.kubectl(f"apply {flags} -f -", stdin=web())
    assert target.kubectl(f"diff {flags} -f -", stdin=web()) == ""
    difference = target.run(f"kubectl diff {flags} -f -", stdin=web("web:2"))
    assert (difference.returncode, re.findall(r"([-+]) +- image: (.*)", difference.stdout)) == (
        1,
        [("-", "web:1"), ("+", "web:2")],
    )
    assert image(target) == "web:1"
    target.kubectl(f"apply {flags} -f -", stdin=web("web:2"))
    assert image(target) == "web:2"


def test_apply_moves_from_the_client_to_the_server(target):
    target.kubectl("apply -f -", stdin=web(paused=True))
    target.kubectl("apply --server-side -f -", stdin=web())
    assert "paused" not in target.read("deploy", "web")["spec"]


def test_apply_takes_a_list_and_names_a_misspelt_field(target):
    target.kubectl("apply -f -", stdin={"apiVersion": "v1", "kind": "List", "items": [web()]})
    assert 'unknown field "spec.replica"' in target.kubectl("apply -f -", stdin=web(replica=2), fails=True)


@pytest.mark.parametrize(
    ("line", "path", "expected"),
    [
        ("configmap it --from-literal a=b", "{.data}", '{"a":"b"}'),
        ("secret generic it --from-literal a=b", "{.data}", '{"a":"Yg=="}'),
        ("deployment it --image a --replicas 0 --port 80", "{.spec.replicas} {..containerPort}", "0 80"),
        ("job it --image a -- true", "{..command}", '["true"]'),
        ("cronjob it --image a --schedule @daily", "{.spec.schedule} {..restartPolicy}", "@daily OnFailure"),
        ("service clusterip it --tcp 80:http", "{..port} {..targetPort}", "80 http"),
        ("quota it --hard cpu=0.5", "{.spec.hard.cpu}", "500m"),
        ("pdb it --selector a=b --min-available 0", "{.spec.minAvailable}", "0"),
        ("ingress it --rule example.com/*=web:80", "{..pathType} {..number}", "Prefix 80"),
        ("role it --verb get --resource pods", "{.rules[0].apiGroups}", '[""]'),
    ],
)
def test_create_sends_protobuf(target, line, path, expected):
    target.kubectl(f"create {line}")
    assert target.kubectl(f"get {line.split()[0]} it -o", f"jsonpath={path}") == expected


def test_edit_patch_label_and_scale_each_change_their_part(target):
    target.create(web())
    target.env["KUBE_EDITOR"] = "sed -i.bak s/web:1/web:2/"
    target.kubectl("edit deploy web")
    target.kubectl("patch deploy web -p", '{"spec": {"minReadySeconds": 3}}')
    target.kubectl("patch deploy web --type json -p", '[{"op": "add", "path": "/spec/paused", "value": true}]')
    target.kubectl("label deploy web tier=front")
    target.kubectl("scale deploy web --replicas 2")
    target.kubectl("scale deploy web --current-replicas 2 --replicas 4")
    shown = "jsonpath={..image} {.spec.minReadySeconds} {.spec.paused} {.metadata.labels.tier} {.spec.replicas}"
    assert target.kubectl("get deploy web -o", shown) == "web:2 3 true front 4"


def test_explain_knows_the_fields(target):
    assert re.search(r"containers\s+<\[\]Container> -required-", target.kubectl("explain deploy.spec.template.spec"))


@pytest.mark.setup("nodes", "our-apiserver")
def test_a_rollout_is_followed_and_undone(target):
    target.create(web(replicas=2))
    target.kubectl("wait --for condition=Available deploy/web --timeout 60s")
    assert re.search(r"web +2/2 +2 +2 +\d+s", target.kubectl("get deploy"))
    target.kubectl("set image deploy/web web=web:2")
    assert "successfully rolled out" in target.kubectl("rollout status deploy/web")
    target.kubectl("rollout undo deploy/web")
    target.kubectl("rollout status deploy/web")
    assert (image(target), target.kubectl("rollout history deploy/web").split()[-4::2]) == ("web:1", ["2", "3"])
    target.kubectl("delete deploy web --cascade=foreground --timeout 60s")
    assert target.list("replicasets") == []


@with_nodes
def test_describe_gathers_what_belongs_to_an_object(target):
    target.kubectl("run web --image web:1")
    target.kubectl("wait --for condition=Ready pod/web --timeout 60s")
    eventually(lambda: "Successfully assigned" in target.kubectl("describe pod web"))
    node = target.read("pod", "web")["spec"]["nodeName"]
    assert re.search(rf"{target.namespace} +web ", target.kubectl("describe node", node))


@with_nodes
def test_drain_moves_a_pod_to_another_node(target):
    target.create(web())
    target.kubectl("rollout status deploy/web")
    node = target.list("pods")[0]["spec"]["nodeName"]
    try:
        target.kubectl("drain --pod-selector app=web --timeout 60s", node)
        target.kubectl("rollout status deploy/web")
        assert "Ready,SchedulingDisabled" in target.kubectl("get node", node)
        assert [pod["spec"]["nodeName"] == node for pod in target.list("pods")] == [False]
    finally:
        target.kubectl("uncordon", node)
