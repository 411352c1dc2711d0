"""On random clusters under random changes, the periodic sweep never has a pod to rescue."""

import contextlib
from types import SimpleNamespace

import pytest

from kubeling.api.errors import Invalid, NotFound
from kubeling.scheduler import Scheduler
from tools.probes.worlds import NAMESPACES, PROFILES, World, fixtures

# Nothing here binds claims, and a pod that gave up waiting for that would free its node in the middle of a sweep.
PATIENT = {"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 10**9}}
CONFIG = {"profiles": [each | {"pluginConfig": [*each.get("pluginConfig", ()), PATIENT]} for each in PROFILES]}


class Story:
    def __init__(self, cluster, world):
        self.cluster, self.world = cluster, world
        self.add(*fixtures(), *world.objects())

    def add(self, *manifests):
        for each in manifests:
            if each["kind"] == "Pod":
                each["spec"]["terminationGracePeriodSeconds"] = 0
            [created] = self.cluster.apply(each)
            content = {"spec": {"taints": each["spec"]["taints"]}} if each["kind"] == "Node" else {}
            self.patch(created, content)  # Admission adds a taint that only a controller would take off.
            if "status" in each:
                self.patch(created, {"status": each["status"]}, subresource="status")

    def patch(self, obj, patch, **options):
        self.cluster.patch(type(obj), obj.metadata.name, patch, obj.metadata.namespace, **options)

    def any(self, kind, **options):
        return self.world.choice(self.cluster.list(kind, **options))

    def delete(self, obj):
        self.patch(obj, {"metadata": {"finalizers": None}})
        self.cluster.delete(obj, grace_seconds=0)

    def relabel(self, obj, labels):
        self.patch(obj, [{"op": "add", "path": "/metadata/labels", "value": labels}])

    def change(self):
        world, name, placed = self.world, self.world.choice(self.world.nodes), {"fields": "spec.nodeName!="}
        changes = [
            lambda: self.add(*world.pod()),
            lambda: self.add(*reversed(world.pod())),
            lambda: self.add(*world.resident()),
            lambda: self.delete(self.any("pods", **placed)),
            lambda: self.delete(self.any("pods", **placed)),
            lambda: self.patch(self.any("pods", **placed), {"status": {"phase": "Failed"}}, subresource="status"),
            lambda: self.relabel(self.any("pods"), world.pod_labels()),
            lambda: self.patch(
                self.any("pods"), [{"op": "add", "path": "/spec/tolerations/-", "value": world.tolerations()[0]}]
            ),
            lambda: self.relabel(self.any("nodes"), world.node_labels(name)),
            lambda: self.patch(self.any("nodes"), {"spec": world.node(name)["spec"]}),
            lambda: self.patch(self.any("nodes"), {"status": world.node(name)["status"]}, subresource="status"),
            lambda: self.add(world.node(name)),
            lambda: self.patch(
                self.cluster.get("namespaces", world.choice([*NAMESPACES])),
                {"metadata": {"labels": {"team": world.choice("ab")}}},
            ),
            lambda: self.add(world.volume(storageClassName="local") | {"status": {"phase": "Available"}}),
            lambda: self.add(world.capacity(world.choice(("z1", "z2")))),
            lambda: self.add(world.devices(name)),
            lambda: self.add(world.csi_node(name)),
            lambda: self.delete(self.any(world.choice(("nodes", "csinodes", "pvc", "pv", "resourceclaims")))),
        ]
        with contextlib.suppress(IndexError, Invalid, NotFound):  # There is no such object, or it may not change so.
            world.choice(changes)()

    def state(self):
        return {
            each.metadata.name: (each.spec.node_name, each.status.nominated_node_name)
            for each in self.cluster.list("pods")
        }


@pytest.fixture
def story(start, seed, focus):
    cluster = start(0, disable="agent,controllers,ServiceAccount", scheduler=CONFIG)
    return Story(cluster, World(seed, most_nodes=4, focus=focus))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("focus", ["", "topologySpreadConstraints", "affinity", "volumes", "resourceClaims"])
def test_the_sweep_finds_nothing(story):
    for _ in range(16):
        story.add(*story.world.pod())
    for step in range(24):
        for _ in range(1 + step % 3):
            story.change()
        story.cluster.advance("11s")  # the longest back-off
        before = story.state()
        story.cluster.advance("5m")
        assert story.state() == before, f"step {step}"


@pytest.mark.parametrize(("seed", "focus"), [(2, ""), (3, "topologySpreadConstraints"), (4, "affinity")])
def test_a_long_running_scheduler_decides_as_a_fresh_one(story):
    runtimes, explanations = [], []

    async def keep(runtime):
        runtimes.append(runtime)

    async def explain(_):
        explanations.append(await Scheduler(CONFIG).explain(runtimes[0], pod))

    story.cluster.run(SimpleNamespace(name="keep", start=keep))
    for _ in range(25):
        story.change()
        *needs, manifest = story.world.pod(claims=False)
        manifest["spec"] |= {"schedulingGates": [{"name": "held"}], "priorityClassName": "low"}
        story.add(*needs, manifest)
        pod = story.cluster.get("pods", manifest["metadata"]["name"], manifest["metadata"]["namespace"])
        story.cluster.run(SimpleNamespace(name="explain", start=explain))
        story.patch(pod, {"spec": {"schedulingGates": None}})
        pod = story.cluster.get("pods", pod.metadata.name, pod.metadata.namespace)
        assert (
            pod.spec.node_name in explanations[-1].best
            or pod.status.conditions[0].message == explanations[-1].message != ""
        )
