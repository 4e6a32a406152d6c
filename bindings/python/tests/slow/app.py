"""The application that each server runs. Its client is made, and used, at import."""

import os
import time
from pathlib import Path

import redlock

NAME = os.environ["TEST_LOCK"]
COUNTER = Path("counter")

client = redlock.Client(timeout=5)
client.lock(f"{NAME}-import").acquire().release()


@client.lock(NAME)
def count():
    """Two holders at once would lose a count."""
    number = int(COUNTER.read_text()) + 1
    time.sleep(0.002)
    COUNTER.write_text(str(number))
    with redlock.Client(timeout=5) as new_client:  # which logs as it connects
        new_client.lock(f"{NAME}-{number}").acquire().release()
    return number


def application(environ, start_response):
    if environ["PATH_INFO"] == "/leader":
        answer = os.getpid() if client.election(f"{NAME}-leader").is_leader else 0
    else:
        answer = count()
    start_response("200 OK", [("Content-Length", str(len(str(answer))))])
    return [str(answer).encode()]
