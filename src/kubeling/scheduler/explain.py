"""The decision that the scheduler would make for one pod, as data. Nothing is written."""

import dataclasses
from typing import NamedTuple

import numpy as np

from kubeling.api.core_v1 import Node, Pod
from kubeling.runtime.part import Runtime
from kubeling.scheduler import cycle
from kubeling.scheduler.attempt import Attempt
from kubeling.scheduler.cache import Cache
from kubeling.scheduler.framework import Handle, Unschedulable
from kubeling.scheduler.profiles import Plan, PluginError, Profile, Setup
from kubeling.scheduler.starter import Starter
from kubeling.scheduler.verdicts import Verdicts


class Objection(NamedTuple):
    plugin: str
    reason: str
    final: bool
    """Whether no preemption could overcome it."""


class NodeVerdict(NamedTuple):
    objections: list[Objection]
    """From every filter, in order. Upstream's message tells only of the first plugin's. Empty if the pod fits."""
    free: dict[str, int]
    """How much the node has left of each resource that the pod asks for."""
    scores: dict[str, int]
    """Weighted, from each plugin that prefers some node."""


class Explanation(NamedTuple):
    gate: str
    """Why the pod is not even tried, if it is not. The rest tells what would happen if it were."""
    message: str
    """Upstream's words for a pod that fits nowhere or that a plugin failed on, or empty."""
    requests: dict[str, int]
    """CPU in millicores, anything else in whole units."""
    nodes: dict[str, NodeVerdict]
    best: list[str]
    """The nodes that tie for first place."""
    preemptions: dict[str, list[Pod]]
    """The nodes that tie as the place to preempt, with the victims on each."""


async def explain(runtime: Runtime, setup: Setup, pod: Pod) -> Explanation:
    """A scheduler name that no profile has is taken to mean the first profile."""
    runtime = dataclasses.replace(runtime, env=runtime.env.child())
    try:
        cache = Cache(lambda *event: None)
        layout = setup.layouts.get(pod.spec.scheduler_name) or next(iter(setup.layouts.values()))
        plan = Profile(layout, Handle(runtime, cache, lambda plugin: None)).plan(pod)
        await runtime.synced(Node, Pod)
        runtime.subscribe(Node, cache.on_node)
        runtime.subscribe(Pod, cache.on_pod)
        await Starter(runtime, lambda *event: None).prepare(plan)
        if pod.spec.node_name:
            cache.remove(pod.metadata.uid)
        return _explain(cache, plan, Attempt(pod, cache.nodes))
    except PluginError as error:
        return Explanation("", str(error), {}, {}, [], {})
    finally:
        await runtime.env.close()


def _explain(cache: Cache, plan: Plan, attempt: Attempt) -> Explanation:
    verdicts = cycle.judge(cache, plan, attempt)
    best = [cache.nodes.names[row] for row in cycle.best(cache, plan, attempt, verdicts.fitting)]
    diagnosis = cycle.Diagnosis("") if best else cycle.diagnose(cache, plan, attempt, verdicts)
    ties = [tie for remedy in diagnosis.remedies for tie in remedy.ties or [remedy]]
    preemptions = {tie.node: [victim.pod for victim in tie.victims] for tie in ties if tie.node}
    requests = dict(attempt.info.requests | {"pods": 1})
    nodes = _by_node(cache, plan, attempt, verdicts, requests)
    return Explanation(_gate(plan, attempt.pod), diagnosis.message, requests, nodes, sorted(best), preemptions)


def _gate(plan: Plan, pod: Pod) -> str:
    try:
        for plugin in plan.pre_enqueue:
            plugin.pre_enqueue(pod)
    except Unschedulable as refusal:
        return str(refusal)
    return ""


def _by_node(
    cache: Cache, plan: Plan, attempt: Attempt, verdicts: Verdicts, requests: dict[str, int]
) -> dict[str, NodeVerdict]:
    nodes = cache.nodes
    found = {
        row: NodeVerdict([], {name: int(nodes.free[name][row]) for name in requests}, {})
        for row in nodes.present.nonzero()[0].tolist()
    }
    for plugin, refusals in verdicts.findings:
        for refusal in refusals:
            final = np.broadcast_to(refusal.final, nodes.size)
            for row in (refusal.nodes & nodes.present).nonzero()[0].tolist():
                if (objection := Objection(plugin.name, refusal.reason, bool(final[row]))) not in found[row].objections:
                    found[row].objections.append(objection)
    if len(rows := verdicts.fitting.nonzero()[0]):
        for plugin, scores in cycle.scores(plan, attempt, verdicts.fitting).items():
            for row, score in zip(rows.tolist(), scores[rows].tolist(), strict=True):
                found[row].scores[plugin.name] = int(score)
    return dict(sorted((nodes.names[row], verdict) for row, verdict in found.items()))
