"""The admission chain, and the form of its plugins."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from kubeling.api import errors
from kubeling.api.meta_v1 import StatusCause
from kubeling.api.resource import Resource
from kubeling.apiserver.kind import Operation, Write

if TYPE_CHECKING:
    from kubeling.apiserver.pipeline import ApiServer

Step = Callable[[Write[Any]], Awaitable[None] | None]


class Plugin:
    """Named as upstream names it. `mutate` replaces `write.new`; either step raises to refuse, and may be async."""

    handles: ClassVar[tuple[tuple[Operation, str], ...]] = ()
    """Operations on resources, as `("CREATE", "pods")` or `("UPDATE", "pods/resize")`."""

    def __init__(self, api: "ApiServer") -> None:
        self.api = api
        self.prepare()

    def prepare(self) -> None:
        """Called once: the place to look up tables."""

    def applies(self, operation: Operation, resource: Resource[Any], subresource: str) -> bool:
        """The answer is kept until `Chain.reconsider` is called."""
        return (operation, f"{resource.name}/{subresource}".rstrip("/")) in self.handles

    def mutate(self, write: Write[Any]) -> Awaitable[None] | None:
        return None

    def validate(self, write: Write[Any]) -> Awaitable[None] | None:
        return None


def refusal(write: Write[Any], why: str, *causes: StatusCause) -> errors.Forbidden:
    meta = write.new.metadata
    return errors.forbidden(write.request.resource, meta.name or meta.generate_name, why, *causes)


class Chain:
    def __init__(self, plugins: Sequence[Plugin]) -> None:
        self._plugins = plugins
        self._steps: dict[tuple[str, str, str, str], list[Step]] = {}

    def put_first(self, plugin: Plugin) -> None:
        self._plugins = [plugin, *self._plugins]
        self.reconsider()

    def reconsider(self) -> None:
        self._steps.clear()

    async def mutate(self, write: Write[Any], without: Step | None = None) -> None:
        for step in self._steps_for("mutate", write):
            if step != without and (pending := step(write)):
                await pending

    async def validate(self, write: Write[Any]) -> None:
        for step in self._steps_for("validate", write):
            if pending := step(write):
                await pending

    def _steps_for(self, phase: str, write: Write[Any]) -> list[Step]:
        request = write.request
        key = (phase, write.operation, request.resource.id, request.subresource)
        if (steps := self._steps.get(key)) is None:
            steps = self._steps[key] = [
                getattr(plugin, phase)
                for plugin in self._plugins
                if getattr(type(plugin), phase) is not getattr(Plugin, phase)
                and plugin.applies(write.operation, request.resource, request.subresource)
            ]
        return steps
