"""What all of an agent's pod workers share: the cluster, the container runtime, and ways to be woken."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from kubeling.agent.references import Reference
from kubeling.agent.runtimes.protocol import ContainerRuntime
from kubeling.agent.scripts import Scripts
from kubeling.api.objects import Key, key_of
from kubeling.runtime.part import Runtime
from kubeling.runtime.queue import WorkQueue


@dataclass(slots=True)
class Services:
    runtime: Runtime
    containers: ContainerRuntime
    scripts: Scripts
    strict: bool
    queue: WorkQueue[Key]
    warned: set[Hashable] = field(default_factory=set)
    _waiting: dict[Hashable, dict[Key, None]] = field(default_factory=dict)
    _watched: set[type] = field(default_factory=set)

    def wait_for(self, topic: Hashable, pod: Key) -> None:
        self._waiting.setdefault(topic, {})[pod] = None

    def announce(self, topic: Hashable) -> None:
        for pod in self._waiting.pop(topic, ()):
            self.queue.add(pod)

    async def missing(self, pod: Key, references: tuple[Reference, ...]) -> str:
        """What is wrong with the first that is not in order. The pod is woken when that one changes."""
        for reference in references:
            kind: Any = reference.kind
            if kind not in self._watched:
                await self.runtime.synced(kind)
                self._watch(kind)
            if problem := reference.problem(self.runtime.informers[kind].get(reference.name, pod[0])):
                self.wait_for((kind, (pod[0], reference.name)), pod)
                return problem
        return ""

    def _watch(self, kind: Any) -> None:
        if kind not in self._watched:
            self._watched.add(kind)
            self.runtime.subscribe(kind, lambda old, new, _: self.announce(new and (kind, key_of(new))))
