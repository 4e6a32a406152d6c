"""Compares this package's rate with that of redis-py's one-node lock, on the nodes of a sandbox.

redlock-lab sandbox -- python3 bench.py [SECONDS]
"""

from __future__ import annotations

import asyncio
import os
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from typing import Any

import redis
import redis.asyncio

import redlock

ROUNDS = 5


def in_a_thread(make_lock: Callable[[str], AbstractContextManager[object]], seconds: float) -> int:
    cycles = 0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with make_lock("bench"):
            cycles += 1
    return cycles


async def in_tasks(
    make_lock: Callable[[str], AbstractAsyncContextManager[object]], tasks: int, seconds: float
) -> int:
    deadline = time.monotonic() + seconds

    async def cycle(name: str) -> int:
        cycles = 0
        while time.monotonic() < deadline:
            async with make_lock(name):
                cycles += 1
        return cycles

    return sum(await asyncio.gather(*(cycle(f"bench-{task}") for task in range(tasks))))


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 1.0
    nodes = os.environ["REDLOCK_NODES"].split(",")
    url = f"redis://{nodes[0]}"
    loop = asyncio.new_event_loop()
    one, every = redlock.Client(nodes[0], timeout="2s"), redlock.Client(nodes, timeout="2s")
    theirs = partial(redis.Redis.from_url(url).lock, timeout=10)
    theirs_async = partial(redis.asyncio.Redis.from_url(url).lock, timeout=10)
    contenders: dict[str, tuple[Callable[[str], Any], Callable[[str], Any]]] = {
        "redis-py, 1 node": (theirs, theirs_async),
        "redlock, 1 node": (one.lock, one.lock),
        f"redlock, {len(nodes)} nodes": (every.lock, every.lock),
    }

    # The contenders take turns, so that a noisy spell does not fall on one alone.
    rounds: dict[str, list[tuple[int, ...]]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, (lock, lock_async) in contenders.items():
            by_tasks = [loop.run_until_complete(in_tasks(lock_async, n, seconds)) for n in (1, 64)]
            rounds[name].append((in_a_thread(lock, seconds), *by_tasks))

    print("| cycles a second | 1 thread | 1 task | 64 tasks |\n|---|---|---|---|")
    for name, counts in rounds.items():
        rates = (f"{statistics.median(column) / seconds:,.0f}" for column in zip(*counts))
        print(f"| {name} | {' | '.join(rates)} |")


if __name__ == "__main__":
    main()
