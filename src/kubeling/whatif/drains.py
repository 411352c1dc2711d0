"""Adding nodes, draining them as `kubectl drain` does, and replacing them as a managed upgrade does."""

import asyncio
import contextlib
from collections.abc import Sequence

from kubeling.api.core_v1 import Node, Pod
from kubeling.api.errors import ApiError, Conflict, NotFound
from kubeling.api.model import replace
from kubeling.api.objects import display, key_of
from kubeling.api.policy_v1 import PodDisruptionBudget
from kubeling.api.selectors import selector
from kubeling.runtime.indexes import PODS_BY_NODE
from kubeling.whatif.copy import Copy
from kubeling.whatif.nodes import fresh_like
from kubeling.whatif.report import Blocked, Drain
from kubeling.whatif.workloads import is_daemon

PATIENCE = 1200
"""Without a timeout, a drain is blocked once no pod has left for this long."""
UPGRADE_TIMEOUT, BOOT_SECONDS = 3600, 60
_RETRY_SECONDS = 5


async def cordon(copy: Copy, nodes: Sequence[Node], *, on: bool = True) -> None:
    for node in nodes:
        with contextlib.suppress(NotFound):
            await copy.client.patch(Node, node.metadata.name, {"spec": {"unschedulable": on}})


async def join(copy: Copy, nodes: Sequence[Node]) -> None:
    """New nodes stay cordoned until their daemons have been placed, which waiting pods could crowd out."""
    for node in nodes:
        await copy.client.create(replace(node, spec=replace(node.spec, unschedulable=True)))
    await copy.simulation.react()
    await cordon(copy, nodes, on=False)


def tenants(copy: Copy, node: str) -> list[Pod]:
    pods = copy.simulation.assembly.informers[Pod].lookup(PODS_BY_NODE, node)
    return sorted((pod for pod in pods if not is_daemon(pod)), key=key_of)


async def evict(copy: Copy, pods: Sequence[Pod]) -> dict[str, str]:
    """By UID, why those that stay were refused."""
    refusals = {}
    for pod in pods:
        try:
            if not pod.metadata.deletion_timestamp:
                await copy.client.evict(pod)
        except (NotFound, Conflict):
            continue
        except ApiError as error:
            causes = error.status.details.causes if error.status.details else ()
            refusals[pod.metadata.uid] = causes[0].message if causes else str(error)
    return refusals


async def drain(copy: Copy, node: str, timeout: float | None) -> Drain:
    """Of a cordoned node, as with --ignore-daemonsets, --delete-emptydir-data and --force."""
    copy.progress(f"draining {node}")
    clock, left = copy.env.clock, tenants(copy, node)
    started = progressed = clock.time()
    asked, refusals, waited = {pod.metadata.uid for pod in left}, dict[str, str](), 0
    while left and clock.time() < (started + timeout if timeout else progressed + PATIENCE):
        if waited % _RETRY_SECONDS == 0:
            refusals = await evict(copy, left)
        await copy.env.sleep(1)
        still = [pod for pod in tenants(copy, node) if pod.metadata.uid in asked]
        if len(still) < len(left):
            progressed = clock.time()
        left, waited = still, waited + 1
    blocked = [
        Blocked(*key_of(pod), _budgets_over(copy, pod), refusals[uid])
        if (uid := pod.metadata.uid) in refusals
        else Blocked(*key_of(pod), [], "It is still terminating.")
        for pod in left
    ]
    return Drain(node, not left, round(clock.time() - started, 1), len(asked) - len(left), blocked)


def _budgets_over(copy: Copy, pod: Pod) -> list[str]:
    nearby = copy.api.stored(PodDisruptionBudget).listed(pod.metadata.namespace)
    return [display(key_of(each)) for each in nearby if selector(each.spec.selector).matches(pod.metadata.labels)]


async def replace_nodes(copy: Copy, nodes: Sequence[Node], surge: int, timeout: float | None) -> list[Drain]:
    """`surge` at a time, each after its successor is up. With a surge of zero, one at a time and before."""
    copy.notes.append(f"A new node takes {BOOT_SECONDS}s to come up.")
    drains: list[Drain] = []
    for first in range(0, len(nodes), surge or 1):
        batch = nodes[first : first + (surge or 1)]
        if surge:
            await _boot_successors(copy, batch)
        await cordon(copy, batch)
        drains += await asyncio.gather(*(_retire(copy, node, timeout or UPGRADE_TIMEOUT) for node in batch))
        if not surge:
            await _boot_successors(copy, batch)
    return drains


async def _boot_successors(copy: Copy, nodes: Sequence[Node]) -> None:
    await copy.env.sleep(BOOT_SECONDS)
    for node in nodes:
        name = f"{node.metadata.name}-new"
        while copy.api.stored(Node).get(name):
            name += "-new"
        await join(copy, [fresh_like(node, name)])
    await copy.env.sleep(1)  # for the control plane to lift their taints


async def _retire(copy: Copy, node: Node, timeout: float) -> Drain:
    result = await drain(copy, node.metadata.name, timeout)
    result.forced = not result.completed
    for obj in (node, *copy.simulation.assembly.informers[Pod].lookup(PODS_BY_NODE, node.metadata.name)):
        with contextlib.suppress(NotFound, Conflict):
            await copy.client.delete(obj, grace_seconds=0)
    return result
