"""kubectl on simulated nodes and real processes."""

import socket
import sys
import urllib.request

import pytest

from tools import reference
from tools.processes import started
from tools.waiting import eventually


@pytest.mark.setup("nodes")
def test_a_scripted_pod_crashes_and_then_goes(target):
    eventually(lambda: target.exists("serviceaccounts", "default"))
    target.kubectl("run a --image app --annotations", "kubeling.io/script=exitCode: 1")
    eventually(lambda: "CrashLoopBackOff" in target.kubectl("get pod a"))
    target.kubectl("delete pod a")


@pytest.mark.setup("nodes", up="--runtime process", only="ours")
def test_kubectl_reaches_a_real_process(target, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        port, local = one.getsockname()[1], two.getsockname()[1]
    eventually(lambda: target.exists("serviceaccounts", "default"))
    target.kubectl(f"run web --image python --command -- {sys.executable} -u -m http.server {port} -b 127.0.0.1")
    target.kubectl("wait --for condition=Ready pod/web")
    eventually(lambda: "Serving HTTP" in target.kubectl("logs web"))
    (tmp_path / "page").write_text(page := "hello\n" * 100_000)
    target.kubectl(f"cp {tmp_path}/page web:page")
    assert target.kubectl("exec -i web -- cat - page", stdin="first ").strip() == f"first {page}".strip()
    assert "exit code 3" in target.kubectl("exec web -- sh -c", "exit 3", fails=True)
    kubectl = [reference.BIN / "kubectl", "--kubeconfig", target.kubeconfig, "-n", target.namespace]
    with started([*kubectl, "port-forward", "web", f"{local}:{port}"], tmp_path / "forward.log") as forward:
        eventually(lambda: "Forwarding" in forward.log.read_text())
        for _ in range(2):
            with urllib.request.urlopen(f"http://127.0.0.1:{local}/page") as response:
                assert response.read().decode() == page
    assert "GET /page" in target.kubectl("logs web --tail 1 --since 1m --timestamps")
    assert "web" in target.kubectl("top pods")
    assert f"system:serviceaccount:{target.namespace}:default" in target.kubectl(
        f"exec web -- {kubectl[0]} auth whoami"
    )
