"""Upstream's API server and scheduler, with every other part of a cluster played by hand."""

import contextlib
import itertools
import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from tools import reference
from tools.api import Api
from tools.probes.worlds import NAMESPACES, PROFILES, Manifest, World, fixtures

GATE = [{"name": "example.com/probe"}]
CONFIGURATION = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": PROFILES,
}
_NOW = {"gracePeriodSeconds": 0}
_NAMESPACED = ("pods", "persistentvolumeclaims", "poddisruptionbudgets", "csistoragecapacities", "resourceclaims")
_CLUSTER_WIDE = ("nodes", "persistentvolumes", "csinodes", "resourceslices")


class Decision(NamedTuple):
    node: str = ""
    message: str = ""
    nominated: str = ""


@contextlib.contextmanager
def staged(home: Path) -> Iterator["Stage"]:
    own = {
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": "kubeconfig", "qps": 5000, "burst": 5000},
    }
    (home / "profiles.json").write_text(json.dumps(CONFIGURATION | own))
    flags = {
        "apiserver": "--disable-admission-plugins ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
        "scheduler": "--config profiles.json",
    }
    with (
        reference.running(home, ("etcd", "apiserver", "scheduler"), flags),
        contextlib.closing(Stage(home / "kubeconfig")) as stage,
    ):
        for each in fixtures():
            stage.add(each)
        yield stage


class Stage(Api):
    _seconds = itertools.count(1_700_000_000)

    def add(self, manifest: Manifest) -> Any:
        created = self.create(manifest)
        if "status" in manifest:
            self.patch(self.path_of(manifest, "status"), {"status": manifest["status"]}).ok()
        if manifest.get("spec", {}).get("nodeName") and manifest["kind"] == "Pod":
            self.run(manifest)
        return created

    def run(self, pod: Manifest) -> None:
        """Each pod starts at a time of its own, since preemption spares the older."""
        started = datetime.fromtimestamp(next(self._seconds), UTC).isoformat()
        self.patch(self.path_of(pod, "status"), {"status": {"phase": "Running", "startTime": started}}).ok()

    def remove(self, pod: Manifest) -> None:
        self.delete(self.path_of({"apiVersion": "v1", "kind": "Pod"} | pod), _NOW)

    def build(self, world: World) -> None:
        for claim in self.list("resourceclaims", namespace=""):
            meta = claim["metadata"]
            self.patch(
                self.path("resourceclaims", meta["name"], namespace=meta["namespace"]),
                {"metadata": {"finalizers": None}},
            )
        for kind, namespace in [*itertools.product(_NAMESPACED, NAMESPACES), *itertools.product(_CLUSTER_WIDE, [""])]:
            self.delete(self.path(kind, namespace=namespace), _NOW).ok()
        for each in world.objects():
            self.add(each)
        for _ in range(len(world.nodes) * world.randint(0, 3)):
            for each in world.resident():
                self.add(each)

    def terminating(self) -> list[Manifest]:
        return [pod for pod in self.list("pods", namespace="") if "deletionTimestamp" in pod["metadata"]]

    def release(self, pod: Manifest) -> Decision:
        """Takes the gate off, and waits for what upstream makes of the pod."""
        self.patch(self.path_of(pod), {"spec": {"schedulingGates": None}}).ok()
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            now = self.get(self.path_of(pod)).ok()
            if node := now["spec"].get("nodeName"):
                return Decision(node)
            if (condition := now["status"]["conditions"][0])["reason"] != "SchedulingGated":
                return Decision("", condition["message"], now["status"].get("nominatedNodeName", ""))
            self._bind_claims(pod)
            time.sleep(0.01)
        return Decision(message="no decision")

    def _bind_claims(self, pod: Manifest) -> None:
        namespace = pod["metadata"]["namespace"]
        for source in filter(None, (each.get("persistentVolumeClaim") for each in pod["spec"].get("volumes", ()))):
            path = self.path("persistentvolumeclaims", source["claimName"], namespace=namespace)
            claim = self.get(path).json
            if claim["kind"] != "Status" and "volumeName" not in claim["spec"] and (volume := self._volume_for(claim)):
                done = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
                self.patch(path, {"metadata": done, "spec": {"volumeName": volume}}).ok()

    def _volume_for(self, claim: Manifest) -> str:
        meta = claim["metadata"]
        if "volume.kubernetes.io/selected-node" in meta.get("annotations", {}):
            volume = World(0).volume(
                claimRef={key: meta[key] for key in ("namespace", "name", "uid")}, nodeAffinity=None
            )
            volume["metadata"] = {"name": meta["uid"]}
            volume["spec"]["csi"]["volumeHandle"] = meta["uid"]
            self.create(volume)
        held = (
            each
            for each in self.list("persistentvolumes")
            if each["spec"].get("claimRef", {}).get("uid") == meta["uid"]
        )
        return next((each["metadata"]["name"] for each in held), "")
