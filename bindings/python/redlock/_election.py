"""A leader election that is asked, and never waited for."""

from __future__ import annotations

import threading

from ._core import Request, forks
from ._errors import CancelledError, NoQuorumError, logger
from ._lock import Lock


class _Candidate:
    def __init__(self, parents_fence: int) -> None:
        self.parents_fence = parents_fence
        self.mutex = threading.RLock()
        self.request: Request | None = None


class Election:
    """What Client.election returns. A process stands from the first time that it asks."""

    def __init__(self, lock: Lock) -> None:
        self._lock = lock
        self._candidates: dict[int, _Candidate] = {}  # by process, since a forked child stands anew

    @property
    def is_leader(self) -> bool:
        """Whether this process leads at this moment. It does not ask the nodes."""
        if not self._lock.held:
            candidate = self._candidate()
            with candidate.mutex:
                try:
                    self._stand(candidate)
                except CancelledError:
                    pass
                except NoQuorumError as error:  # which no waiting can mend, such as a bad password
                    logger.error("%s", error)
        return self._lock.held

    @property
    def fence(self) -> int:
        """The fencing token of this process's latest term, or 0 if it has had none."""
        fence = self._lock.fence
        return fence if fence != self._candidate().parents_fence else 0

    def resign(self) -> None:
        """Stops leading or standing, until `is_leader` is next asked. It does not block."""
        candidate = self._candidate()
        with candidate.mutex:
            if candidate.request is not None:
                candidate.request.cancel()
                candidate.request = None

    def _candidate(self) -> _Candidate:
        return self._candidates.setdefault(forks(), _Candidate(self._lock.fence))

    def _stand(self, candidate: _Candidate) -> None:
        lock, request = self._lock, candidate.request
        if request is not None and (not request.wait(0) or lock.held):
            return
        self.resign()
        candidate.request = Request(lock._client._connection())
        candidate.request.acquire(lock, lock._c_names, lock._options)
        if request is not None:
            request.result()
