"""A part of the cluster (a controller, the scheduler, the agent) and what it is given to run on."""

from dataclasses import dataclass
from typing import Any, Protocol

from kubeling.api.objects import Object, T
from kubeling.base.environment import Environment
from kubeling.client.occurrence import Occurrence
from kubeling.client.protocol import Client, Kind
from kubeling.runtime.cache import Handler
from kubeling.runtime.changes import Changed
from kubeling.runtime.informer import Informers


@dataclass(frozen=True, slots=True)
class Runtime:
    client: Client
    informers: Informers
    """May be shared with other parts, and outlive this one."""
    env: Environment
    """This part's own. Closing it stops the part."""

    async def synced(self, *kinds: Kind[Any]) -> None:
        for informer in [self.informers[kind] for kind in kinds]:
            await informer.synced.wait()

    def subscribe(
        self, kind: Kind[T], handler: Handler[T], when: int = Changed.ANYTHING, *, replay: bool = True
    ) -> None:
        """Until this part stops. With `replay`, what is already cached arrives at once, as added."""
        self.env.on_close(self.informers[kind].subscribe(handler, when, replay=replay))

    def record(
        self,
        obj: Object,
        component: str,
        reason: str,
        message: str,
        *,
        warning: bool = False,
        host: str = "",
        field_path: str = "",
    ) -> None:
        meta, type = obj.metadata, "Warning" if warning else "Normal"
        self.client.record(
            Occurrence(
                self.env.clock.time(),
                component,
                host,
                obj.api_version,
                obj.kind,
                meta.namespace,
                meta.name,
                meta.uid,
                field_path,
                type,
                reason,
                message,
            )
        )


class Part(Protocol):
    @property
    def name(self) -> str: ...

    async def start(self, runtime: Runtime) -> None:
        """Returns once it is running. It builds all its state from objects, so starting again is a restart."""
