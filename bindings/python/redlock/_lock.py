"""A lock: taking it, holding it and giving it up, from a thread or from a task."""

from __future__ import annotations

import asyncio
import functools
import inspect
import io
import math
import os
import threading
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Generator, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from . import _arguments
from ._arguments import FOREVER, SHARED, Duration, Options, c_string, milliseconds
from ._core import Holder, Request, forks, holders
from ._errors import (
    BusyError,
    CancelledError,
    Error,
    InvalidError,
    LostError,
    NoQuorumError,
    logger,
)
from ._loop import Hub
from ._process import sweep_holders
from ._view import read_views

if TYPE_CHECKING:
    from ._client import Client

F = TypeVar("F", bound=Callable[..., Any])

_LONG_WAIT_S = 0.25  # after which a waiter looks whether it is waiting for itself

# The locks that tasks wait for, each with its process and thread, and its loop.
_awaited: dict[Request, tuple[Lock, tuple[int, int], weakref.ref[asyncio.AbstractEventLoop]]] = {}


class Lock(Holder):
    """What Client.lock returns. It stands for one holder: make one for each thread or task.

    Once it has been taken, `value` is what the nodes store, `fence` is its fencing token or 0,
    and `slot` is the slot that it has, from 0.
    """

    _taker: tuple[int, object] = (0, None)  # the thread or greenlet, and weakly the task
    _loss_requests: dict[tuple[Hub, int], Request] = {}

    def __init__(self, client: Client, names: tuple[str, ...], options: Options) -> None:
        self.names = names
        self._c_names = tuple([c_string("a name", name) for name in names])
        self._client = client
        self._options = options

    def __repr__(self) -> str:
        return f"<redlock.Lock {self._quoted()}, {'held' if self.held else 'not held'}>"

    def _quoted(self) -> str:
        return ", ".join(map(repr, self.names))

    # Taking it. An interrupt can fall after any call, so the whole of each way back to the caller
    # is inside a `try` that cancels the request.

    @overload
    def acquire(self) -> Lock: ...
    @overload
    def acquire(self, blocking: bool, timeout: Duration | None = None) -> bool: ...
    @overload
    def acquire(self, *, timeout: Duration | None) -> bool: ...
    def acquire(self, blocking: Any = ..., timeout: Any = ...) -> Any:
        """Takes the lock, and returns self. Raises BusyError or NoQuorumError if the wait ends.

        With `blocking` or `timeout` it returns True, or False if the lock is busy.
        """
        is_plain = blocking is ... and timeout is ...
        options = self._begin(is_plain, blocking, timeout)
        request = Request(self._client._connection())
        try:
            request.acquire(self, self._c_names, options)
            if not request.wait(_LONG_WAIT_S):
                self._warn_of_deadlock(options, None)
                request.wait(math.inf)
            request.result()
            self._taker = (threading.get_ident(), None)
            return self if is_plain else True
        except BusyError as error:
            if not is_plain:
                return False
            self._name_holder(error)
            raise
        except BaseException:
            request.cancel()
            raise

    @overload
    async def acquire_async(self) -> Lock: ...
    @overload
    async def acquire_async(self, blocking: bool, timeout: Duration | None = None) -> bool: ...
    @overload
    async def acquire_async(self, *, timeout: Duration | None) -> bool: ...
    async def acquire_async(self, blocking: Any = ..., timeout: Any = ...) -> Any:
        """As acquire. If the task is cancelled, no lock and no cooldown is left behind."""
        is_plain = blocking is ... and timeout is ...
        options = self._begin(is_plain, blocking, timeout)
        connection = self._client._connection()
        hub = Hub.of(connection)
        task = weakref.ref(asyncio.current_task() or self)
        # Collecting a grant makes its cooldown final, so only the task itself may do that.
        request = Request(connection) if options.cooldown_ms else hub.request()
        try:
            request.acquire(self, self._c_names, options)
            _awaited[request] = (self, (forks(), threading.get_ident()), weakref.ref(hub._loop))
            if not await hub.wait(request, _LONG_WAIT_S):
                self._warn_of_deadlock(options, task)
                await hub.wait(request)
            request.result()
            self._taker = (threading.get_ident(), task)
            return self if is_plain else True
        except BusyError as error:
            if not is_plain:
                return False
            await self._name_holder_async(error, hub)
            raise
        except BaseException:
            request.cancel()
            raise
        finally:
            _awaited.pop(request, None)

    if TYPE_CHECKING:

        def __enter__(self) -> Lock: ...
        async def __aenter__(self) -> Lock: ...

    else:
        __enter__ = acquire
        __aenter__ = acquire_async

    def adopt(self, value: str) -> Lock:
        """Takes over a lock that was detached, perhaps by another process, and returns self."""
        call = ("adopt", self._begin(True), c_string("the value", value), *self._c_names)
        request = Request(self._client._connection())
        try:
            request.start(call, self)
            request.wait(math.inf)
            request.result()
            return self
        except BaseException:
            request.cancel()
            raise

    def _begin(self, is_plain: bool, blocking: Any = ..., timeout: Any = ...) -> Options:
        sweep_holders()
        grant = self._grant  # which another thread may release at any point
        if grant and (is_plain or (not self.held and self._grant == grant)):
            raise InvalidError(f"{self!r} is in use: call client.lock() for each holder")
        if is_plain:
            return self._options
        has_timeout = timeout not in (..., None, -1)
        if blocking is not ... and not _arguments.flag("blocking", blocking):
            if has_timeout:
                raise InvalidError("an acquire that does not block takes no timeout")
            return self._options._replace(wait_ms=0)
        if has_timeout:
            return self._options._replace(wait_ms=milliseconds("timeout", timeout))
        return self._options

    def _warn_of_deadlock(self, options: Options, task: object) -> None:
        """It is no error, since another thread may release the lock, as with threading.Lock."""
        if options.wait_ms != FOREVER:
            return
        thread = threading.get_ident()
        ahead = [
            lock
            for lock in holders.copy()
            if lock._taker[0] == thread and task in (None, lock._taker[1]) and lock.held
        ]
        if task is None:  # these tasks get the lock first, and cannot run while this call blocks
            ahead += [
                lock
                for lock, place, weak_loop in _awaited.copy().values()
                if place == (forks(), thread) and (loop := weak_loop()) and not loop.is_closed()
            ]
        own = [
            lock
            for lock in ahead
            if lock._client._settings == self._client._settings
            and not lock._options.flags & options.flags & SHARED
            and not set(lock.names).isdisjoint(self.names)
        ]
        if len(own) >= max(options.slots, 1):
            logger.error(
                "deadlock: this %s waits for ever for %s, which it holds itself%s; "
                "to nest them, give both acquires reentry=%s",
                "thread" if task is None else "task",
                self._quoted(),
                "" if all(lock.held for lock in own) else " once a task of its loop is granted it",
                "threading.get_ident()" if task is None else "id(asyncio.current_task())",
            )

    # A watch tells who the holder is as soon as a quorum has said, where inspect waits for all.

    def _name_holder(self, error: BusyError) -> None:
        with suppress(Error):
            for name in self._c_names:
                with Request(self._client._connection()) as request:
                    request.watch(name)
                    if request.wait(math.inf) and _add_holder(error, request):
                        return

    async def _name_holder_async(self, error: BusyError, hub: Hub) -> None:
        with suppress(Error):
            for name in self._c_names:
                with hub.request() as request:
                    request.watch(name)
                    if await hub.wait(request) and _add_holder(error, request):
                        return

    def __call__(self, function: F) -> F:
        """As a decorator, holds a new lock like this one during each call of the function."""
        if not callable(function):
            raise TypeError(f"a Lock decorates a function, not {type(function).__name__}")
        if _is_generator_function(function):
            raise _would_run_unlocked(function)
        if self._options.reentry:
            raise InvalidError(
                "with reentry, calls from all threads and tasks would share the lock: "
                "use a `with` block, and a number for each of them"
            )

        wraps_generator = _wraps_generator(function)

        def finished(result: object) -> object:
            if _has_yet_to_run(result) or (wraps_generator and _may_hide_generator(result)):
                if isinstance(result, Coroutine):
                    result.close()
                raise _would_run_unlocked(function)
            return result

        async def locked_async(*arguments: object, **keywords: object) -> object:
            async with Lock(self._client, self.names, self._options):
                return finished(await function(*arguments, **keywords))

        def locked(*arguments: object, **keywords: object) -> object:
            with Lock(self._client, self.names, self._options):
                return finished(function(*arguments, **keywords))

        wrapper = locked_async if inspect.iscoroutinefunction(function) else locked
        return cast(F, functools.update_wrapper(wrapper, function))

    # Holding it

    @property
    def held(self) -> bool:
        return self.validity > 0

    def check(self) -> None:
        """Raises LostError, with the cause, unless the lock is held. It does not ask the nodes."""
        if self.held:
            return
        if self._grant:
            with suppress(CancelledError), Request(self._client._connection()) as request:
                request.on_loss(self)
                request.wait(0)
                request.result()
        raise LostError(f"the lock {self._quoted()} is not held")

    def extend(self, ttl: Duration) -> None:
        """Makes the lock last at least `ttl` from now. Raises LostError or NoQuorumError."""
        ttl_ms = milliseconds("ttl", ttl)
        self.check()
        with Request(self._client._connection()) as request:
            request.extend(self, ttl_ms)
            request.wait(math.inf)
            self._check_extension(request)

    async def extend_async(self, ttl: Duration) -> None:
        ttl_ms = milliseconds("ttl", ttl)
        self.check()
        hub = Hub.of(self._client._connection())
        request = hub.request()
        request.extend(self, ttl_ms)
        await hub.wait(request)
        self._check_extension(request)

    def _check_extension(self, request: Request) -> None:
        try:
            request.result()
        except CancelledError:
            raise LostError(f"the lock {self._quoted()} has been released") from None

    def wait_lost(self, timeout: Duration | None = None) -> bool:
        """Blocks until the lock is lost or released, or returns False after `timeout`."""
        seconds = _arguments.seconds_or_forever("timeout", timeout)
        with suppress(LostError, CancelledError), Request(self._client._connection()) as request:
            request.on_loss(self)
            return request.wait(seconds) or not self.held
        return True

    async def wait_lost_async(self, timeout: Duration | None = None) -> bool:
        seconds = _arguments.seconds_or_forever("timeout", timeout)
        with suppress(LostError, CancelledError):
            hub = Hub.of(self._client._connection())
            return await hub.wait(self._loss_request(hub), seconds) or not self.held
        return True

    def _loss_request(self, hub: Hub) -> Request:
        """It stays with the library until the lock ends, so all waits of one loop share it."""
        key = (hub, self._grant)
        pending = {
            key: each
            for key, each in self._loss_requests.items()
            if key[0]._connection is hub._connection and not each.wait(0)  # not a parent's
        }
        if key not in pending:
            pending[key] = hub.request()
            pending[key].on_loss(self)
            self._loss_requests = pending
        return pending[key]

    # Giving it up. Holder has release, detach and the ends of the blocks.

    async def release_async(self) -> None:
        """As release. Once this has started, the release goes out even if the task is cancelled."""
        await _conclude(*self._submit_release())

    def _submit_release(self) -> tuple[Hub | None, Request]:
        connection = self._client._connection()
        try:
            hub = Hub.of(connection)
            request = hub.request()
        except Error:  # such as a closed client, with which a release does not block
            hub, request = None, Request(connection)
        request.release(self)
        return hub, request

    def _leave_async(self, kind: object, *_: object) -> Coroutine[Any, Any, None]:
        if kind is GeneratorExit:  # a task that has outlived its loop may not wait
            return _nothing()
        return _conclude_block(*self._submit_release(), raised=kind is not None)


async def _nothing() -> None:
    pass


async def _conclude(hub: Hub | None, request: Request) -> None:
    if hub is not None:
        await hub.wait(request)
        request.result()
    else:
        with request:
            request.wait(math.inf)
            request.result()


async def _conclude_block(hub: Hub | None, request: Request, raised: bool) -> None:
    """The work of a block stands if the lock was held throughout. Its own exception goes first."""
    try:
        await _conclude(hub, request)
    except NoQuorumError as error:
        logger.warning("%s", error)
    except LostError:  # which the library has logged
        if not raised:
            raise


def _add_holder(error: BusyError, watch: Request) -> bool:
    view = read_views(watch.result())[-1]
    error.holder = view.owner or view.value or view.cooldown_owner
    if error.holder and error.holder not in str(error):
        error.args = (f"{error}; {'held' if view.value else 'last held'} by {error.holder!r}",)
    return bool(error.holder)


def _is_generator_function(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _wraps_generator(function: Callable[..., object]) -> bool:
    inner = inspect.unwrap(function, stop=_is_generator_function)
    if isinstance(inner, functools.partial):
        return _wraps_generator(inner.func)
    return _is_generator_function(inner)


def _may_hide_generator(result: object) -> bool:
    if isinstance(result, (Iterator, AsyncIterator)):
        return not isinstance(result, io.IOBase)
    is_file = hasattr(result, "read") or isinstance(result, os.PathLike)
    return isinstance(result, (AbstractContextManager, AbstractAsyncContextManager)) and not is_file


def _has_yet_to_run(result: object) -> bool:
    if isinstance(result, asyncio.Future):
        return not result.done()
    parts = vars(result).values() if type(result).__module__ == "contextlib" else [result]
    return any(isinstance(part, (Coroutine, Generator, AsyncGenerator)) for part in parts)


def _would_run_unlocked(function: object) -> TypeError:
    return TypeError(
        f"the body of {function!r} runs after the call has returned, and so without the lock: "
        "use a `with` block inside it"
    )
