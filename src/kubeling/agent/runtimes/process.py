"""The process runtime: a container's command runs on this machine, isolated from nothing.

A container that has no command, or has a script, is simulated.
"""

import asyncio
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from kubeling.agent.logs import Log
from kubeling.agent.runtimes import handlers, states
from kubeling.agent.runtimes.pod_folder import PodFolder, Site
from kubeling.agent.runtimes.process_group import ProcessGroup
from kubeling.agent.runtimes.protocol import AnyContainer, RuntimeFailure, Sandbox, sandbox_id
from kubeling.agent.runtimes.simulated import LOOPBACK, Box, SimulatedRuntime, connect
from kubeling.agent.runtimes.variables import expand
from kubeling.agent.scripts import ProbeKind, Scripts
from kubeling.api.core_v1 import ConfigMap, LifecycleHandler, Pod, Probe, Secret
from kubeling.api.objects import key_of
from kubeling.base.environment import log
from kubeling.client.node_access import Connection, Stdio, Usage
from kubeling.runtime.part import Runtime

WARNING = "the process runtime isolates nothing: whoever can create a pod can run any program as you"

_START_ERROR, _LOST = 128, 255
_TOKEN_SECONDS = 480
"""Well within ten minutes, the shortest life that a token can have."""
_DRAIN_SECONDS = 1
_MOST_OUTPUT = 10 << 10


class _Process(NamedTuple):
    group: ProcessGroup
    variables: Mapping[str, str]
    folder: Path


class ProcessRuntime(SimulatedRuntime):
    def __init__(self, site: Site, runtime: Runtime, scripts: Scripts) -> None:
        super().__init__(runtime, scripts)
        log.warning(WARNING)
        self._site = site
        self._folders: dict[str, PodFolder] = {}
        self._processes: dict[str, _Process] = {}
        """By run."""
        present = {pod.metadata.uid for pod in runtime.informers[Pod]}
        for folder in site.directory.glob("pods/*"):
            if folder.name not in present:
                shutil.rmtree(folder, ignore_errors=True)
        runtime.subscribe(ConfigMap, self._source_changed)
        runtime.subscribe(Secret, self._source_changed)
        runtime.env.spawn(self._renew_tokens(), "agent: pods' tokens")
        runtime.env.on_close(self._kill_all)

    def _kill_all(self) -> None:
        for process in self._processes.values():
            process.group.kill()

    async def inspect(self, pod: Pod) -> Sandbox | None:
        if (folder := self._folders.get(sandbox_id(pod))) and folder.pod is not pod:
            old, folder.pod = folder.pod.metadata, pod
            if (old.labels, old.annotations) != (pod.metadata.labels, pod.metadata.annotations):
                _refresh(folder)
        return await super().inspect(pod)

    def rest(self, pod: Pod) -> bool:
        return sandbox_id(pod) not in self._folders and super().rest(pod)

    async def run_sandbox(self, pod: Pod, address: str) -> None:
        scripts = self._scripts_of(pod)
        real = any(each.command and each.name not in scripts for each in states.all_containers(pod))
        await super().run_sandbox(pod, LOOPBACK if real else address)

    async def remove_sandbox(self, pod: Pod) -> None:
        box = self._boxes.get(sandbox_id(pod))
        for run in box.runs.values() if box else ():
            if process := self._processes.pop(run.id, None):
                process.group.kill()
        if folder := self._folders.pop(sandbox_id(pod), None):
            folder.remove()
        await super().remove_sandbox(pod)

    async def start_container(self, pod: Pod, container: AnyContainer) -> None:
        if not _is_real(self._boxes[sandbox_id(pod)], container):
            return await super().start_container(pod, container)
        try:
            variables, folder = (await self._folder(pod)).prepare(container)
        except OSError as error:
            raise RuntimeFailure(f"failed to prepare its volumes: {error}") from None
        box, name = self._create(pod, container), container.name
        output = box.logs[box.runs[name].id] = Log()
        command = [expand(word, variables) for word in container.command + container.args]
        stdio = Stdio(None, output.writer(self._clock.time), output.writer(self._clock.time))
        try:
            group = ProcessGroup(command, variables, folder, stdio)
        except RuntimeFailure as error:
            return self._exit(box, name, _START_ERROR, "StartError", f"failed to create task: {error}")
        self._processes[self._begin(box, name).id] = _Process(group, variables, folder)
        self._runtime.env.spawn(self._await_exit(box, name, group), f"agent: {pod.metadata.name}: {name}")
        return None

    async def _await_exit(self, box: Box, name: str, group: ProcessGroup) -> None:
        code = await group.run(self._runtime.env, drain=_DRAIN_SECONDS)
        if self._processes.pop(box.runs[name].id, None):
            self._exit(box, name, code)
            self._changed(key_of(box.pod))

    def _plan(self, box: Box, container: AnyContainer) -> None:
        run = box.runs[container.name]
        if run.id in self._processes:
            return
        if run.state.running and box.address == LOOPBACK and _is_real(box, container):
            self._exit(box, container.name, _LOST, "Unknown")  # It ended with the agent's last run.
        else:
            super()._plan(box, container)

    async def signal(self, pod: Pod, container: AnyContainer, signal: Literal["stop", "kill"]) -> None:
        if (process := self._process(pod, container.name)) is None:
            await super().signal(pod, container, signal)
        elif signal == "kill":
            process.group.kill()
        else:
            process.group.signal((container.lifecycle and container.lifecycle.stop_signal) or "SIGTERM")

    def probed(self, pod: Pod, container: AnyContainer) -> Mapping[ProbeKind, Probe]:
        if self._process(pod, container.name) is None:
            return super().probed(pod, container)
        return {kind: probe for kind in get_args(ProbeKind) if (probe := getattr(container, f"{kind}_probe"))}

    async def probe(self, pod: Pod, container: AnyContainer, kind: ProbeKind, probe: Probe) -> None:
        if self._process(pod, container.name) is None:
            return await super().probe(pod, container, kind, probe)
        try:
            async with asyncio.timeout(probe.timeout_seconds):
                if probe.grpc:
                    return await handlers.open_socket(container, probe.grpc.port)
                return await self._handle(pod, container, probe)
        except TimeoutError:
            raise RuntimeFailure(f"timed out after {probe.timeout_seconds}s") from None

    async def run_hook(self, pod: Pod, container: AnyContainer, hook: LifecycleHandler) -> None:
        if self._process(pod, container.name) is None:
            return await super().run_hook(pod, container, hook)
        return await self._handle(pod, container, hook)

    async def _handle(self, pod: Pod, container: AnyContainer, action: Probe | LifecycleHandler) -> None:
        output = bytearray()

        async def keep(chunk: bytes) -> None:
            output.extend(chunk[: _MOST_OUTPUT - len(output)])

        if action.http_get:
            await handlers.http_get(container, action.http_get)
        elif action.tcp_socket:
            await handlers.open_socket(container, action.tcp_socket.port, action.tcp_socket.host)
        elif action.exec and await self.exec(pod, container.name, action.exec.command, Stdio(None, keep, keep)):
            raise RuntimeFailure(output.decode(errors="replace").strip())

    async def exec(self, pod: Pod, container: str, command: Sequence[str], stdio: Stdio) -> int:
        if (process := self._process(pod, container)) is None:
            return await super().exec(pod, container, command, stdio)
        return await ProcessGroup(command, process.variables, process.folder, stdio).run(self._runtime.env)

    async def dial(self, pod: Pod, port: int) -> Connection:
        scripted = any(port in script.ports for script in self._scripts_of(pod).values())
        return await (connect(port) if pod.status.pod_ip == LOOPBACK and not scripted else super().dial(pod, port))

    def _lines(self, pod: Pod, container: str) -> Sequence[str]:
        real = any(each.command for each in states.all_containers(pod) if each.name == container)
        lost = real and container not in self._scripts_of(pod)
        return ["(this log ended with kubeling's last run)"] if lost else super()._lines(pod, container)

    def usage(self, pod: Pod, containers: Collection[str]) -> Mapping[str, Usage]:
        real = {name: process.group.usage() for name in containers if (process := self._process(pod, name))}
        return {**super().usage(pod, containers), **real}

    def _process(self, pod: Pod, container: str) -> _Process | None:
        box = self._boxes.get(sandbox_id(pod))
        return self._processes.get(box.runs[container].id) if box and container in box.runs else None

    async def _folder(self, pod: Pod) -> PodFolder:
        if (folder := self._folders.get(sandbox_id(pod))) is None:
            await self._runtime.synced(ConfigMap, Secret)
            folder = self._folders[sandbox_id(pod)] = PodFolder(self._runtime, self._site, pod)
            await folder.renew_tokens()
        folder.write_volumes()
        return folder

    def _source_changed(self, old: Any, new: Any, flags: int) -> None:
        for folder in self._folders.values():
            if new and folder.pod.metadata.namespace == new.metadata.namespace:
                _refresh(folder)

    async def _renew_tokens(self) -> None:
        while True:
            await self._runtime.env.sleep(_TOKEN_SECONDS)
            for key, folder in list(self._folders.items()):
                await folder.renew_tokens()
                if key in self._folders:
                    _refresh(folder)


def _is_real(box: Box, container: AnyContainer) -> bool:
    return bool(container.command) and container.name not in box.scripts


def _refresh(folder: PodFolder) -> None:
    try:
        folder.write_volumes()
    except OSError as error:
        log.warning("pod %s: its volumes could not be brought up to date: %s", folder.pod.metadata.name, error)
