"""Python's values as C takes them. What C would silently cut short or wrap round is refused."""

from __future__ import annotations

import math
from datetime import timedelta
from typing import Union

from ._errors import InvalidError

Duration = Union[float, timedelta]

_LONGEST_MS = 10**18


def c_string(what: str, text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise InvalidError(f"{what} contains a NUL character")
    return text.encode(errors="surrogateescape")


def milliseconds(what: str, duration: Duration) -> int:
    """Rounds up, so that a short time does not become 0, which often means "none"."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not isinstance(seconds, (int, float)):
        raise TypeError(f"{what} must be seconds or a timedelta, not {type(seconds).__name__}")
    if not seconds >= 0:
        raise InvalidError(f"{what} must be 0 seconds or more, not {seconds}")
    return math.ceil(round(min(seconds * 1000, _LONGEST_MS), 6))


def unsigned(what: str, number: int) -> int:
    if not 0 <= number < 2**64:
        raise InvalidError(f"{what} must be from 0 to 2**64 - 1, not {number}")
    return number
