"""A lock held on a majority of independent Redis nodes, over the C library libredlock.

    client = redlock.Client("db1:6379,db2:6379,db3:6379")
    with client.lock("report", ttl=10, wait=5):
        write_report()

Times are seconds or timedeltas. `async with` works in the same way.
"""

from ._client import Client
from ._errors import (
    BusyError,
    CancelledError,
    Error,
    InvalidError,
    LostError,
    NoQuorumError,
    ResourceError,
)
from ._lock import Lock
from ._view import State, View

__all__ = [
    "BusyError",
    "CancelledError",
    "Client",
    "Error",
    "InvalidError",
    "Lock",
    "LostError",
    "NoQuorumError",
    "ResourceError",
    "State",
    "View",
]
