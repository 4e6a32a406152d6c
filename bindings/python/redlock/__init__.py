"""A lock held on a majority of independent Redis nodes.

    client = redlock.Client("db1:6379,db2:6379,db3:6379")
    with client.lock("report", ttl=10, wait=5):
        write_report()

Times are seconds or timedeltas. `async with` works in the same way.
"""

from ._client import Client
from ._core import version as __version__
from ._election import Election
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
from ._view import (
    Ability,
    Counters,
    Ending,
    Health,
    History,
    Hold,
    Key,
    NodeHealth,
    NodeState,
    Risk,
    State,
    View,
)

__all__ = [
    "Ability",
    "BusyError",
    "CancelledError",
    "Client",
    "Counters",
    "Election",
    "Ending",
    "Error",
    "Health",
    "History",
    "Hold",
    "InvalidError",
    "Key",
    "Lock",
    "LostError",
    "NoQuorumError",
    "NodeHealth",
    "NodeState",
    "ResourceError",
    "Risk",
    "State",
    "View",
    "__version__",
]
