"""The simulated runtime: nothing runs, and containers change state when their scripts say."""

import asyncio
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal

from kubeling.agent.logs import Log
from kubeling.agent.runtimes import behaviour, states
from kubeling.agent.runtimes.protocol import NO_STATE, AnyContainer, Run, RuntimeFailure, Sandbox, sandbox_id
from kubeling.agent.scripts import PLAIN, ProbeKind, Script, ScriptError, Scripts
from kubeling.agent.ticks import TICK, on_tick
from kubeling.api.core_v1 import LifecycleHandler, Pod, Probe
from kubeling.api.errors import ApiError
from kubeling.api.model import EMPTY, replace
from kubeling.api.objects import Key, controller_of, display, key_of
from kubeling.base.clock import Timer
from kubeling.client.node_access import Connection, Stdio, Usage
from kubeling.runtime.indexes import BY_CONTROLLER
from kubeling.runtime.part import Runtime

LOOPBACK = "127.0.0.1"

_IDLE = Usage(1, 8 << 20)
_NO_OUTPUT = ("(kubeling simulates this container; a script's `logs` gives it lines to print)",)
_PULL_TROUBLE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName")
_USUAL_PROBE = Probe(period_seconds=10, success_threshold=1, failure_threshold=3)


class Box:
    """A sandbox that is in hand. One at rest has none, since its pod's status says it all."""

    __slots__ = ("address", "logs", "pod", "runs", "scripts", "stopped", "timers")

    def __init__(self, pod: Pod, address: str, runs: dict[str, Run], scripts: Mapping[str, Script]) -> None:
        self.pod, self.address, self.runs, self.scripts = pod, address, runs, scripts
        self.timers: dict[str, Timer] = {}
        self.stopped: dict[str, float] = {}
        """When each container was asked to stop."""
        self.logs: dict[str, Log] = {}
        """By run."""


class SimulatedRuntime:
    def __init__(self, runtime: Runtime, scripts: Scripts) -> None:
        self._runtime, self._clock, self._scripts = runtime, runtime.env.clock, scripts
        self._boxes: dict[str, Box] = {}
        self._changed: Callable[[Key], None] = lambda key: None

    def watch(self, changed: Callable[[Key], None]) -> bool:
        self._changed = changed
        return True

    async def relist(self) -> Mapping[Key, Sandbox]:
        return {key_of(box.pod): Sandbox(box.address, dict(box.runs)) for box in self._boxes.values()}

    async def inspect(self, pod: Pod) -> Sandbox | None:
        box = self._boxes.get(sandbox_id(pod))
        if box is None:
            if not (pod.status.pod_ip or pod.status.phase == "Running"):
                return None
            box = self._recall(pod)
        box.pod = pod
        if (scripts := self._scripts_of(pod)) != box.scripts:
            box.scripts = scripts
            self._plan_all(box)
        return Sandbox(box.address, dict(box.runs))

    def is_inherited(self, pod: Pod) -> bool:
        status = pod.status
        if not status.start_time and status.phase != "Running":
            return False
        statuses = states.all_statuses(pod)
        if self._scripts_of(pod) or any(each.container_id.startswith(states.SCHEME) for each in statuses):
            return False
        waiting = (each.state.waiting for each in statuses if each.state.waiting)
        started = status.phase == "Running" or any(each.container_id for each in statuses)
        return started or any(state.reason in _PULL_TROUBLE for state in waiting)

    def rest(self, pod: Pod) -> bool:
        box = self._boxes.get(key := sandbox_id(pod))
        if box and (box.timers or box.logs or key != pod.metadata.uid):
            return False
        self._boxes.pop(key, None)
        return True

    async def run_sandbox(self, pod: Pod, address: str) -> None:
        self._boxes[sandbox_id(pod)] = Box(pod, address, {}, self._scripts_of(pod))

    async def remove_sandbox(self, pod: Pod) -> None:
        if box := self._boxes.pop(sandbox_id(pod), None):
            for timer in box.timers.values():
                timer.cancel()
            for log in box.logs.values():
                log.close()

    async def pull_image(self, pod: Pod, container: AnyContainer) -> None:
        if why := self._boxes[sandbox_id(pod)].scripts.get(container.name, PLAIN).pull_error:
            raise RuntimeFailure(f'failed to pull and unpack image "{container.image}": {why}')

    async def start_container(self, pod: Pod, container: AnyContainer) -> None:
        self._plan(self._create(pod, container), container)

    async def signal(self, pod: Pod, container: AnyContainer, signal: Literal["stop", "kill"]) -> None:
        box = self._boxes[sandbox_id(pod)]
        if signal == "kill" or not box.runs[container.name].state.running:
            self._exit(box, container.name, behaviour.KILLED)
        else:
            box.stopped.setdefault(container.name, self._clock.time())
            self._plan(box, container)

    def probed(self, pod: Pod, container: AnyContainer) -> Mapping[ProbeKind, Probe]:
        if kinds := self._boxes[sandbox_id(pod)].scripts.get(container.name, PLAIN).fail_probes:
            return {kind: getattr(container, f"{kind}_probe") or _USUAL_PROBE for kind in kinds}
        return {}

    async def probe(self, pod: Pod, container: AnyContainer, kind: ProbeKind, probe: Probe) -> None:
        if (box := self._boxes.get(sandbox_id(pod))) is None:
            return
        script = box.scripts.get(container.name, PLAIN)
        if 0 <= self._clock.time() - box.runs[container.name].since - script.fail_probes_after < script.fail_probes_for:
            raise RuntimeFailure("HTTP probe failed with statuscode: 500" if probe.http_get else "its script fails it")

    async def run_hook(self, pod: Pod, container: AnyContainer, hook: LifecycleHandler) -> None:
        """It passes, unless the script answers its command with a failure."""
        script = self._scripts_of(pod).get(container.name, PLAIN)
        for pattern, answer in script.exec.items():
            if hook.exec and fnmatchcase(" ".join(hook.exec.command), pattern) and answer.exit_code:
                raise RuntimeFailure(f"command '{' '.join(hook.exec.command)}' exited with {answer.exit_code}")

    def log(self, pod: Pod, container: str, previous: bool) -> Log:
        box = self._boxes.get(sandbox_id(pod))
        run = (box.runs if box else states.recorded_runs(pod, self._clock.now()))[container]
        ended = run.last_state.terminated if previous else run.state.terminated
        if box and (kept := box.logs.get(ended.container_id if ended else run.id)):
            return kept
        log, began = Log(), ended.started_at.timestamp() if ended and ended.started_at else run.since
        for line in self._lines(pod, container):
            log.write(began, f"{line}\n".encode())
        if ended:
            log.close()
        else:  # Whoever follows it must hear of its end.
            (box or self._recall(pod)).logs[run.id] = log
            self._changed(key_of(pod))
        return log

    def _lines(self, pod: Pod, container: str) -> Sequence[str]:
        lines = self._scripts_of(pod).get(container, PLAIN).logs
        return _NO_OUTPUT if lines is None else lines

    async def exec(self, pod: Pod, container: str, command: Sequence[str], stdio: Stdio) -> int:
        line = " ".join(command)
        for pattern, answer in self._scripts_of(pod).get(container, PLAIN).exec.items():
            if line == pattern or fnmatchcase(line, pattern):
                await stdio.stdout(answer.stdout.encode())
                await stdio.stderr(answer.stderr.encode())
                return answer.exit_code
        raise RuntimeFailure(
            f'container "{container}" is simulated, so nothing can run in it, and its script has no `exec` answer for '
            f'"{line}"; add one, or run its command for real with --runtime process'
        )

    async def dial(self, pod: Pod, port: int) -> Connection:
        for script in self._scripts_of(pod).values():
            if port in script.ports:
                return await connect(script.ports[port])
        raise RuntimeFailure(
            f"pod {display(key_of(pod))} is simulated, so nothing listens on port {port}; "
            f"a script's `ports: {{{port}: LOCAL_PORT}}` puts a local port behind it"
        )

    def usage(self, pod: Pod, containers: Collection[str]) -> Mapping[str, Usage]:
        scripts = self._scripts_of(pod)
        return {name: self._usage(pod, scripts.get(name, PLAIN)) for name in containers}

    def _usage(self, pod: Pod, script: Script) -> Usage:
        cpu = _IDLE.millicores if script.cpu is None and script.shared_cpu is None else script.cpu or 0
        if script.shared_cpu:
            cpu += script.shared_cpu // max(self._siblings(pod, "Running"), 1)
        return Usage(cpu, _IDLE.memory_bytes if script.memory is None else script.memory)

    def _siblings(self, pod: Pod, phase: str) -> int:
        """How many pods of its controller are in this phase."""
        owner = controller_of(pod)
        pods = self._runtime.informers[Pod].lookup(BY_CONTROLLER, owner.uid) if owner else []
        return sum(each.status.phase == phase for each in pods)

    def _scripts_of(self, pod: Pod) -> Mapping[str, Script]:
        try:
            return self._scripts.of(pod)
        except ScriptError:
            return EMPTY  # The agent reports it, and starts no container meanwhile.

    def _recall(self, pod: Pod) -> Box:
        runs = states.recorded_runs(pod, self._clock.now())
        box = self._boxes[sandbox_id(pod)] = Box(pod, pod.status.pod_ip, runs, self._scripts_of(pod))
        self._plan_all(box)
        return box

    def _create(self, pod: Pod, container: AnyContainer) -> Box:
        box, name = self._boxes[sandbox_id(pod)], container.name
        attempt, last = (before.attempt + 1, before.state) if (before := box.runs.get(name)) else (0, NO_STATE)
        if before:
            box.stopped.pop(name, None)
            box.logs.pop(before.last_state.terminated.container_id if before.last_state.terminated else "", None)
        id = f"{states.SCHEME}{pod.metadata.uid}-{name}-{attempt}"
        box.runs[name] = Run(id, attempt, container.image, self._clock.time(), NO_STATE, last)
        return box

    def _plan_all(self, box: Box) -> None:
        for container in states.all_containers(box.pod):
            if container.name in box.runs:
                self._plan(box, container)

    def _plan(self, box: Box, container: AnyContainer) -> None:
        """Brings a container up to the present, and sets a timer for its next change."""
        name, now = container.name, self._clock.time() + 1e-4
        run, script = box.runs[name], box.scripts.get(name, PLAIN)
        if timer := box.timers.pop(name, None):
            timer.cancel()
        if run.state.terminated:
            return None
        if not run.state.running:
            if script.start_after and (begins := _after(run.since, script.start_after)) > now:
                return self._wake(box, container, begins, work=True)
            run = self._begin(box, name)
            if script.creates:
                self._runtime.env.spawn(self._make_objects(box.pod, script.creates), "agent: a script's objects")
        ends, ending = self._ending(box, container, script)
        if ends <= now:
            return self._exit(box, name, ending.exit_code, ending.reason, script.message)
        warms = _after(run.since, script.ready_after) if script.ready_after else 0
        if run.warm != (warms <= now):
            box.runs[name] = replace(run, warm=not run.warm)
        if now < warms < ends:
            self._wake(box, container, warms, work=True)
        elif ends < math.inf:
            self._wake(box, container, ends, work=ending.work)
        return None

    def _ending(self, box: Box, container: AnyContainer, script: Script) -> tuple[float, behaviour.Ending]:
        pod, run = box.pod, box.runs[container.name]
        failures = run.attempt
        if script.crashes and pod.spec.restart_policy == "Never":
            failures += self._siblings(pod, "Failed")  # A Job tries again in a new pod.
        ending = behaviour.ending(pod, container, script, failures)
        # How long a task from a dump has left to run is unknown.
        foreign = script is PLAIN and not run.id.startswith(states.SCHEME)
        ends = math.inf if foreign else _after(run.since, max(ending.after, TICK))
        if (asked := box.stopped.get(container.name)) is not None:
            stops = _after(asked, TICK if script.stop_after is None else script.stop_after)
            if stops < ends:
                # The agent's own timer, for the end of the grace period, is what `settle` waits for.
                return stops, behaviour.Ending(0, behaviour.code_when_stopped(pod, container), work=False)
        return ends, ending

    def _wake(self, box: Box, container: AnyContainer, when: float, *, work: bool) -> None:
        if when < math.inf:
            why = f"pod {display(key_of(box.pod))}: container {container.name} is on its way" if work else ""
            box.timers[container.name] = self._runtime.env.call_at(
                when, partial(self._due, box, container), work=work, why=why
            )

    def _due(self, box: Box, container: AnyContainer) -> None:
        self._plan(box, container)
        self._changed(key_of(box.pod))

    def _begin(self, box: Box, name: str) -> Run:
        clock = self._clock
        run = box.runs[name] = replace(box.runs[name], state=states.running(clock.now()), since=clock.time())
        return run

    def _exit(self, box: Box, name: str, code: int, reason: str = "", message: str = "") -> None:
        run, clock = box.runs[name], self._clock
        box.runs[name] = replace(run, state=states.exited(run, clock.now(), code, reason, message), since=clock.time())
        if timer := box.timers.pop(name, None):
            timer.cancel()
        if log := box.logs.get(run.id):
            log.close()

    async def _make_objects(self, pod: Pod, manifests: Sequence[Mapping[str, Any]]) -> None:
        for manifest in manifests:
            placed = {**manifest, "metadata": {"namespace": pod.metadata.namespace, **manifest["metadata"]}}
            try:
                await self._runtime.client.apply(placed)
            except ApiError as error:
                about = f"The script could not create {manifest['kind']} {manifest['metadata']['name']}: {error}"
                self._runtime.record(pod, "kubelet", "FailedScript", about, warning=True, host=pod.spec.node_name)


def _after(since: float, delay: float) -> float:
    return on_tick(since + delay) if delay < 1e11 else math.inf


async def connect(port: int) -> Connection:
    try:
        return await asyncio.open_connection(LOOPBACK, port)
    except OSError:
        raise RuntimeFailure(f"dial tcp {LOOPBACK}:{port}: connect: connection refused") from None
