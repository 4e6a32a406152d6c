"""A client: its settings, its log, and what it can ask about other people's locks."""

from __future__ import annotations

import atexit
import ctypes
import logging
import os
import weakref
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Union

from . import _c
from ._arguments import Duration, c_string, milliseconds, unsigned
from ._c import lib
from ._dispatch import Dispatcher, LoopDispatcher, Request, canceller
from ._errors import check
from ._handle import ClientHandle, Handle
from ._lock import Lock
from ._threads import callbacks, housekeeping, logger
from ._view import View, read_view

Nodes = Union[str, Iterable[str]]
Path = Union[str, "os.PathLike[str]"]
Setting = Union[Path, float]

_LOG_LEVELS = {0: logging.ERROR, 1: logging.WARNING, 2: logging.INFO}

_clients: weakref.WeakSet[ClientHandle] = weakref.WeakSet()


class Client:
    """Connections to the nodes. One is enough for a process, and any thread or task may use it.

    `nodes` is a list such as "db1:6379,db2:6379,db3:6379". `config` is the path of a settings
    file, and the other keywords are settings of redlock.conf(5), such as timeout="250ms". Without
    `nodes` or `config`, the list comes from the environment variable REDLOCK_NODES.
    """

    def __init__(
        self, nodes: Nodes | None = None, *, config: Path | None = None, **settings: Setting
    ) -> None:
        if nodes is None and config is None:
            nodes = os.environ.get("REDLOCK_NODES")
        housekeeping.start()
        callbacks.start()
        self._handle = ClientHandle(lib.redlock_close)
        _clients.add(self._handle)
        with _config(config, settings) as c_config:
            check(lib.redlock_open(_node_list(nodes), c_config, self._handle.pointer))

    def close(self) -> None:
        """Ends waits with CancelledError, and releases the locks that are still held."""
        self._handle.end()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def lock(
        self,
        name: str,
        *more_names: str,
        ttl: Duration = 10,
        wait: Duration | None = None,
        renew: bool = True,
        fence: bool = False,
        shared: bool = False,
        slots: int = 0,
        reentry: int = 0,
        max_hold: Duration = 0,
        cooldown: Duration = 0,
    ) -> Lock:
        """Describes a lock, which `with`, `async with` or Lock.acquire then takes.

        ttl       how long the lock outlives a holder that dies
        wait      how long to wait for it; 0 is one attempt, and None is for ever
        renew     extend it in the background
        fence     give it a rising token, Lock.fence
        shared    hold it together with other shared holders
        slots     admit this many holders at once
        reentry   join a lock that this client holds under the same non-zero number
        max_hold  lose it this long after it was granted
        cooldown  keep later acquires with a cooldown out for this long
        """
        options = _c.Options(
            size=ctypes.sizeof(_c.Options),
            ttl_ms=milliseconds("ttl", ttl),
            wait_ms=_c.FOREVER if wait is None else milliseconds("wait", wait),
            flags=_c.RENEW * bool(renew) | _c.FENCE * bool(fence) | _c.SHARED * bool(shared),
            slots=unsigned("slots", slots),
            reentry=unsigned("reentry", reentry),
            max_hold_ms=milliseconds("max_hold", max_hold),
            cooldown_ms=milliseconds("cooldown", cooldown),
        )
        return Lock(self._handle, (name, *more_names), options)

    def inspect(self, name: str) -> View:
        """Asks the nodes who holds `name`. It blocks until each has answered or timed out."""
        view = Handle(lib.redlock_view_free)
        try:
            self._handle.call(lib.redlock_inspect, c_string("the name", name), view.pointer)
            return read_view(view.pointer.value or 0)
        finally:
            view.end()

    def watch(self, name: str) -> Generator[View, None, None]:
        """Yields who holds `name`, and again on every change, until the client is closed."""
        with closing(Dispatcher(self._handle)) as dispatcher:
            request = _watch(dispatcher, name, None)
            while True:
                yield dispatcher.result(request)

    async def watch_async(self, name: str) -> AsyncGenerator[View, None]:
        with LoopDispatcher.shared(self._handle) as dispatcher, canceller() as on_leaving:
            request = _watch(dispatcher, name, on_leaving)
            while True:
                yield await dispatcher.result_async(request)

    def break_lock(self, name: str, value: str | None = None) -> None:
        """Deletes a lock from under its holder, or with `value` only from under that holder."""
        c_value = None if value is None else c_string("the value", value)
        self._handle.call(lib.redlock_break, c_string("the name", name), c_value)

    def reconfigure(
        self, nodes: Nodes | None = None, *, config: Path | None = None, **settings: Setting
    ) -> None:
        """Adds or removes one node, or changes credentials, while locks stay held.

        With `config` or any setting, these replace all of the client's settings.
        """
        with _config(config, settings) as c_config:
            is_given = config is not None or bool(settings)
            self._handle.call(
                lib.redlock_reconfigure, _node_list(nodes), c_config if is_given else None
            )


def _node_list(nodes: Nodes | None) -> bytes | None:
    if nodes is None:
        return None
    return c_string("nodes", nodes if isinstance(nodes, str) else ",".join(nodes))


@contextmanager
def _config(path: Path | None, settings: dict[str, Setting]) -> Iterator[Handle]:
    config = Handle(lib.redlock_config_free)
    try:
        check(lib.redlock_config_new(config.pointer))
        if path is not None:
            check(lib.redlock_config_load(config, c_string("config", os.fspath(path))))
        for key, value in settings.items():
            if value is None:
                raise TypeError(f"the setting {key} is None: give a value, or leave it out")
            text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
            check(lib.redlock_config_set(config, c_string("a key", key), c_string(key, text)))
        lib.redlock_config_set_log(config, _LOG, None)
        yield config
    finally:
        config.end()


def _watch(dispatcher: Dispatcher, name: str, ended_by: Handle | None) -> Request[View]:
    c_name = c_string("the name", name)
    return dispatcher.submit(lib.redlock_watch, c_name, ended_by, read=read_view, repeats=True)


def _log(_context: None, level: int, message: bytes) -> None:
    python_level = _LOG_LEVELS.get(level, logging.DEBUG)
    housekeeping.submit(partial(logger.log, python_level, "%s", message.decode(errors="replace")))


_LOG = _c.LogFunction(_log)


@atexit.register
def _close_clients() -> None:
    """Releases what is held, and stops the library's threads before the interpreter goes away."""
    for client in list(_clients):
        client.end()
    housekeeping.finish()
