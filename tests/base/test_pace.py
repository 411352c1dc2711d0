"""Long jobs share the loop."""

import asyncio
from itertools import groupby

from kubeling.base.pace import Pacer


async def steps_by_turn(jobs, steps, cancelled=None):
    """For each turn of the loop, the job of each step that was taken in it."""
    pacer, turns = Pacer(by_count=True), [[]]

    async def job(number):
        for _ in range(steps):
            await pacer.step()
            turns[-1].append(number)

    tasks = [asyncio.create_task(job(number)) for number in range(jobs)]
    while not all(task.done() for task in tasks):
        await asyncio.sleep(0)
        turns.append([])
        if cancelled is not None:
            tasks[cancelled].cancel()
    return [turn for turn in turns if turn]


def test_a_turn_is_no_longer_for_twenty_jobs_than_for_one():
    longest = [max(map(len, asyncio.run(steps_by_turn(jobs, 5000)))) for jobs in (1, 20)]
    assert longest[0] == longest[1] < 5000


def test_jobs_take_turns_in_order():
    order = [job for job, _ in groupby(job for turn in asyncio.run(steps_by_turn(3, 5000)) for job in turn)]
    assert order[:7] == [0, 1, 2, 0, 1, 2, 0]


def test_a_cancelled_job_holds_nobody_up():
    taken = [job for turn in asyncio.run(steps_by_turn(3, 5000, cancelled=1)) for job in turn]
    assert [taken.count(job) for job in range(3)] == [5000, 0, 5000]
