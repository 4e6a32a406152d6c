"""Submits requests to the C library, and waits for their results in a thread or an event loop."""

from __future__ import annotations

import asyncio
import math
import select
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Generic, TypeVar

from ._c import OK, Callback, lib
from ._errors import Error, InvalidError, check, last_error
from ._handle import ClientHandle, Handle
from ._threads import run_callbacks

T = TypeVar("T")

# A waiting thread wakes this often, to run the handler of a signal that did not interrupt it.
_SIGNAL_CHECK_S = 0.25


class Request(Generic[T]):
    """What the callback of one submission has reported.

    `read` makes a result from the callback's pointer. A request that `repeats` goes on reporting
    until it fails.
    """

    def __init__(self, dispatcher: Dispatcher, read: Callable[[int], T], repeats: bool) -> None:
        self._dispatcher = dispatcher
        self._read = read
        self._repeats = repeats
        self.results: deque[T] = deque()
        self.error: Error | None = None
        self.reported: asyncio.Future[None] | None = None  # what a task is waiting on

    @property
    def is_ready(self) -> bool:
        return bool(self.results) or self.error is not None

    def take(self) -> T:
        if self.error is not None and not self.results:
            raise self.error
        return self.results.popleft()

    def report(self, status: int, pointer: int) -> None:
        if status == OK:
            self.results.append(self._read(pointer))
        else:
            self.error = last_error(status)
        if status != OK or not self._repeats:
            self._dispatcher.unfinished.discard(self)
        if self.reported is not None:
            self._dispatcher.to_wake.append(self.reported)


_REPORT = Callback(Request.report)


class Dispatcher(Handle):
    """Closing a dispatcher cancels its requests, and gives up grants that were not reported."""

    def __init__(self, client: ClientHandle) -> None:
        super().__init__(lib.redlock_dispatcher_free)
        self.unfinished: set[object] = set()  # keeps alive the requests that C points to
        self.to_wake: deque[asyncio.Future[None]] = deque()
        client.call(lib.redlock_dispatcher_new, self.pointer)
        self.fd: int = lib.redlock_dispatcher_fd(self)

    def submit(
        self,
        function: Callable[..., int],
        *arguments: object,
        read: Callable[[int], T],
        repeats: bool = False,
    ) -> Request[T]:
        """Calls a function that takes a dispatcher, `arguments`, a callback and its context."""
        request = Request(self, read, repeats)
        self.unfinished.add(request)
        status = function(self, *arguments, _REPORT, id(request))
        if status != OK:
            self.unfinished.discard(request)
            raise last_error(status)
        return request

    def dispatch(self) -> None:
        with self.in_use():
            lib.redlock_dispatch(self, 0)

    def close(self) -> None:
        if self.unfinished and not self.is_inherited:
            run_callbacks(self.end)
        else:
            self.end()

    def wait(self, request: Request[T], timeout_s: float = math.inf) -> bool:
        """Blocks until the request is ready, or returns False when the time is up."""
        deadline = time.monotonic() + timeout_s
        poller = select.poll()
        poller.register(self.fd, select.POLLIN)
        while not request.is_ready:
            if self.is_inherited:
                raise InvalidError("a forked child must open a client of its own")
            left_s = max(deadline - time.monotonic(), 0)
            if poller.poll(min(left_s, _SIGNAL_CHECK_S) * 1000):
                run_callbacks(self.dispatch)
            elif left_s == 0:
                return False
        return True

    def result(self, request: Request[T]) -> T:
        self.wait(request)
        return request.take()


class LoopDispatcher(Dispatcher):
    """The dispatcher that one event loop's tasks share, for as long as any of them is waiting."""

    _open: MutableMapping[tuple[ClientHandle, int], LoopDispatcher] = weakref.WeakValueDictionary()

    def __init__(self, client: ClientHandle, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(client)
        self._loop = loop
        self._tasks = 0
        loop.add_reader(self.fd, self._on_readable)

    @classmethod
    @contextmanager
    def shared(cls, client: ClientHandle) -> Iterator[LoopDispatcher]:
        loop = asyncio.get_running_loop()
        key = (client, id(loop))
        dispatcher = cls._open.get(key)
        if dispatcher is None:
            dispatcher = cls._open[key] = cls(client, loop)
        dispatcher._tasks += 1
        try:
            yield dispatcher
        finally:
            dispatcher._tasks -= 1
            if dispatcher._tasks == 0:
                cls._open.pop(key, None)
                loop.remove_reader(dispatcher.fd)
                dispatcher.close()

    async def result_async(self, request: Request[T]) -> T:
        while not request.is_ready:
            request.reported = self._loop.create_future()
            await request.reported
        return request.take()

    def _on_readable(self) -> None:
        try:
            run_callbacks(self.dispatch)
        finally:
            while self.to_wake:
                future = self.to_wake.popleft()
                if not future.done():
                    future.set_result(None)


@contextmanager
def canceller() -> Iterator[Handle]:
    """Gives a canceller that fires at the end of the block, to end an unfinished request."""
    handle = Handle(lib.redlock_canceller_free)
    try:
        check(lib.redlock_canceller_new(handle.pointer))
        yield handle
    finally:
        lib.redlock_cancel(handle)
        handle.end()
