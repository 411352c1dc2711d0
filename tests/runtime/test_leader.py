"""Leader election, on virtual time."""

import asyncio
import copy
import dataclasses

import pytest

from kubeling import Leader, controller
from kubeling.api.core_v1 import Secret
from tests.stories import meta


class Term:
    """A part that notes when it starts and stops."""

    def __init__(self, name, story):
        self.name, self.story = name, story

    async def start(self, runtime):
        self.story.append(f"{self.name} leads")
        runtime.env.on_close(lambda: self.story.append(f"{self.name} stops"))


class Candidate(Term):
    """A process. While it leads, the Secret `stop-NAME` ends it, and `cut-NAME` leaves its requests unanswered."""

    async def start(self, runtime):
        client = copy.copy(runtime.client)

        @controller(Secret)
        async def obey(order, ctx):
            if order.metadata.name == f"stop-{self.name}":
                await runtime.env.close()
            if order.metadata.name == f"cut-{self.name}":
                client.send = lambda request: asyncio.Event().wait()

        leader = Leader("lock", Term(self.name, self.story), obey, identity=self.name)
        await leader.start(dataclasses.replace(runtime, client=client))


@pytest.fixture
def story(cluster):
    """Starts the candidates a and b."""
    told = []
    cluster.run(Candidate("a", told), Candidate("b", told))
    return told


def lease(cluster):
    spec = cluster.get("leases", "lock").spec
    return spec.holder_identity, spec.lease_transitions


def order(cluster, name):
    cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": meta(name)})


def test_one_of_two_leads_and_stays_leader(cluster, story):
    cluster.advance("5m")
    assert (story, lease(cluster)) == (["a leads"], ("a", 0))


def test_a_leader_that_is_stopped_hands_over_at_once(cluster, story):
    order(cluster, "stop-a")
    cluster.advance("3s")
    assert (story, lease(cluster)) == (["a leads", "a stops", "b leads"], ("b", 1))


def test_a_leader_that_cannot_renew_stops_well_before_the_other_starts(cluster, story):
    cluster.advance("5s")
    order(cluster, "cut-a")
    cluster.advance("4s")
    assert story == ["a leads"]
    cluster.advance("6s")
    assert story == ["a leads", "a stops"]
    cluster.advance("10s")
    assert (story, lease(cluster)) == (["a leads", "a stops", "b leads"], ("b", 1))


def test_a_strangers_claim_is_honoured_for_its_duration_whatever_its_clock_says(cluster, story):
    claim = {"holderIdentity": "stranger", "leaseDurationSeconds": 60, "renewTime": "2001-01-01T00:00:00.000000Z"}
    cluster.patch("leases", "lock", {"spec": claim})
    cluster.advance("59s")
    assert story == ["a leads", "a stops"]
    cluster.advance("6s")
    assert story[2:] == [f"{lease(cluster)[0]} leads"]


def test_two_unnamed_candidates_are_told_apart(cluster):
    told = []
    cluster.run(Leader("lock", Term("a", told)), Leader("lock", Term("b", told)))
    cluster.advance("1m")
    assert told == ["a leads"]
