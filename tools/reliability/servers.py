"""One `kubeling up` as a child process, and a client of it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from tools.api import Api
from tools.clusters import KUBELING
from tools.processes import Process, started, wait_until

BARE = ("--nodes", 0, "--disable", "agent,scheduler,controllers")
MAPS = "/api/v1/namespaces/default/configmaps"


@contextlib.contextmanager
def launched(home: Path, *arguments: object) -> Iterator[Process]:
    """Its log is beside its folder."""
    (home / "kubeconfig").unlink(missing_ok=True)
    with started([KUBELING, "up", "--dir", home, *arguments], home.with_suffix(".log"), grace=30) as process:
        yield process


def client_of(home: Path, process: Process) -> contextlib.closing[Api]:
    wait_until((home / "kubeconfig").exists, [process])
    return contextlib.closing(Api(home / "kubeconfig"))


@contextlib.contextmanager
def up(home: Path, *arguments: object) -> Iterator[tuple[Process, Api]]:
    with launched(home, *arguments) as process, client_of(home, process) as api:
        yield process, api


def deployment(name: str, replicas: int, image: str = "nginx") -> dict[str, object]:
    pod = {"containers": [{"name": "main", "image": image}], "terminationGracePeriodSeconds": 1}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def metric(text: str, name: str) -> float:
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)))
