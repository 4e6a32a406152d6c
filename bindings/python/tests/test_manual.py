"""The examples in the README and docs/python.md do what those pages say."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PATIENCE_S, wait_until

SOURCE = Path(__file__).parents[3]
PAGES = (SOURCE / "docs/python.md").read_text() + (SOURCE / "README.md").read_text()
BLOCKS = re.findall(r"(?ms)^```python\n(.*?)^```", PAGES)
RUN_APART = ('"leader"', "def test_")


def block_with(text):
    return next(block for block in BLOCKS if text in block)


@pytest.mark.parametrize(
    "block", [b for b in BLOCKS if not any(word in b for word in RUN_APART)], ids=lambda b: b[:40]
)
def test_an_example_runs(block):
    done = subprocess.run([sys.executable, "-c", block], capture_output=True, timeout=PATIENCE_S)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout


def test_the_example_of_a_test_passes(redlock_client):
    defined = {}
    exec(block_with("def test_"), defined)
    defined["test_the_report_is_written_by_one"](redlock_client)


def test_a_standby_takes_over_from_a_leader_under_a_watch(client, start_script):
    def holder_seen_by(watcher):
        return next(line.split()[1] for line in watcher.stdout if line.startswith("HELD"))

    watcher = start_script(block_with(".watch("))
    first = start_script(block_with("wait_lost"))
    assert first.stdout.readline().startswith("leading")
    first_value = holder_seen_by(watcher)
    second = start_script(block_with("wait_lost"))
    wait_until(lambda: client.inspect("leader").waiters == 1)

    client.break_lock("leader", first_value)
    assert second.stdout.readline().startswith("leading")
    assert "standing by\n" in first.stdout
    # After a pause, the watch may have shown the first holder twice.
    while (value := holder_seen_by(watcher)) == first_value:
        pass
    assert value == client.inspect("leader").value
