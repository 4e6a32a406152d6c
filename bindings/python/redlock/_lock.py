"""A lock: taking it, holding it and giving it up, from a thread or from a task."""

from __future__ import annotations

import asyncio
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from ctypes import c_char_p, c_void_p
from functools import partial
from types import TracebackType

from ._arguments import Duration, c_string, milliseconds
from ._c import OK, Callback, Options, lib
from ._dispatch import Dispatcher, LoopDispatcher, Request, canceller
from ._errors import CancelledError, Error, InvalidError, LostError, NoQuorumError, check
from ._handle import ClientHandle, Handle
from ._threads import logger


class _Grant(Handle):
    """A redlock_lock. Ending it releases the lock without waiting for the nodes."""

    def __init__(self, names: tuple[str, ...], address: int | None = None) -> None:
        self._names = names
        super().__init__(partial(_release_forgotten, names), address)

    def end(self) -> None:
        self.end_with(lib.redlock_release_async, None, self, Callback(0), None)

    def release(self, dispatcher: Dispatcher, *callback: object) -> int:
        status: int | None = self.end_with(lib.redlock_release_async, dispatcher, self, *callback)
        if status is None:
            raise LostError(f"another thread has released {_quoted(self._names)}")
        return status


def _release_forgotten(names: tuple[str, ...], pointer: c_void_p) -> None:
    if lib.redlock_release_async(None, pointer, Callback(0), None) == OK:
        logger.warning("released %s: its Lock was garbage-collected", _quoted(names))


def _quoted(names: tuple[str, ...]) -> str:
    return ", ".join(map(repr, names))


def _nothing(_pointer: int) -> None:
    return None


class Lock:
    """What Client.lock returns. It stands for one holder: make one for each thread or task.

    Once it has been taken, `value` is what the nodes store, `fence` is its fencing token or 0,
    and `slot` is the slot that it has, from 0.
    """

    def __init__(self, client: ClientHandle, names: tuple[str, ...], options: Options) -> None:
        self.names = names
        self.value = ""
        self.fence = 0
        self.slot = 0
        self._client = client
        self._c_names = (c_char_p * len(names))(*(c_string("a name", name) for name in names))
        self._options = options
        self._grant = _Grant(names)
        self._taking_mutex = threading.Lock()

    def __repr__(self) -> str:
        return f"<redlock.Lock {_quoted(self.names)}, {'held' if self.held else 'not held'}>"

    # Taking it

    def acquire(self) -> Lock:
        """Takes the lock, and returns self. Raises BusyError or NoQuorumError if the wait ends."""
        with (
            self._taking(),
            closing(Dispatcher(self._client)) as dispatcher,
            self._request(dispatcher, self._options) as request,
        ):
            self._keep(dispatcher.result(request))
        return self

    async def acquire_async(self) -> Lock:
        """As acquire. If the task is cancelled, no lock is left behind."""
        with self._taking(), LoopDispatcher.shared(self._client) as dispatcher, canceller() as stop:
            options = Options.from_buffer_copy(self._options)
            options.canceller = stop.pointer
            with self._request(dispatcher, options) as request:
                self._keep(await dispatcher.result_async(request))
        return self

    def adopt(self, value: str) -> Lock:
        """Takes over a lock that was detached, perhaps by another process, and returns self."""
        with self._taking():
            grant = _Grant(self.names)
            self._client.call(
                lib.redlock_adopt_all,
                self._c_names,
                len(self._c_names),
                c_string("the value", value),
                self._options,
                grant.pointer,
            )
            self._keep(grant)
        return self

    @contextmanager
    def _taking(self) -> Iterator[None]:
        """Keeps other takers off this object, and holds nothing if the taking is interrupted."""
        with ExitStack() as stack:
            if is_only_taker := self._taking_mutex.acquire(blocking=False):
                stack.callback(self._taking_mutex.release)
            if not is_only_taker or self._grant.is_open:
                raise InvalidError(f"{self!r} is in use: call client.lock() for each holder")
            try:
                yield
            except BaseException:
                self._grant.end()
                raise

    @contextmanager
    def _request(self, dispatcher: Dispatcher, options: Options) -> Iterator[Request[_Grant]]:
        names, read = self._c_names, partial(_Grant, self.names)
        request = dispatcher.submit(
            lib.redlock_acquire_async, names, len(names), options, read=read
        )
        try:
            yield request
        finally:
            for grant in request.results:  # one that came just as the wait was given up
                grant.end()

    def _keep(self, grant: _Grant) -> None:
        self._grant = grant
        with grant.in_use():
            self.value = lib.redlock_value(grant).decode(errors="surrogateescape")
            self.fence = lib.redlock_fence(grant)
            self.slot = lib.redlock_slot(grant)

    # Holding it

    @property
    def validity(self) -> float:
        """For how many more seconds the lock is certain to be ours; 0 if it is not ours."""
        grant = self._grant
        with grant.in_use():
            return float(lib.redlock_validity_ms(grant) / 1000)

    @property
    def held(self) -> bool:
        return self.validity > 0

    def check(self) -> None:
        """Raises LostError unless the lock is held. It does not ask the nodes."""
        if not self.held:
            raise LostError(f"the lock {_quoted(self.names)} is not held")

    def extend(self, ttl: Duration) -> None:
        """Makes the lock last at least `ttl` from now. Raises LostError or NoQuorumError."""
        with self._held_grant() as grant:
            check(lib.redlock_extend(grant, milliseconds("ttl", ttl)))

    async def extend_async(self, ttl: Duration) -> None:
        self.check()
        with LoopDispatcher.shared(self._client) as dispatcher:
            with self._held_grant() as grant:
                ttl_ms = milliseconds("ttl", ttl)
                request = dispatcher.submit(lib.redlock_extend_async, grant, ttl_ms, read=_nothing)
            await dispatcher.result_async(request)

    def wait_lost(self, timeout: Duration | None = None) -> bool:
        """Blocks until the lock is lost or released, or returns False after `timeout`."""
        timeout_s = math.inf if timeout is None else milliseconds("timeout", timeout) / 1000
        with suppress(LostError, CancelledError), closing(Dispatcher(self._client)) as dispatcher:
            return dispatcher.wait(self._on_loss(dispatcher), timeout_s)
        return True

    async def wait_lost_async(self, timeout: Duration | None = None) -> bool:
        timeout_s = None if timeout is None else milliseconds("timeout", timeout) / 1000
        endings = (LostError, CancelledError, asyncio.TimeoutError)
        with suppress(*endings), LoopDispatcher.shared(self._client) as dispatcher:
            await asyncio.wait_for(dispatcher.result_async(self._on_loss(dispatcher)), timeout_s)
        return not self.held

    def _on_loss(self, dispatcher: Dispatcher) -> Request[None]:
        with self._held_grant() as grant:
            return dispatcher.submit(lib.redlock_on_loss, grant, read=_nothing)

    @contextmanager
    def _held_grant(self) -> Iterator[_Grant]:
        grant = self._grant
        with grant.in_use():
            if not grant.is_open:
                self.check()
            yield grant

    # Giving it up

    def release(self) -> None:
        """Gives the lock up, if this object has it.

        Raises LostError if it had been lost, or NoQuorumError if it may have to expire by itself.
        """
        grant = self._grant
        status = grant.end_with(lib.redlock_release, grant)
        if status and not grant.is_inherited:  # in a forked child, the lock stays the parent's
            check(status)

    async def release_async(self) -> None:
        """As release. Once this has started, the release goes out even if the task is cancelled."""
        grant = self._grant
        with ExitStack() as stack:
            try:
                dispatcher = stack.enter_context(LoopDispatcher.shared(self._client))
            except Error:  # such as a closed client, with which a release does not block
                return self.release()
            if grant.is_open and not grant.is_inherited:
                await dispatcher.result_async(dispatcher.submit(grant.release, read=_nothing))
        return None

    def detach(self) -> str:
        """Stops renewing, and leaves the lock to expire or be adopted. Returns its value."""
        grant = self._grant
        grant.end_with(lib.redlock_detach, grant)
        return self.value

    # As a context manager

    def __enter__(self) -> Lock:
        return self.acquire()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with _leaving_block(error):
            self.release()

    async def __aenter__(self) -> Lock:
        return await self.acquire_async()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with _leaving_block(error):
            await self.release_async()


@contextmanager
def _leaving_block(block_error: BaseException | None) -> Iterator[None]:
    """Decides which failures of the release at the end of a `with` block are raised."""
    try:
        yield
    except NoQuorumError as error:  # the lock was held throughout, so the block's work stands
        logger.warning("%s", error)
    except LostError:  # which the library has logged
        if block_error is None:
            raise
