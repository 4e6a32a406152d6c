"""The package's two threads, which serve every client in the process."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

logger = logging.getLogger("redlock")


class Worker:
    """A daemon thread that runs jobs in order. A forked child starts its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self.submit = self._jobs.put  # which never blocks, and runs no Python code
        self._start_mutex = threading.RLock()
        self._started = False

    def start(self) -> None:
        with self._start_mutex:
            if not self._started:
                threading.Thread(target=self._serve, name=self._name, daemon=True).start()
                self._started = True

    def finish(self) -> None:
        """Waits for the jobs that have been submitted."""
        if self._started:
            finished: SimpleQueue[None] = SimpleQueue()
            self.submit(partial(finished.put, None))
            finished.get()

    def _serve(self) -> None:
        while True:
            try:
                self._jobs.get()()
            except Exception:
                logger.exception("a background job failed")


# Passes on log lines, and ends what the garbage collector finds. Neither may happen on the C
# library's own threads, which must not be held up and must not call back into it.
housekeeping = Worker("redlock-housekeeping")

callbacks = Worker("redlock-callbacks")


def run_callbacks(c_call: Callable[[], object]) -> None:
    """Makes a brief C call that calls back into Python, but never on the main thread.

    Signal handlers run there, and ctypes discards what one raises inside a callback. Ctrl-C would
    be ignored, and the lock that the callback was bringing would be held by no one.
    """
    if threading.current_thread() is threading.main_thread():
        callbacks.submit(c_call)
        callbacks.finish()
    else:
        c_call()
