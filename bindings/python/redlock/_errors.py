"""How the C library's statuses and log lines reach the program."""

from __future__ import annotations

import logging

logger = logging.getLogger("redlock")


class Error(Exception):
    """The base of every exception that this package raises."""


class BusyError(Error):
    """Someone holds the lock or started its cooldown. `holder` is their `owner` setting, or ""."""

    holder = ""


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


_BY_STATUS = (BusyError, NoQuorumError, LostError, CancelledError, InvalidError, ResourceError)
_BY_LEVEL = (logging.ERROR, logging.WARNING, logging.INFO)


def from_status(status: int, message: bytes) -> Error:
    return _BY_STATUS[status - 1](message.decode(errors="replace"))


def log(level: int, message: bytes) -> None:
    logger.log(_BY_LEVEL[level], "%s", message.decode(errors="replace"))
