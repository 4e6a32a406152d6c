"""What the package needs of the interpreter, and what becomes of locks that are not released."""

from __future__ import annotations

import atexit
import multiprocessing.util
import sys
import threading

from . import _core
from ._core import holders

if not getattr(sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("redlock needs the interpreter's lock: run without PYTHON_GIL=0 or -X gil=0")

_sweep_at = 16


def sweep_holders() -> None:
    """Leaves the Locks that have expired or were lost to the garbage collector."""
    global _sweep_at
    if len(holders) >= _sweep_at:
        for lock in holders.copy():
            lock._let_go_if_lost()
        _sweep_at = max(2 * len(holders), 16)


# A child of multiprocessing ends by os._exit, which skips the extension's exit function.


def _close_after_threads() -> None:
    """The child's finalizers can run before it has joined its threads, which may hold locks."""
    ending = (threading.main_thread(), threading.current_thread())
    while working := [t for t in threading.enumerate() if not t.daemon and t not in ending]:
        if threading.current_thread() is threading.main_thread():
            return threading.Thread(target=_close_after_threads).start()
        working[0].join()
    return _core.close_all()


def _close_when_child_ends(_module: object) -> None:
    multiprocessing.util.Finalize(None, _close_after_threads, exitpriority=-1000)


multiprocessing.util.register_after_fork(_core, _close_when_child_ends)
if multiprocessing.parent_process() is not None:
    _close_when_child_ends(_core)
atexit.register(_core.deliver_log)
