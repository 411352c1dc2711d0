"""Looks after one container of a pod: pulls, starts, hooks, probes, restarts and stops."""

import asyncio
from collections.abc import Coroutine
from sys import intern
from typing import TYPE_CHECKING, Any

from kubeling.agent import status
from kubeling.agent.probes import Prober
from kubeling.agent.references import env_references
from kubeling.agent.runtimes.protocol import AnyContainer, Run, RuntimeFailure
from kubeling.api.core_v1 import ContainerState, ContainerStatus, LifecycleHandler
from kubeling.base.backoff import Backoff

if TYPE_CHECKING:
    from kubeling.agent.worker import PodWorker

BACKOFF = Backoff(10, 300)
_FORGIVEN_SECONDS = 600
_PULL_ERROR_SECONDS = 1
_LAST_CHANCE_SECONDS = 2
_CREATING = status.waiting("ContainerCreating")


class Supervisor:
    """Its defaults are those of a container about which there is nothing to remember."""

    held_up: ContainerState | None = None
    replaced = False
    """Whether this run is being stopped so that another can start."""
    _crashes: int | None = None
    _pull_failure: tuple[str, int, float, str] | None = None
    """The image, how often in a row, when last, and why."""
    _probers: dict[str, Prober] | None = None
    _hook: "asyncio.Task[None] | None" = None
    _kill_at: float | None = None
    _signalled = False
    _overran = False
    """Whether its preStop hook used up the grace period."""

    def __init__(self, worker: "PodWorker", container: AnyContainer, group: str) -> None:
        self._worker, self.container, self._path = worker, container, intern(f"spec.{group}{{{container.name}}}")
        self.run: Run | None = None
        self.old: ContainerStatus | None = None
        """Its status as last written."""

    @property
    def remembers(self) -> bool:
        return bool(self.held_up or self._probers or self._hook or self._kill_at or self._crashes or self.replaced)

    @property
    def is_live(self) -> bool:
        return self.run is not None and not self.run.state.terminated

    @property
    def has_succeeded(self) -> bool:
        return bool(self.run and self.run.state.terminated and self.run.state.terminated.exit_code == 0)

    @property
    def _is_up(self) -> bool:
        """Running, and past its postStart hook."""
        return bool(self.run and self.run.state.running and not (self._hook and self._kill_at is None))

    @property
    def has_started(self) -> bool:
        return self._is_up and self._passes("startup")

    @property
    def is_ready(self) -> bool:
        return self.has_started and bool(self.run and self.run.warm) and self._passes("readiness")

    def _passes(self, kind: str) -> bool:
        return not self._probers or kind not in self._probers or bool(self._probers[kind].passing)

    def is_over(self, policy: str) -> bool:
        """Whether it has ended and will not be restarted."""
        if not (self.run and (ended := self.run.state.terminated)):
            return False
        for rule in self.container.restart_policy_rules:
            if rule.exit_codes and (ended.exit_code in rule.exit_codes.values) == (rule.exit_codes.operator == "In"):
                return False
        policy = self.container.restart_policy or policy
        return policy == "Never" or (policy == "OnFailure" and ended.exit_code == 0 and not self.replaced)

    async def keep(self, policy: str) -> None:
        """Moves it on by whatever is due."""
        self.held_up, run = None, self.run
        if run is None or (run.state.terminated and not self.is_over(policy) and self._may_restart(run)):
            await self._start()
            run = self.run
        if run and run.state.running:
            if run.image != self.container.image:
                self.restart(f"Container {self.container.name} definition changed, will be restarted")
            if self._kill_at is None and not self._hook:
                self._probe(run)
            if self._kill_at is not None:
                await self.stop(self._kill_at)

    def _may_restart(self, run: Run) -> bool:
        """The first restart comes at once. Later ones wait 10, 20, 40 ... 300 seconds."""
        ended, crashes = run.state.terminated, run.attempt if self._crashes is None else self._crashes
        began = ended.started_at.timestamp() if ended and ended.started_at else run.since
        self._crashes = 0 if run.since - began > _FORGIVEN_SECONDS or run.image != self.container.image else crashes
        delay = BACKOFF.delay(self._crashes) if self._crashes else 0
        if self._worker.reached(run.since + delay):
            return True
        meta, name = self._worker.pod.metadata, self.container.name
        pod, (minutes, seconds) = f"{meta.name}_{meta.namespace}({meta.uid})", divmod(int(delay), 60)
        about = f"back-off {f'{minutes}m' * bool(minutes)}{seconds}s restarting failed container={name} pod={pod}"
        self._hold_up("CrashLoopBackOff", about, "BackOff", f"Back-off restarting failed container {name} in pod {pod}")
        return False

    def _hold_up(self, reason: str, message: str, event: str, event_message: str) -> None:
        self.held_up = status.waiting(reason, message)
        if not self.old or self.old.state != self.held_up:
            self._event(event, event_message, warning=True)

    async def _start(self) -> None:
        worker, container = self._worker, self.container
        problem = worker.script_error
        if not problem and (references := env_references(container.env_from, container.env)):
            problem = await worker.lacks(references)
        if problem:
            self._hold_up("CreateContainerConfigError", problem, "Failed", f"Error: {problem}")
        elif await self._pull():
            if self.run:
                self._crashes = (self._crashes or 0) + 1
                self.ended()
            try:
                await worker.containers.start_container(worker.pod, container)
            except RuntimeFailure as error:
                self._hold_up("CreateContainerConfigError", str(error), "Failed", f"Error: {error}")
                worker.reached(worker.time + BACKOFF.first)
                return
            self.replaced = False
            self._event("Created", intern(f"Created container: {container.name}"))
            await worker.observe()

    async def _pull(self) -> bool:
        worker, image = self._worker, self.container.image
        if (failure := self._pull_failure) and failure[0] == image and self._backs_off_pulling(*failure):
            return False
        try:
            await worker.containers.pull_image(worker.pod, self.container)
        except RuntimeFailure as error:
            failures = failure[1] + 1 if failure and failure[0] == image else 1
            shown = self.old and self.old.state.waiting
            if not failure and shown and shown.reason == "ImagePullBackOff":  # The agent has been restarted.
                self._pull_failure = (image, failures, worker.time - _PULL_ERROR_SECONDS, str(error))
            else:
                self._pull_failure = (image, failures, worker.time, str(error))
                self._event("Pulling", f'Pulling image "{image}"')
                self._event("Failed", f'Failed to pull image "{image}": {error}', warning=True)
            return not self._backs_off_pulling(*self._pull_failure)
        self._pull_failure = None
        if failure or self.container.image_pull_policy == "Always":
            self._event("Pulling", intern(f'Pulling image "{image}"'))
            self._event("Pulled", intern(f'Successfully pulled image "{image}" in 0s (0s including waiting)'))
        else:
            self._event("Pulled", intern(f'Container image "{image}" already present on machine'))
        return True

    def _backs_off_pulling(self, image: str, failures: int, when: float, why: str) -> bool:
        if self._worker.reached(when + BACKOFF.delay(failures)):
            return False
        if not self._worker.reached(when + _PULL_ERROR_SECONDS):
            self._hold_up("ErrImagePull", why, "Failed", "Error: ErrImagePull")
            return True
        about = f'Back-off pulling image "{image}"'
        if self.old and self.old.state.waiting and self.old.state.waiting.reason == "ErrImagePull":
            self._event("BackOff", about)
        self._hold_up("ImagePullBackOff", f"{about}: ErrImagePull: {why}", "Failed", "Error: ImagePullBackOff")
        return True

    def started(self) -> None:
        self._event("Started", intern(f"Started container {self.container.name}"))
        if (lifecycle := self.container.lifecycle) and lifecycle.post_start:
            self._hook = self._spawn(self._run_hook("PostStart", lifecycle.post_start))

    def died(self) -> None:
        if self.run and (ended := self.run.state.terminated) and ended.reason == "StartError":
            self._event("Failed", f"Error: {ended.message}", warning=True)
            self._worker.wake()
        self.ended()

    def ended(self) -> None:
        if self._hook:
            self._hook.cancel()
        self._probers = self._hook = self._kill_at = None
        self._signalled = self._overran = False

    def restart(self, why: str, grace: int | None = None) -> None:
        if self._kill_at is None:
            self.replaced = True
            self._begin_stopping(self._worker.time + (self._worker.grace if grace is None else grace), why)

    def _begin_stopping(self, deadline: float, why: str) -> None:
        self._event("Killing", why)
        if self._hook:
            self._hook.cancel()
        lifecycle, self._kill_at, self._hook = self.container.lifecycle, deadline, None
        if lifecycle and lifecycle.pre_stop and deadline > self._worker.time:
            self._hook = self._spawn(self._run_hook("PreStop", lifecycle.pre_stop))

    async def stop(self, deadline: float) -> None:
        """Its preStop hook, then a request to stop, then at the deadline a kill."""
        worker = self._worker
        if self._kill_at is None:
            self._begin_stopping(deadline, intern(f"Stopping container {self.container.name}"))
        kill_at = self._kill_at = min(deadline, self._kill_at or deadline)
        if self._hook:
            if not worker.reached(kill_at, work="runs its preStop hook"):
                return
            self._hook.cancel()
            self._hook, self._overran = None, True
        if worker.reached(kill_at + self._overran * _LAST_CHANCE_SECONDS, work="is stopping"):
            await worker.containers.signal(worker.pod, self.container, "kill")
        elif not self._signalled:
            self._signalled = True
            await worker.containers.signal(worker.pod, self.container, "stop")
        await worker.observe()
        if not self.is_live:
            worker.wake()

    async def _run_hook(self, name: str, hook: LifecycleHandler) -> None:
        worker = self._worker
        try:
            if hook.sleep:
                await worker.env.sleep(hook.sleep.seconds, work=True, why=f"the {name} hook of {self._path}")
            else:
                await worker.containers.run_hook(worker.pod, self.container, hook)
            self._hook = None
        except RuntimeFailure:
            self._hook = None
            self._event(f"Failed{name}Hook", f"{name}Hook failed", warning=True)
            self.restart(f"Failed{name}Hook")
        worker.wake()

    def _probe(self, run: Run) -> None:
        worker, probers = self._worker, self._probers or {}
        if not (probes := worker.containers.probed(worker.pod, self.container)):
            self._probers = None
            return
        known = self.old if self.old and self.old.container_id == run.id and self.old.state.running else None
        before = {"startup": known and known.started, "readiness": known and known.ready, "liveness": True}
        self._probers = {
            kind: probers.get(kind) or Prober(kind, probe, run.since, bool(before[kind]) or None)
            for kind, probe in probes.items()
        }
        for kind, prober in self._probers.items():
            if prober.passing is False and kind != "readiness":
                why = f"Container {self.container.name} failed {kind} probe, will be restarted"
                self.restart(why, prober.probe.termination_grace_period_seconds)
            elif (kind == "startup") != self._passes("startup") and not prober.running:
                self._probe_if_due(prober)

    def _probe_if_due(self, prober: Prober) -> None:
        if self._worker.reached(prober.due, work="awaits its readiness probe" if prober.is_work else ""):
            prober.due, prober.running = self._worker.time + prober.probe.period_seconds, True
            self._spawn(self._run_probe(prober))

    async def _run_probe(self, prober: Prober) -> None:
        worker = self._worker
        try:
            await worker.containers.probe(worker.pod, self.container, prober.kind, prober.probe)
            prober.note(True)
        except RuntimeFailure as error:
            prober.note(False)
            self._event("Unhealthy", f"{prober.kind.title()} probe failed: {error}", warning=True)
        prober.running = False
        worker.wake()

    def status(self, otherwise: ContainerState, *, ready: bool) -> ContainerStatus:
        """`otherwise` is its state if it has not been tried."""
        if self.run is None:
            return status.unstarted(self.container, self.held_up or otherwise)
        held_up = self.held_up if self._is_up or self.run.state.terminated else _CREATING
        return status.of_run(self.container, self.run, self.old, held_up, self.has_started, ready)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        return self._worker.env.spawn(work, f"agent: {self._worker.pod.metadata.name}: {self._path}")

    def _event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self._worker.event(reason, message, warning, self._path)
