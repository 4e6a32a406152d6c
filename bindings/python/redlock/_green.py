"""Waiting in a program that has replaced time.sleep, as gevent and eventlet do."""

from __future__ import annotations

import select
import time
from contextlib import suppress
from importlib import import_module


class _TickError(Exception):
    """Unlike their own exceptions, it cannot be taken for a timeout that the program has set."""


def wait_readable(fd: int, seconds: float) -> None:
    patcher = str(getattr(time.sleep, "__module__", "")).partition(".")[0]
    with suppress(_TickError):
        # Their own waits, since the select() that they patch in takes no descriptor above 1023.
        if patcher == "gevent":
            import_module("gevent.socket").wait_read(fd, seconds, _TickError())
        elif patcher == "eventlet":
            import_module("eventlet.hubs").trampoline(fd, True, False, seconds, _TickError)
        else:
            poller = select.poll()
            poller.register(fd, select.POLLIN)
            poller.poll(seconds * 1000)
