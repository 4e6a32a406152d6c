"""The part of redlock.h that this package uses, and the library behind it."""

from __future__ import annotations

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import Any

OK = 0
FOREVER = -1
RENEW = 1
FENCE = 2
SHARED = 4


class Options(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("ttl_ms", c_int64),
        ("wait_ms", c_int64),
        ("flags", c_uint),
        ("max_hold_ms", c_int64),
        ("canceller", c_void_p),
        ("slots", c_uint64),
        ("reentry", c_uint64),
        ("cooldown_ms", c_int64),
    )


class Key(Structure):
    _fields_ = (
        ("address", c_char_p),
        ("problem", c_char_p),
        ("state", c_int),
        ("value", c_void_p),
        ("value_size", c_size_t),
        ("ttl_ms", c_int64),
    )


class View(Structure):
    _fields_ = (
        ("verdict", POINTER(Key)),
        ("quorum", c_size_t),
        ("node_count", c_size_t),
        ("nodes", c_void_p),
        ("readers", c_size_t),
        ("waiters", c_size_t),
        ("cooldown_ms", c_int64),
    )


LogFunction = CFUNCTYPE(None, c_void_p, c_int, c_char_p)
# Both redlock_done_fn and redlock_watch_fn, whose last argument is a lock or a view.
Callback = CFUNCTYPE(None, py_object, c_int, c_void_p)

_status = c_int
_handle = c_void_p
_out = POINTER(c_void_p)
_names = (POINTER(c_char_p), c_size_t)
_options = POINTER(Options)
_callback = (Callback, c_void_p)

# For each function, its result and then its parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "redlock_last_error": (c_char_p,),
    "redlock_config_new": (_status, _out),
    "redlock_config_set": (_status, _handle, c_char_p, c_char_p),
    "redlock_config_load": (_status, _handle, c_char_p),
    "redlock_config_set_log": (None, _handle, LogFunction, c_void_p),
    "redlock_config_free": (None, _handle),
    "redlock_open": (_status, c_char_p, _handle, _out),
    "redlock_reconfigure": (_status, _handle, c_char_p, _handle),
    "redlock_close": (None, _handle),
    "redlock_canceller_new": (_status, _out),
    "redlock_cancel": (None, _handle),
    "redlock_canceller_free": (None, _handle),
    "redlock_adopt_all": (_status, _handle, *_names, c_char_p, _options, _out),
    "redlock_extend": (_status, _handle, c_int64),
    "redlock_release": (_status, _handle),
    "redlock_detach": (None, _handle),
    "redlock_validity_ms": (c_int64, _handle),
    "redlock_value": (c_char_p, _handle),
    "redlock_fence": (c_uint64, _handle),
    "redlock_slot": (c_uint, _handle),
    "redlock_dispatcher_new": (_status, _handle, _out),
    "redlock_dispatcher_fd": (c_int, _handle),
    "redlock_dispatch": (c_size_t, _handle, c_int64),
    "redlock_dispatcher_free": (None, _handle),
    "redlock_acquire_async": (_status, _handle, *_names, _options, *_callback),
    "redlock_extend_async": (_status, _handle, _handle, c_int64, *_callback),
    "redlock_release_async": (_status, _handle, _handle, *_callback),
    "redlock_on_loss": (_status, _handle, _handle, *_callback),
    "redlock_watch": (_status, _handle, c_char_p, _handle, *_callback),
    "redlock_inspect": (_status, _handle, c_char_p, _out),
    "redlock_view_free": (None, _handle),
    "redlock_break": (_status, _handle, c_char_p, c_char_p),
}


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libredlock.so.0")
        for name, (result, *parameters) in PROTOTYPES.items():
            function = getattr(library, name)
            function.restype = result
            function.argtypes = parameters
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"redlock needs the C library libredlock, version 1.1 or later ({error}). Install it "
            "and run ldconfig, or add its directory to LD_LIBRARY_PATH."
        ) from None
    return library


lib = _load()
