"""Who holds a lock."""

from __future__ import annotations

import ctypes
import enum
import math
from dataclasses import dataclass

from . import _c


class State(enum.Enum):
    UNKNOWN = 0  # no quorum of the nodes agrees: see View.problem
    FREE = 1
    HELD = 2
    OTHER_TYPE = 3  # the key is someone's data, which keeps acquirers out
    SHARED = 4


@dataclass(frozen=True)
class View:
    """What a quorum of the nodes said about one name. Times are in seconds."""

    state: State
    value: str  # the holder's Lock.value, or ""
    ttl: float  # the time that the key has left; math.inf if it never expires
    readers: int
    waiters: int  # clients in the queue
    cooldown: float  # what is left of a running cooldown
    problem: str  # why the state is unknown, or ""


def read_view(address: int) -> View:
    view = _c.View.from_address(address)
    key = view.verdict.contents
    return View(
        state=State(key.state),
        value=ctypes.string_at(key.value, key.value_size).decode(errors="surrogateescape"),
        ttl=math.inf if key.ttl_ms < 0 else key.ttl_ms / 1000,
        readers=view.readers,
        waiters=view.waiters,
        cooldown=view.cooldown_ms / 1000,
        problem=key.problem.decode(errors="replace"),
    )
