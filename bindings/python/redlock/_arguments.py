"""Python's values as C takes them. What C would misread, cut short or wrap round is refused."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple, SupportsFloat, Union

from ._errors import InvalidError

Duration = Union[float, timedelta]
Nodes = Union[str, Iterable[str]]
Path = Union[str, "os.PathLike[str]"]
Setting = Union[Path, Duration]

FOREVER = -1
RENEW, FENCE, SHARED = 1, 2, 4

_LONGEST_MS = 10**18


def _wrong_type(what: str, kind: str, value: object) -> TypeError:
    return TypeError(f"{what} must be {kind}, not {type(value).__name__}")


def c_string(what: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise _wrong_type(what, "a str", text)
    if "\0" in text:
        raise InvalidError(f"{what} contains a NUL character")
    return text.encode("utf-8", "surrogateescape")


def milliseconds(what: str, duration: object) -> int:
    """Rounds up, so that a short time does not become 0, which often means "none"."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not isinstance(seconds, SupportsFloat) or isinstance(seconds, bool):
        raise _wrong_type(what, "seconds or a timedelta", seconds)
    seconds = float(seconds)
    if not seconds >= 0:
        raise InvalidError(f"{what} must be 0 seconds or more, not {seconds}")
    return math.ceil(round(min(seconds * 1000, _LONGEST_MS), 6))


def seconds_or_forever(what: str, duration: object) -> float:
    return math.inf if duration is None else milliseconds(what, duration) / 1000


def flag(what: str, value: object) -> bool:
    if not isinstance(value, int):  # "false" would count as true
        raise _wrong_type(what, "True or False", value)
    return bool(value)


def _unsigned(what: str, number: object) -> int:
    if not isinstance(number, int) or isinstance(number, bool):
        raise _wrong_type(what, "an int", number)
    if not 0 <= number < 2**64:
        raise InvalidError(f"{what} must be from 0 to 2**64 - 1, not {number}")
    return number


# A lock's options


class Options(NamedTuple):
    ttl_ms: int
    wait_ms: int
    flags: int
    max_hold_ms: int
    slots: int
    reentry: int
    cooldown_ms: int


@lru_cache(typed=True)
def options(
    ttl: Duration,
    wait: Duration | None,
    renew: bool,
    fence: bool,
    shared: bool,
    slots: int,
    reentry: int,
    max_hold: Duration,
    cooldown: Duration,
) -> Options:
    return Options(
        milliseconds("ttl", ttl),
        FOREVER if wait is None else milliseconds("wait", wait),
        RENEW * flag("renew", renew)
        | FENCE * flag("fence", fence)
        | SHARED * flag("shared", shared),
        milliseconds("max_hold", max_hold),
        _unsigned("slots", slots),
        _unsigned("reentry", reentry),
        milliseconds("cooldown", cooldown),
    )


# A client's settings


def _setting(key: str, value: object) -> bytes:
    if key in ("config", "password_file", "tls_ca", "tls_cert", "tls_key"):
        if not isinstance(value, (str, os.PathLike)):
            raise _wrong_type(key, "a str or a path", value)
        # A forked or unpickled client may be in another directory.
        path = c_string(key, os.fspath(value))
        if b"://" in path:  # which is not shown, since it may have a password
            raise InvalidError(f"{key} must be the path of a file, and not a URL")
        return path if path[:1] in (b"", b"/") else os.path.join(os.getcwdb(), path)
    if isinstance(value, str):
        return c_string(key, value)
    if key in ("timeout", "connect_timeout", "retry_delay", "max_ttl", "fence_ttl"):
        return b"%dms" % milliseconds(key, value)
    if key == "drift_factor" and isinstance(value, (int, float)) and not isinstance(value, bool):
        return repr(float(value)).encode()
    if key == "history" and isinstance(value, bool):
        return b"on" if value else b"off"
    if key == "nodes" and isinstance(value, Iterable) and not isinstance(value, bytes):
        return b",".join(c_string("each node", node) for node in value)
    raise TypeError(f"{key} is not a setting that takes a value of type {type(value).__name__}")


def settings(
    nodes: Nodes | None, config: Path | None, others: dict[str, Setting]
) -> list[tuple[bytes, bytes]]:
    """Lists them from the weakest to the strongest."""
    sources: dict[str, object] = {"config": config, "nodes": nodes}
    given = {**{key: value for key, value in sources.items() if value is not None}, **others}
    return [(c_string("a setting", key), _setting(key, value)) for key, value in given.items()]
