"""Compares this package's rate with those of the C library and of redis-py's one-node lock.

REDLOCK_NODES=HOST:PORT python3 bench.py [SECONDS]

It uses the first node, and needs redlock-lab on the PATH.
"""

from __future__ import annotations

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from typing import Any

import redis
import redis.asyncio

import redlock

ROUNDS = 61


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


def in_c(node: str, seconds: float) -> float:
    command = f"redlock-lab bench --json --repeats 1 --duration {seconds}s --nodes {node} single"
    report = json.loads(subprocess.check_output(command.split()))
    trial = next(t for t in report["cases"][0]["trials"] if t["name"] == "libredlock-1")
    return float(trial["figures"]["cycles_per_s"]) * seconds


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 0.1
    node = os.environ["REDLOCK_NODES"].split(",")[0]
    loop = asyncio.new_event_loop()
    ours = redlock.Client(node, timeout=2).lock
    theirs = partial(redis.Redis.from_url(f"redis://{node}").lock, timeout=10)
    theirs_async = partial(redis.asyncio.Redis.from_url(f"redis://{node}").lock, timeout=10)

    def by_tasks(lock: Callable[[str], Any], tasks: int) -> int:
        return loop.run_until_complete(in_tasks(lock, tasks, seconds))

    comparisons: dict[str, tuple[Callable[[], float], Callable[[], float]]] = {
        "1 thread, the C library": (
            lambda: in_a_thread(ours, seconds),
            lambda: in_c(node, seconds),
        ),
        "1 thread, redis-py": (
            lambda: in_a_thread(ours, seconds),
            lambda: in_a_thread(theirs, seconds),
        ),
        "1 task, redis-py": (lambda: by_tasks(ours, 1), lambda: by_tasks(theirs_async, 1)),
        "64 tasks, redis-py": (lambda: by_tasks(ours, 64), lambda: by_tasks(theirs_async, 64)),
    }
    print("| cycles a second, against | redlock | the other | ratio | middle half of the ratios |")
    print("|---|---|---|---|---|")
    for title, contenders in comparisons.items():
        # They take turns, so that a noisy spell does not fall on one alone.
        rounds = [[count() / seconds for count in contenders] for _ in range(ROUNDS)]
        rates = " | ".join(f"{statistics.median(column):,.0f}" for column in zip(*rounds))
        low, ratio, high = statistics.quantiles(a / b for a, b in rounds)
        print(f"| {title} | {rates} | {ratio:.2f} | {low:.2f} to {high:.2f} |", flush=True)


if __name__ == "__main__":
    main()
