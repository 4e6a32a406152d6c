"""A pointer from the C library, which is ended exactly once and never used after that."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from ctypes import c_void_p
from typing import Any

from ._errors import CancelledError, check
from ._threads import housekeeping


class _Reaper(weakref.ref["Handle"]):
    """Becomes a housekeeping job when its handle is garbage-collected without having ended.

    Unlike __del__, it runs no Python code on the collecting thread, which would swallow a Ctrl-C.
    """

    once: Iterator[c_void_p]
    free: Callable[[c_void_p], object]

    def __call__(self) -> None:
        _reapers.pop(self.once, None)
        for pointer in filter(None, self.once):
            self.free(pointer)


_reapers: dict[Iterator[c_void_p], _Reaper] = {}


class Handle:
    """Pass a handle to C, which sees NULL once it has ended, inside `with handle.in_use():`.

    A function that makes the object writes its pointer to `handle.pointer`.
    """

    def __init__(self, free: Callable[[Any], object], address: int | None = None) -> None:
        self.pointer = c_void_p(address)
        self._as_parameter_: c_void_p | None = self.pointer  # what ctypes passes
        self._once = iter([self.pointer])
        self._free = free
        self._pid = os.getpid()
        self._users: dict[int, threading.RLock] = {}
        reaper = _Reaper(self, housekeeping.submit)
        reaper.once, reaper.free = self._once, free
        _reapers[self._once] = reaper

    @property
    def is_open(self) -> bool:
        return bool(self._as_parameter_)

    @property
    def is_inherited(self) -> bool:
        """Whether this process is a forked child of the one that made the handle."""
        return self._pid != os.getpid()

    def in_use(self) -> threading.RLock:
        """Returns this thread's own mutex, so that users keep out only an end, not one another."""
        return self._users.setdefault(threading.get_ident(), threading.RLock())

    def end(self) -> None:
        self.end_with(self._free, self)

    def end_with(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Calls a function that ends the handle, which is one of the arguments.

        Returns its result, or None if the handle had ended before.
        """
        self._as_parameter_ = None
        if not self.is_inherited:
            for user in list(self._users.values()):
                with user:
                    pass
        # map() takes the pointer and makes the call in one step, which no Ctrl-C can divide.
        columns = [self._once if argument is self else [argument] for argument in arguments]
        result = next(map(function, *columns), None)
        self.pointer = c_void_p()
        _reapers.pop(self._once, None)
        return result


class ClientHandle(Handle):
    def call(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls a function that takes the client first and returns a status."""
        with self.in_use():
            if not self.is_open:
                raise CancelledError("the client is closed")
            check(function(self, *arguments))
