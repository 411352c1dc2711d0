"""Configuration files, and plugins of a user's own."""

import gc
import re
import weakref
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from kubeling.api.errors import ServiceUnavailable
from kubeling.cli import main
from kubeling.scheduler import Scheduler
from kubeling.scheduler.framework import Plugin, Refusal, Unschedulable, Wake, node_filter
from tests.scheduler.building import HOST, deployment, manifest, node_of, pod, priority, ranked, refusal, scheduled

GANG = Path(__file__).parents[2] / "examples/gang.py"
PACKING = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}


def profile(**content):
    return {"profiles": [content]}


def test_each_profile_has_its_own_strategy(start):
    packing = {"schedulerName": "packing", "pluginConfig": [PACKING]}
    packing["plugins"] = {"score": {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeResourcesFit"}]}}
    cluster = start(scheduler={"profiles": [{}, packing]})
    cluster.apply([deployment("thin", 3, "1"), deployment("tight", 6, "1", schedulerName="packing")])
    assert sorted(Counter(each.spec.node_name for each in cluster.list("pods")).values()) == [1, 1, 7]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (profile(plugins={"filter": {"enabled": [{"name": "Nope"}]}}), 'plugin "Nope" does not exist'),
        (profile(plugins={"score": {"enabled": [{"name": "NodePorts"}]}}), 'plugin "NodePorts" does not extend Score'),
        (profile(plugins={"bind": {"disabled": [{"name": "*"}]}}), "at least one bind plugin"),
        (profile(plugins={"multiPoint": {"disabled": [{"name": "PrioritySort"}]}}), "exactly one queue sort plugin"),
        (profile(pluginConfig=[PACKING, PACKING]), "repeated config"),
        (profile(pluginConfig=[{"name": "NodeResourcesFit", "args": {"scoring": 1}}]), 'unknown field "scoring"'),
        (profile(pluginConfig=[PACKING | {"args": {"scoringStrategy": {"type": "Best"}}}]), "Best"),
        (
            profile(pluginConfig=[{"name": "InterPodAffinity", "args": {"hardPodAffinityWeight": 101}}]),
            "hardPodAffinityWeight",
        ),
        ({"profiles": [{}, {}]}, "same schedulerName"),
        ({"profile": []}, 'unknown field "profile"'),
        ({"kind": "Pod"}, "Pod"),
        ({"extenders": [{}]}, "extenders are not supported"),
        ("absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_bad_configuration_is_refused_by_name(config, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        Scheduler(config)


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        ("--scheduler-config", "profiles: [", "line"),
        ("--scheduler-config", "- a", "bad"),
        ("--scheduler-plugin", "def (", "SyntaxError"),
        ("--scheduler-plugin", "from kubeling.scheduler.framework import Plugin", "defines no scheduler plugin"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, option, text, words):
    (tmp_path / "bad").write_text(text)
    result = CliRunner().invoke(main, ["simulate", "-f", "-", option, str(tmp_path / "bad")], input="")
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert words in result.stderr


def test_a_filter_of_three_lines_gets_its_hint_for_free(start):
    @node_filter(
        "were not audited",
        pod=lambda pod: "pci" in pod.metadata.labels,
        node=lambda node: "audited" in node.metadata.annotations,
    )
    def audited(needed, done):
        return done or not needed

    cluster = start(scheduler=Scheduler(plugins=[audited]))
    cluster.apply([pod("till", labels={"pci": ""}), pod("blog")])
    assert (refusal(cluster, "till"), bool(node_of(cluster, "blog"))) == ("3 node(s) were not audited", True)
    cluster.patch("nodes", "node-2", {"metadata": {"annotations": {"audited": "yes"}}})
    assert node_of(cluster, "till") == "node-2"


def test_a_plugin_comes_from_an_entry_point(start, tmp_path, monkeypatch):
    (tmp_path / "last_node.py").write_text(
        "from kubeling.scheduler.framework import node_score\n"
        "@node_score(pod=lambda pod: None, node=lambda node: node.metadata.name)\n"
        "def last(_, name): return name == 'node-9'"
    )
    (info := tmp_path / "last_node-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: last_node\nVersion: 1")
    (info / "entry_points.txt").write_text("[kubeling.scheduler_plugins]\nLast = last_node:last")
    monkeypatch.syspath_prepend(tmp_path)
    cluster = start(9, scheduler=profile(plugins={"score": {"enabled": [{"name": "Last", "weight": 10}]}}))
    cluster.apply(deployment("web", 4))
    assert {each.spec.node_name for each in cluster.list("pods")} == {"node-9"}


def test_a_pod_meets_the_extension_points_in_order(start):
    met = []

    def note(point, result=None):
        return lambda *_: met.append(point) or result

    async def note_later(*_):
        met.append("pre_bind")

    points = ["pre_enqueue", "pre_filter", "filter", "pre_score", "score", "reserve", "permit", "pre_bind", "post_bind"]
    methods = {point: note(point) for point in points} | {"filter": note("filter", ()), "pre_bind": note_later}
    start(scheduler=Scheduler(plugins=[type("Witness", (Plugin,), methods)])).apply(pod("web"))
    assert met == points


@pytest.mark.parametrize("point", ["concerns", "pre_enqueue", "pre_filter", "filter", "score", "reserve", "permit"])
def test_a_plugin_that_raises_fails_only_that_pod(start, point):
    def hook(self, subject, *_):
        if "cursed" in getattr(subject, "pod", subject).metadata.labels:
            raise KeyError("oops")
        return () if point == "filter" else None

    cluster = start(
        scheduler=Scheduler(plugins=[type("Faulty", (Plugin,), {"pre_filter": lambda *_: None, point: hook})])
    )
    cluster.apply([pod("cursed", labels={"cursed": ""}), deployment("web", 3)])
    cluster.settle()
    condition = scheduled(cluster, "cursed")
    assert condition.reason == "SchedulerError"
    assert re.fullmatch(r"""running .*"Faulty".*: KeyError: 'oops'""", condition.message)
    assert all(each.spec.node_name for each in cluster.list("pods", labels="app=web"))


def test_a_failed_binding_frees_the_node_and_is_retried(start):
    failures = [ServiceUnavailable("down")] * 3

    class Flaky(Plugin):
        async def bind(self, attempt, node):
            if failures:
                raise failures.pop()

    cluster = start(1, scheduler=Scheduler(plugins=[Flaky]))
    cluster.apply(pod("web", "8"))
    assert scheduled(cluster, "web").message == 'running Bind plugin "Flaky": down'
    before = cluster.now
    cluster.settle()
    assert node_of(cluster, "web")
    assert (cluster.now - before).total_seconds() >= 1 + 2 + 4


@pytest.mark.parametrize("wakes", [[], [Wake(None)], [Wake("configmaps", hint=lambda *_: 1 / 0)]])
def test_no_hint_or_one_that_raises_means_retry(start, wakes):
    class Switch(Plugin):
        needs = ("configmaps",)

        def wakes(self):
            return wakes

        def filter(self, attempt):
            if not self.informers["configmaps"].get("go", "default"):
                yield Refusal(self.nodes.present, "not yet")

    cluster = start(scheduler=Scheduler(plugins=[Switch]))
    cluster.apply(pod("web"))
    assert refusal(cluster, "web") == "3 not yet"
    cluster.apply(manifest("v1", "ConfigMap", "go"))
    assert node_of(cluster, "web")


def test_an_event_during_the_wait_at_permit_is_not_lost(start):
    class Approval(Plugin):
        def wakes(self):
            return [Wake("configmaps")]

        def permit(self, attempt, node):
            return None if self.informers["configmaps"].get("go", "default") else 30

    cluster = start(scheduler=Scheduler(plugins=[Approval]))
    cluster.apply(pod("web"))
    cluster.apply(manifest("v1", "ConfigMap", "go"))
    cluster.advance("35s")
    assert node_of(cluster, "web")


def test_pods_turned_away_after_reserving_do_not_wake_each_other_for_ever(start):
    class Never(Plugin):
        def permit(self, attempt, node):
            raise Unschedulable("never")

    cluster = start(scheduler=Scheduler(plugins=[Never]))
    cluster.apply([pod("a"), pod("b")])
    cluster.settle()
    assert refusal(cluster, "a") == refusal(cluster, "b") == "1 never"


def member(name):
    return pod(name, "8", {"example.com/gang": "train", "example.com/gang-size": "3"})


def test_a_gang_is_bound_together_or_not_at_all(start):
    cluster = start(scheduler=Scheduler(plugins=[GANG]))
    cluster.apply([member("a"), member("b")])
    cluster.apply([pod("solo", "8"), pod("next", "8")])
    assert [bool(node_of(cluster, name)) for name in ("a", "b", "solo", "next")] == [False, False, True, False]
    cluster.advance("61s")
    assert refusal(cluster, "a") == "1 rejected due to timeout after waiting 60s at plugin Gang"
    assert node_of(cluster, "next")
    for name in ("solo", "next"):
        cluster.delete("pods", name, grace_seconds=0)
    cluster.apply(member("c"))
    cluster.settle()
    assert len({node_of(cluster, name) for name in "abc"} - {""}) == 3


def test_an_explanation_has_every_objection_with_its_numbers(cluster):
    cluster.apply(pod("tenant", "6600m", nodeName="node-3"))
    [web] = cluster.apply(pod("web", "2", nodeSelector={HOST: "node-3"}))
    found = []

    async def ask(runtime):
        found.append(await Scheduler().explain(runtime, web))

    cluster.run(SimpleNamespace(name="why", start=ask))
    [explanation] = found
    assert explanation.message == scheduled(cluster, "web").message
    assert (explanation.requests["cpu"], explanation.nodes["node-3"].free["cpu"]) == (2000, 1400)
    assert explanation.nodes["node-3"].objections == [("NodeResourcesFit", "Insufficient cpu", False)]
    assert [each.plugin for each in explanation.nodes["node-1"].objections] == ["NodeAffinity"]


def test_nothing_of_an_attempt_is_kept_once_the_pod_is_bound(start):
    alive = weakref.WeakSet()

    class Note:
        pass

    class Noting(Plugin):
        def reserve(self, attempt, node):
            alive.add(attempt.state.setdefault(self, Note()))

    cluster = start(scheduler=Scheduler(plugins=[Noting]))
    cluster.apply(pod("a"))
    gc.collect()
    assert node_of(cluster, "a")
    assert not alive


def test_a_nominee_is_weighed_once_however_many_pods_are_tried_beside_it(start):
    weighed = Counter()

    def weigh(info):
        weighed[info.pod.metadata.name] += 1
        return 0

    class Weighing(Plugin):
        def filter(self, attempt):
            yield Refusal(attempt.adjusted(self.nodes.free["pods"], weigh) < 0, "never")

    cluster = start(1, scheduler=Scheduler(plugins=[Weighing]))
    cluster.script(name="victim", stop_after="never")
    cluster.apply([priority(9), pod("victim", "8")])
    cluster.advance("1s")
    cluster.apply([pod("urgent", "8", **ranked(9)), *(pod(f"small-{i}", f"{i}m") for i in range(1, 6))])
    assert refusal(cluster, "small-5") == "1 Insufficient cpu"
    assert weighed["urgent"] == 1
