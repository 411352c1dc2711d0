"""The virtual loop, the clock's timers, durations and random streams."""

import asyncio
from datetime import timedelta

import pytest

from kubeling.base.clock import Clock
from kubeling.base.durations import seconds
from kubeling.base.environment import Environment
from kubeling.base.loop import VirtualLoop
from kubeling.base.streams import Streams


def on_virtual_time(story):
    async def main():
        env, loop = Environment(Clock(), Streams(0)), asyncio.get_running_loop()
        result = story(env)
        while (wait := await loop.idle()) is not None:
            loop.skip(wait)
        return result

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(main())


def test_timers_of_one_instant_fire_in_the_order_they_were_set():
    fired = []
    on_virtual_time(lambda env: [env.call_later(5, lambda i=i: fired.append(i)) for i in range(50)])
    assert fired == list(range(50))


def test_a_timer_may_cancel_another_of_the_same_instant():
    fired, timers = [], []

    def story(env):
        timers.append(env.call_later(1, lambda: timers[1].cancel()))
        timers.extend(env.call_later(1, lambda name=name: fired.append(name)) for name in ("cancelled", "kept"))

    on_virtual_time(story)
    assert fired == ["kept"]


def test_timers_stay_exact_after_years():
    seen = []
    on_virtual_time(lambda env: env.call_later(3 * 365 * 86400 + 0.1, lambda: seen.append(env.clock.now())))
    assert [moment.isoformat() for moment in seen] == ["2028-12-31T00:00:00+00:00"]


def test_closing_an_environment_ends_its_childrens_timers_and_tasks():
    fired = []

    async def sleeper(env):
        await env.sleep(2)
        fired.append("task")

    def story(env):
        part = env.child()
        part.child().call_later(2, lambda: fired.append("timer"))
        part.spawn(sleeper(part), "sleeper")
        env.call_later(1, lambda: env.spawn(part.close(), "closer"))
        env.call_later(2, lambda: fired.append("parent"))

    on_virtual_time(story)
    assert fired == ["parent"]


@pytest.mark.parametrize(
    ("text", "length"),
    [("90s", 90), ("1h30m", 5400), ("250ms", 0.25), ("2d", 172800), ("0", 0), (timedelta(minutes=1), 60)],
)
def test_durations(text, length):
    assert seconds(text) == length


@pytest.mark.parametrize("text", ["", "5", "5 minutes", "-1s", "1h-", -1])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        seconds(text)


def test_a_draw_from_one_stream_does_not_shift_another():
    busy, quiet = Streams(7), Streams(7)
    busy["faults"].random()
    assert busy["names"].suffix() == quiet["names"].suffix() != Streams(8)["names"].suffix()
