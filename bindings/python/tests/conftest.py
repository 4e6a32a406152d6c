"""The tests run inside `redlock-lab sandbox`, which sets REDLOCK_NODES."""

import contextlib
import subprocess
import sys
import textwrap
import time
import uuid

import pytest

import redlock

PATIENCE_S = 30


@pytest.fixture
def client():
    with redlock.Client(timeout="5s", connect_timeout="5s") as opened:
        yield opened


@pytest.fixture
def name():
    return f"test-{uuid.uuid4()}"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_free(client, name):
    return client.inspect(name).state is redlock.State.FREE


@contextlib.contextmanager
def frozen(*nodes):
    def tell(action):
        for node in nodes:
            subprocess.run(["redlock-lab", "node", action, str(node)], check=True)

    tell("stop")
    try:
        yield
    finally:
        tell("cont")


@pytest.fixture
def start_script(name):
    """Starts Python on a script, which finds `client` and `name` ready."""
    started = []

    def start(script, first=""):
        prelude = (
            f"{first}\nimport redlock; client = redlock.Client(timeout='5s'); name = {name!r}\n"
        )
        command = [sys.executable, "-u", "-c", prelude + textwrap.dedent(script)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def output_of(process):
    """Waits for a script that must end well and quietly."""
    out, err = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, err) == (0, "")
    return out
