"""An exception for each status of the C library."""

from __future__ import annotations

from ._c import OK, lib


class Error(Exception):
    """The base of every exception that this package raises."""


class BusyError(Error):
    """Someone else holds the lock."""


class NoQuorumError(Error):
    """Too few nodes answered in time."""


class LostError(Error):
    """The lock is no longer ours."""


class CancelledError(Error):
    """The client was closed. A cancelled task gets asyncio.CancelledError, as usual."""


class InvalidError(Error, ValueError):
    """An argument or a setting is wrong."""


class ResourceError(Error):
    """The process is out of memory, threads or descriptors."""


BY_STATUS: dict[int, type[Error]] = {
    1: BusyError,
    2: NoQuorumError,
    3: LostError,
    4: CancelledError,
    5: InvalidError,
    6: ResourceError,
}


def last_error(status: int) -> Error:
    """Returns the exception for the failure that this thread has just had."""
    return BY_STATUS.get(status, Error)(lib.redlock_last_error().decode(errors="replace"))


def check(status: int) -> None:
    if status != OK:
        raise last_error(status)
