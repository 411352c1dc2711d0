"""Pods come and go under 200 watchers, and one more that never reads. Prints memory and file size as it goes."""

import contextlib
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPException
from pathlib import Path

from tools.api import Api
from tools.reliability.servers import deployment, metric, up
from tools.waiting import eventually

_WATCHERS, _REPLICAS, _SECONDS_A_ROLLOUT, _SAMPLES = 200, 10, 5, 20
_PODS = "/api/v1/namespaces/default/pods"


def _count_events(api: Api) -> int:
    count = 0
    with contextlib.suppress(OSError, HTTPException, ValueError), api.watch(_PODS) as events:
        for _ in events:
            count += 1
    return count


def _fill_history(api: Api) -> None:
    """History and the event log grow until they reach their bounds. A quick burst of pods takes them there."""
    for replicas in (300, 0) * 10:
        api.apply(deployment("burst", replicas))
        eventually(partial(_has_running, api, replicas), timeout=600)


def _has_running(api: Api, count: int) -> bool:
    ready = api.read("deploy", "burst")["status"].get("readyReplicas", 0)
    return ready == count if count else not api.list("pods", limit=1)


def run(folder: Path, seconds: int) -> str:
    """On Linux, where /metrics tells the process's memory."""
    home, rollouts = folder / "cluster", seconds // _SECONDS_A_ROLLOUT
    with ThreadPoolExecutor(_WATCHERS) as pool, up(home) as (_, api), contextlib.ExitStack() as stack:
        _fill_history(api)
        stack.enter_context(api.watch(_PODS))
        watchers, began = [pool.submit(_count_events, api) for _ in range(_WATCHERS)], time.monotonic()
        print("seconds  pods  watches  memory MiB  state.db MiB  journal MiB  CPU s")
        for number in range(1, rollouts + 1):
            api.apply(deployment("web", _REPLICAS, f"nginx:{number}"))
            time.sleep(max(0, began + number * _SECONDS_A_ROLLOUT - time.monotonic()))
            if number % max(rollouts // _SAMPLES, 1) == 0:
                text = api.get("/metrics").text
                sizes = [(home / name).stat().st_size / 2**20 for name in ("state.db", "state.db-wal")]
                print(
                    f"{time.monotonic() - began:7.0f} {metric(text, 'scheduler_schedule_attempts_total'):5.0f}",
                    f"{metric(text, 'apiserver_longrunning_requests'):8.0f}",
                    f"{metric(text, 'process_resident_memory_bytes') / 2**20:11.1f} {sizes[0]:13.1f} {sizes[1]:12.1f}",
                    f"{metric(text, 'process_cpu_seconds_total'):6.0f}",
                    flush=True,
                )
    return f"watchers by the number of events that they got: {dict(Counter(each.result() for each in watchers))}"
