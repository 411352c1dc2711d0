"""A watch on the wire: one event a line, with bookmarks and a timeout in real time."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable

from kubeling.api import errors
from kubeling.api.codec import encode
from kubeling.apiserver.watches import StoreWatch
from kubeling.base.loop import call_after_real_delay
from kubeling.client.request import WatchEvent
from kubeling.server.exchange import Answer
from kubeling.server.rendering import Renderer, take_chunk
from kubeling.storage.store import Store

BACKLOG_LIMIT = 100_000
_BOOKMARK_SECONDS = 60


def error_event(error: errors.ApiError) -> bytes:
    return b'{"type":"ERROR","object":%b}\n' % encode(error.status)


class WatchStream:
    def __init__(self, watch: StoreWatch, store: Store, renderer: Renderer, bookmarks: bool, timeout: float) -> None:
        self._watch, self._store, self._renderer, self._bookmarks = watch, store, renderer, bookmarks
        self._remaining = timeout or float("inf")
        self._cancel_timer = self._start_timer()

    def answer(self, release: Callable[[], None]) -> Answer:
        return Answer(self._lines(), release=release)

    def close(self) -> None:
        self._cancel_timer()
        self._watch.close()
        self._remaining = 0

    def _start_timer(self) -> Callable[[], None]:
        return call_after_real_delay(max(min(self._remaining, _BOOKMARK_SECONDS), 0), self._tick)

    def _tick(self) -> None:
        if self._bookmarks:
            self._watch.bookmark()
        self._remaining -= _BOOKMARK_SECONDS
        if self._remaining > 0:
            self._cancel_timer = self._start_timer()
        else:
            self.close()

    async def _lines(self) -> AsyncGenerator[bytes, None]:
        try:
            while events := deque(await self._watch.next()):
                # Only now, so that a long first listing does not count as falling behind.
                self._watch.backlog_limit = BACKLOG_LIMIT
                await self._store.durable()
                while events:
                    yield take_chunk(events, self._line)
                    await asyncio.sleep(0)
        except errors.ApiError as error:
            yield error_event(error)

    def _line(self, event: WatchEvent) -> bytes:
        render = self._renderer.bookmark if event.type == "BOOKMARK" else self._renderer.one
        return b'{"type":"%b","object":%b}\n' % (event.type.encode(), render(event.object))
