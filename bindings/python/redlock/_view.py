"""What the nodes say about locks and about themselves. Times are in seconds."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
from dataclasses import dataclass
from typing import Any

_UNKNOWN = -(2**63)


class State(enum.Enum):
    UNKNOWN = 0  # no quorum of the nodes agrees, or this node did not say: see `problem`
    FREE = 1
    HELD = 2
    OTHER_TYPE = 3  # the key is someone's data, which keeps acquirers out
    SHARED = 4


@dataclass(frozen=True)
class Key:
    """What one node has under a name."""

    address: str
    state: State
    value: str
    ttl: float
    problem: str
    age: float | None  # these two are the node's, as in NodeHealth
    last_loss: str
    owner: str  # these three are as in View
    held_for: float | None
    fence: int


@dataclass(frozen=True)
class View:
    """What a quorum of the nodes said about one name."""

    state: State
    value: str  # the holder's Lock.value, or ""
    ttl: float  # the time that the key has left; math.inf if it never expires
    readers: int
    waiters: int  # clients in the queue
    cooldown: float  # what is left of a running cooldown
    problem: str  # why the state is unknown, or ""
    name: str = ""
    slot: int = 0
    owner: str = ""  # the holder's `owner` setting; "" if it uses another library
    held_for: float | None = None  # these two are known if the holder has `history` on
    fence: int = 0
    slots_held: int = 0  # if any but slot 0 is; `state` is about this view's slot alone
    cooldown_owner: str = ""
    nodes: tuple[Key, ...] = dataclasses.field(default=(), repr=False)


class Ending(enum.Enum):
    UNKNOWN = 0  # its key is gone, and there is no word from its holder
    NOT_YET = 1
    RELEASED = 2
    LOST = 3
    BROKEN = 4


@dataclass(frozen=True)
class Hold:
    """One hold of one name, as the history has it."""

    name: str
    value: str
    owner: str
    slot: int
    shared: bool
    fence: int
    start: float | None  # these two are Unix times, by the nodes' clocks
    end: float | None
    ending: Ending
    exit_status: int | None  # of a job of `redlock run`
    cause: str  # of a loss; or the owner who broke it; or ""


@dataclass(frozen=True)
class History:
    holds: tuple[Hold, ...]  # oldest first
    quorum: int
    nodes_read: int
    missing: str  # a line for each node that was not read or keeps no history


class NodeState(enum.Enum):
    READY = 0
    UNREACHABLE = 1
    UNAVAILABLE = 2  # it refuses for now: loading, out of memory, full
    DENIED = 3  # it rejects our credentials, or the user lacks a permission
    UNFIT = 4  # a replica, a cluster member, a sentinel, a duplicate, bad TLS, not Redis


class Ability(enum.IntFlag):
    ACQUIRE = 1
    EXTEND = 2
    RELEASE = 4
    FENCE = 8
    WAKE = 16


class Risk(enum.IntFlag):
    REPLICAS = 1
    PROMOTED = 2
    NOT_DURABLE = 4
    EVICTION = 8
    NO_RUN_ID = 16
    UPTIME = 32


@dataclass(frozen=True)
class NodeHealth:
    """The fields of redlock_node_health in redlock.h. What is not known is "" or None."""

    address: str
    state: NodeState
    problem: str
    server: str
    version: str
    role: str
    persistence: str
    eviction: str
    abilities: Ability
    risks: Risk
    round_trip: float | None
    uptime: float | None
    clock_offset: float | None
    barred: float | None  # how much longer it is too young to vote
    age: float | None  # for how long it has certainly lost no data
    last_loss: str  # what that counts from, such as "start" or "flush"


@dataclass(frozen=True)
class Health:
    quorum: int
    nodes: tuple[NodeHealth, ...]


@dataclass(frozen=True)
class Counters:
    """Counts since the client was opened in this process, in the order of redlock_counter."""

    attempts: int
    acquired: int
    busy: int
    no_quorum: int
    extended: int
    refilled: int
    lost: int
    connects: int
    held_now: int
    connected_now: int
    waiting_now: int
    waited: float  # all acquires together, won, failed or under way
    held: float  # all holds together, up to this moment


def _in_seconds(row: dict[str, Any]) -> dict[str, Any]:
    for field in list(row):
        name, _, unit = field.rpartition("_")
        if per_second := {"s": 1, "ms": 10**3, "us": 10**6}.get(unit):
            number = row.pop(field)
            row[name] = None if number == _UNKNOWN else number / per_second
    return row


def _rows(result: bytes) -> list[dict[str, Any]]:
    lines = (line.decode(errors="surrogateescape") for line in result.splitlines())
    return [json.loads(line, object_hook=_in_seconds) for line in lines]


def _key(row: dict[str, Any]) -> dict[str, Any]:
    row["held_for"] = row.pop("held")
    return row | {"state": State(row["state"]), "ttl": math.inf if row["ttl"] < 0 else row["ttl"]}


def read_views(result: bytes, name: str = "") -> list[View]:
    views = []
    for row in map(_key, _rows(result)):
        del row["address"], row["age"], row["last_loss"]
        row["name"] = row["name"] or name
        row["nodes"] = tuple(Key(**_key(node)) for node in row["nodes"])
        views.append(View(**row))
    return views


def read_history(result: bytes) -> History:
    (row,) = _rows(result)
    for hold in row["holds"]:
        hold["ending"], hold["shared"] = Ending(hold["ending"]), bool(hold["shared"])
        hold["exit_status"] = hold["exit_status"] if hold["exit_status"] >= 0 else None
    return History(tuple(Hold(**hold) for hold in row.pop("holds")), **row)


def read_health(result: bytes) -> Health:
    (row,) = _rows(result)
    for node in row["nodes"]:
        for field, kind in (("state", NodeState), ("abilities", Ability), ("risks", Risk)):
            node[field] = kind(node[field])
    return Health(row["quorum"], tuple(NodeHealth(**node) for node in row["nodes"]))
