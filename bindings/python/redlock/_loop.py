"""Waiting for requests in an asyncio event loop."""

from __future__ import annotations

import asyncio
import math
import weakref
from collections.abc import Callable, MutableMapping

from ._core import Connection, Dispatcher, Request

_TICK_S = 0.25
_HELD_NOW = 8


class Hub:
    """What the tasks of one loop share of one connection, while they wait or a lock is held."""

    _open: MutableMapping[tuple[Connection, int], Hub] = weakref.WeakValueDictionary()

    def __init__(self, connection: Connection, loop: asyncio.AbstractEventLoop) -> None:
        self._connection = connection
        self._loop = loop
        self._dispatcher = Dispatcher(connection)
        self._waiters: dict[Request, list[asyncio.Future[None]]] = {}
        loop.add_reader(self._dispatcher.fileno(), _Reader(self._dispatch, self._close))
        loop.call_later(_TICK_S, self._tick)

    @classmethod
    def of(cls, connection: Connection) -> Hub:
        """Submit a request before the next `await`: a hub that has nothing to do closes."""
        loop = asyncio.get_running_loop()
        hub = cls._open.get((connection, id(loop)))
        if hub is None:
            hub = cls._open[connection, id(loop)] = cls(connection, loop)
        return hub

    def request(self) -> Request:
        return Request(self._connection, self._dispatcher)

    async def wait(self, request: Request, seconds: float = math.inf) -> bool:
        """As Request.wait. A request that is not shared is collected here, in its own task."""
        deadline = self._loop.time() + seconds
        while not request.wait(0):
            if self._loop.time() >= deadline:
                return False
            await self._sleep(request, deadline)
        return True

    async def _sleep(self, request: Request, deadline: float) -> None:
        future = self._loop.create_future()
        futures = self._waiters.setdefault(request, [])
        timer = self._loop.call_at(deadline, _wake, future) if deadline < math.inf else None
        fd = request.own_fd()
        try:
            futures.append(future)
            if fd is not None:
                self._loop.add_reader(fd, _wake, future)
            await future
        finally:
            if fd is not None:
                self._loop.remove_reader(fd)
            if timer is not None:
                timer.cancel()
            futures.remove(future)
            if not futures:
                self._waiters.pop(request, None)

    def _dispatch(self) -> None:
        for request in self._dispatcher.dispatch():
            for future in self._waiters.get(request, ()):
                _wake(future)

    def _tick(self) -> None:
        timer = self._loop.call_later(_TICK_S, self._tick)
        held = self._connection.count(_HELD_NOW)  # which also delivers the log
        if not (held or self._waiters or self._dispatcher.pending):
            timer.cancel()
            self._open.pop((self._connection, id(self._loop)), None)
            self._loop.remove_reader(self._dispatcher.fileno())

    def _close(self) -> None:
        self._dispatcher.close()
        for request in list(self._waiters):
            request.cancel()


class _Reader:
    """A callback that only the loop refers to. A loop tells nobody that it closes, but drops it."""

    def __init__(self, on_readable: Callable[[], None], on_drop: Callable[[], None]) -> None:
        self._on_readable = on_readable
        self._on_drop = on_drop

    def __call__(self) -> None:
        self._on_readable()

    def __del__(self) -> None:
        self._on_drop()


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
