"""A pytest plugin with throwaway nodes. It needs redis-server or valkey-server on the PATH."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from ._client import Client


@pytest.fixture
def redlock_client(monkeypatch: pytest.MonkeyPatch) -> Iterator[Client]:
    """A client on three new, trusted nodes. Any Client() that the test makes uses them too."""
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        pytest.fail("redlock_client needs redis-server or valkey-server on the PATH")
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        starting = {}
        for path in (f"{directory}/node{number}.sock" for number in (1, 2, 3)):
            command = [server, "--port", "0", "--unixsocket", path, "--save", ""]
            node = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL)
            starting[path] = stack.enter_context(node)
            stack.callback(node.kill)
        for path, node in starting.items():
            while not os.path.exists(path):
                if node.poll() is not None:
                    pytest.fail(f"{server} ended with status {node.returncode}")
                time.sleep(0.002)
        monkeypatch.setenv("REDLOCK_NODES", ",".join(f"unix://{path}" for path in starting))
        monkeypatch.delenv("REDLOCK_CONFIG", raising=False)
        client = stack.enter_context(Client(timeout=5, connect_timeout=10))
        client.trust()
        yield client
