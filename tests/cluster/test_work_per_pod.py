"""Guards on speed that count work, so that they hold on any machine."""

import asyncio
import cProfile
import pstats
from collections import Counter

import pytest

from kubeling.api.core_v1 import Pod
from kubeling.base.loop import VirtualLoop
from kubeling.cluster.settings import Settings
from kubeling.cluster.simulation import Simulation
from tests.stories import deployment, job, workload


def calls_per_pod(manifests, nodes=20):
    """By function name, and in all."""

    async def run():
        simulation = Simulation(Settings(nodes=nodes))
        await simulation.start()
        with cProfile.Profile() as profile:
            await simulation.apply(manifests)
            await simulation.settle()
        pods = len(await simulation.list(Pod))
        await simulation.close()
        return profile, pods

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        profile, pods = runner.run(run())
    calls = Counter()
    for (_, _, name), (_, count, *_) in pstats.Stats(profile).stats.items():
        calls.update({name: count / pods, "all": count / pods})
    return calls


def test_a_replica_costs_three_writes_no_encoding_and_a_share_of_one_reconcile():
    calls_per_pod(deployment("warm-up"))
    calls = calls_per_pod([deployment(f"app-{i}", 100) for i in range(5)])
    assert 3 <= calls["place"] < 3.2
    assert 0 < calls["_reconcile"] < 0.25
    assert 0 < calls["encode"] < 0.2
    assert calls["all"] < 1200


@pytest.mark.parametrize(
    "scenario",
    [
        lambda size: (deployment("web", size), 20),
        lambda size: (job("batch", completions=size, parallelism=5), 3),
        lambda size: (workload("DaemonSet", "logs"), size),
    ],
    ids=["deployment", "job", "daemon-set"],
)
def test_work_grows_no_faster_than_the_pods(scenario):
    calls_per_pod(*scenario(1))
    assert calls_per_pod(*scenario(400))["all"] < 1.1 * calls_per_pod(*scenario(40))["all"]
