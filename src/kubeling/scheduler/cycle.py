"""The scheduling cycle: from a pod to a decision. It never waits and changes nothing."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kubeling.scheduler.attempt import Attempt, Findings, Supposition
from kubeling.scheduler.cache import Cache
from kubeling.scheduler.framework import Plugin, Refusal, Remedy, Unschedulable
from kubeling.scheduler.node_selectors import named
from kubeling.scheduler.nodes import Mask, Numbers, Rows
from kubeling.scheduler.profiles import Plan, PluginError
from kubeling.scheduler.verdicts import Verdicts, summary


class Diagnosis(NamedTuple):
    """Why a pod fits nowhere, and what to do about it."""

    message: str
    plugins: tuple[Plugin, ...] = ()
    """Those that turned it away."""
    remedies: tuple[Remedy, ...] = ()


def judge(cache: Cache, plan: Plan, attempt: Attempt) -> Verdicts:
    """PreFilter and Filter."""
    nodes = cache.nodes
    narrowed, blanket = _pre_filter(cache, plan, attempt)
    nominees = cache.nominees.rivals(attempt.info)

    def suppose(*supposed: Supposition) -> Verdicts:
        attempt.findings = narrowed.copy()
        if not blanket:
            # A node must fit both with its nominees and without, since they may never come.
            if nominees:
                _filter(plan, attempt, (*supposed, nominees))
            _filter(plan, attempt, supposed)
        return Verdicts(nodes.present, attempt.findings, suppose)

    verdicts = suppose()
    verdicts.blanket = blanket
    return verdicts


def _pre_filter(cache: Cache, plan: Plan, attempt: Attempt) -> tuple[Findings, str]:
    nodes = cache.nodes
    wanted: dict[Plugin, Mask] = {}
    for plugin in plan.pre_filter:
        try:
            if (names := plugin.pre_filter(attempt)) is not None:
                wanted[plugin] = named(nodes, *names)
        except Unschedulable as refusal:
            return [(plugin, [Refusal(nodes.present, str(refusal), final=True)])], str(refusal)
        except Exception as error:
            raise PluginError("PreFilter", plugin, error) from error
    if not wanted:
        return [], ""
    reason = f"node(s) didn't satisfy plugin(s) [{' '.join(sorted(plugin.name for plugin in wanted))}]"
    return [(plugin, [Refusal(~mask, reason, final=True)]) for plugin, mask in wanted.items()], ""


def _filter(plan: Plan, attempt: Attempt, supposed: tuple[Supposition, ...]) -> None:
    attempt.supposed = supposed
    try:
        for plugin in plan.filter:
            if refusals := list(plugin.filter(attempt)):
                attempt.findings.append((plugin, refusals))
    except Exception as error:
        raise PluginError("Filter", plugin, error) from error
    finally:
        attempt.supposed = ()


def scores(plan: Plan, attempt: Attempt, fitting: Mask) -> dict[Plugin, Numbers]:
    """PreScore and Score, with weights. Plugins that prefer no node are left out."""
    found = {}
    try:
        for plugin in plan.pre_score:
            plugin.pre_score(attempt, fitting)
        for plugin in plan.score:
            if (score := plugin.score(attempt, fitting)) is not None:
                if score.shape != fitting.shape:
                    raise ValueError("a score needs one number for each row")
                weight = plan.weights[plugin.name]
                found[plugin] = score if weight == 1 else score * weight
    except Exception as error:
        raise PluginError("Score", plugin, error) from error
    return found


def best(cache: Cache, plan: Plan, attempt: Attempt, fitting: Mask) -> Rows:
    """The rows that tie for first place, if any. A nominee takes its own node if that fits."""
    if (row := cache.nodes.row_of.get(cache.nominated(attempt.info.uid))) is not None and fitting[row]:
        return np.array([row])
    if np.count_nonzero(fitting) < 2:
        return fitting.nonzero()[0]
    total = np.zeros(len(fitting))
    for score in scores(plan, attempt, fitting).values():
        total += score
    total[~fitting] = -np.inf
    winners: Rows = (total == total[total.argmax()]).nonzero()[0]
    return winners


def diagnose(cache: Cache, plan: Plan, attempt: Attempt, verdicts: Verdicts) -> Diagnosis:
    """PostFilter, for a pod that fits nowhere."""
    if not cache.nodes.count:
        return Diagnosis("no nodes available to schedule pods", remedies=(Remedy(node=""),))
    remedies = tuple(_post_filter(plan, attempt, verdicts))
    final = remedies and (remedies[-1].node or remedies[-1].last)
    advice = ", ".join(remedy.message for remedy in (remedies[-1:] if final else remedies) if remedy.message)
    message = summary(cache.nodes.count, verdicts.blanket or verdicts.reasons())
    return Diagnosis(f"{message} {advice}".rstrip(), _rejecting(verdicts, remedies), remedies)


def _rejecting(verdicts: Verdicts, remedies: tuple[Remedy, ...]) -> tuple[Plugin, ...]:
    first = [plugin for plugin, _ in verdicts.first()]
    return tuple(dict.fromkeys([*first, *(plugin for remedy in remedies for plugin in remedy.obstacles)]))


def _post_filter(plan: Plan, attempt: Attempt, verdicts: Verdicts) -> Iterable[Remedy]:
    for plugin in plan.post_filter:
        try:
            remedy = plugin.post_filter(attempt, verdicts)
        except Exception as error:
            raise PluginError("PostFilter", plugin, error) from error
        if remedy:
            yield remedy
            if remedy.node or remedy.last:
                return
