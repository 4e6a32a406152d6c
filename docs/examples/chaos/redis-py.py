"""A worker for redlock-lab chaos on redis-py's Lock, with its default settings. It needs -N 1."""

import os
import time
import uuid

import redis  # type: ignore[import]

TTL_S: float = int(os.environ["REDLOCK_LAB_TTL_MS"]) / 1000
node = redis.Redis.from_url("redis://" + os.environ["REDLOCK_NODES"])

with open(os.environ["REDLOCK_LAB_EVENTS"], "a", buffering=1) as events:
    while True:
        try:
            with node.lock("job", timeout=TTL_S):
                hold = uuid.uuid4()
                for _ in range(5):
                    events.write(f"{hold}\n")
                    time.sleep(0.04)
        except redis.RedisError as error:
            print(error, flush=True)
        time.sleep(0.05)
