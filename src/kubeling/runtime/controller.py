"""`@controller`: a function that is called with an object whenever that object may need work."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic

from kubeling.api.objects import Key, T, display, key_of
from kubeling.base.backoff import Backoff
from kubeling.client.protocol import Kind
from kubeling.runtime.adoption import settle_ownership
from kubeling.runtime.cache import Handler
from kubeling.runtime.changes import Changed, When
from kubeling.runtime.context import Context, NotSynced
from kubeling.runtime.part import Runtime
from kubeling.runtime.queue import RETRY, WorkQueue
from kubeling.runtime.triggers import Owns, Trigger

Reconcile = Callable[[T, Context], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Controller(Generic[T]):
    """A definition. Each cluster that starts it gets its own queue and state."""

    name: str
    kind: Kind[T]
    reconcile: Reconcile[T]
    triggers: tuple[Trigger, ...]
    when: When
    only: Callable[[T], object] | None
    gone: Callable[[Context], Awaitable[None]] | None
    component: str
    workers: int
    retry: Backoff

    async def start(self, runtime: Runtime) -> None:
        await runtime.synced(self.kind, *(trigger.kind for trigger in self.triggers))
        _Running(self, runtime)


def controller(
    kind: Kind[T],
    *triggers: Trigger,
    when: When = Changed.UPDATED,
    only: Callable[[T], object] | None = None,
    gone: Callable[[Context], Awaitable[None]] | None = None,
    name: str = "",
    component: str = "",
    workers: int = 8,
    retry: Backoff = RETRY,
) -> Callable[[Reconcile[T]], Controller[T]]:
    """Makes a controller of `async def reconcile(obj, ctx)`.

    It runs for each object at start and when one is added, after the updates that `when` picks, and when a
    trigger says so; with `only`, just for the objects that pass that test. `gone(ctx)` runs in its place for a
    key whose object does not exist. `component` is the source of its events.
    """

    def define(reconcile: Reconcile[T]) -> Controller[T]:
        called = name or reconcile.__name__.replace("_", "-")
        return Controller(
            called, kind, reconcile, triggers, when, only, gone, component or f"{called}-controller", workers, retry
        )

    return define


class _Running(Generic[T]):
    def __init__(self, definition: Controller[T], runtime: Runtime) -> None:
        self._definition, self._runtime = definition, runtime
        self._subjects = runtime.informers[definition.kind]
        self._adopting = [trigger for trigger in definition.triggers if isinstance(trigger, Owns) and trigger.adopt]
        self._states: dict[Any, Any] = {}
        self._queue: WorkQueue[Key] = WorkQueue(
            runtime.env,
            f"controller {definition.name}",
            self._reconcile,
            describe=lambda key: f"{self._subjects.resource.kind} {display(key)}",
            workers=definition.workers,
            retry=definition.retry,
        )
        self._doubtful: dict[Key, dict[Key, None] | None] = {}
        """By owner, the children that its selector may no longer pick. None stands for all of them."""
        self._is_listening = False
        self._subscribe(definition.kind, definition.when, self._subject_changed)
        if definition.gone:
            self._listen()

    def _listen(self) -> None:
        """Not before there is something to wake, so that an idle controller adds nothing to the cost of a pod."""
        if self._is_listening:
            return
        self._is_listening = True
        for trigger in self._definition.triggers:
            self._subscribe(trigger.kind, trigger.when, self._waker(trigger), replay=bool(self._definition.gone))

    def _subscribe(self, kind: Kind[Any], when: When, handler: Handler[Any], *, replay: bool = True) -> None:
        def filtered(old: Any, new: Any, flags: int) -> None:
            if old is None or new is None or flags & Changed.OWNERS or (callable(when) and when(old, new)):
                handler(old, new, flags)

        if isinstance(when, int):
            self._runtime.subscribe(kind, handler, when | Changed.EXISTENCE, replay=replay)
        else:
            self._runtime.subscribe(kind, filtered, replay=replay)

    def _subject_changed(self, old: T | None, new: T | None, flags: int) -> None:
        subject, only = new or old, self._definition.only
        if subject and (new or self._definition.gone) and (only is None or only(subject)):
            self._listen()
            if self._adopting and flags & (Changed.ADDED | Changed.SPEC):
                self._doubtful[key_of(subject)] = None
            self._queue.add(key_of(subject))

    def _waker(self, trigger: Trigger) -> Handler[Any]:
        keys, add, subjects, informers = trigger.keys, self._queue.add, self._subjects, self._runtime.informers
        # Who owns an object, or may adopt it, depends on nothing else.
        moves = Changed.EXISTENCE | Changed.OWNERS | Changed.LABELS if isinstance(trigger, Owns) else Changed.ANYTHING
        doubts = moves if trigger in self._adopting else 0

        def wake(old: Any, new: Any, flags: int) -> None:
            if old is not None and flags & moves:
                for key in keys(old, subjects, informers):
                    add(key)
            if new is not None:
                for key in keys(new, subjects, informers):
                    add(key)
                    if flags & doubts and (children := self._doubtful.setdefault(key, {})) is not None:
                        children[key_of(new)] = None

        return wake

    async def _reconcile(self, key: Key) -> None:
        definition, subject = self._definition, self._subjects.objects.get(key)
        ctx = Context(self._runtime, self._queue, key, subject, definition.component, self._states)
        doubtful = self._doubtful.pop(key, ())
        try:
            if subject is None:
                if definition.gone:
                    await definition.gone(ctx)
            elif (definition.only is None or definition.only(subject)) and await self._owns_the_right_ones(
                subject, doubtful, ctx
            ):
                await definition.reconcile(subject, ctx)
        except NotSynced as missing:
            self._runtime.env.spawn(self._resume(key, missing), self._queue.name)
        finally:
            ctx.await_own_writes()

    async def _owns_the_right_ones(self, subject: T, doubtful: Collection[Key] | None, ctx: Context) -> bool:
        settled = False
        try:
            settled = all([await settle_ownership(subject, owned, doubtful, ctx) for owned in self._adopting])
        finally:
            if not settled:
                self._doubtful[ctx.key] = None
        return settled

    async def _resume(self, key: Key, missing: NotSynced) -> None:
        await missing.informer.synced.wait()
        self._queue.add(key)
