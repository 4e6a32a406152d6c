"""A client's settings, and what it tells about locks and nodes."""

import os
import pickle
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from conftest import PATIENCE_S, frozen, wait_until

import redlock

NODES = os.environ["REDLOCK_NODES"].split(",")


@pytest.fixture
def settings_file(tmp_path):
    path = tmp_path / "redlock.conf"
    path.write_text(f"nodes = {','.join(NODES)}\nprefix = file:\ntimeout = 5s\n")
    return path


def addresses(client):
    return [node.address for node in client.inspect("any").nodes]


def test_the_environment_is_read_as_the_command_reads_it(client, name, settings_file, monkeypatch):
    monkeypatch.setenv("REDLOCK_CONFIG", str(settings_file))
    monkeypatch.setenv("REDLOCK_NODES", "")
    with redlock.Client() as prefixed, prefixed.lock(name):
        assert client.inspect(f"file:{name}").state is redlock.State.HELD
    monkeypatch.setenv("REDLOCK_NODES", NODES[0])
    assert addresses(redlock.Client()) == NODES[:1]
    assert addresses(redlock.Client(config=settings_file)) == NODES[:1]
    with redlock.Client(NODES, prefix="keyword:") as prefixed, prefixed.lock(name):
        assert client.inspect(f"keyword:{name}").state is redlock.State.HELD


@pytest.mark.parametrize("max_ttl", ["2500ms", 2.5, Decimal("2.5"), timedelta(0, 2.5)], ids=repr)
def test_a_duration_is_text_or_seconds_or_a_timedelta(name, max_ttl):
    with redlock.Client(max_ttl=max_ttl, timeout=2, drift_factor=0.02) as client:
        client.lock(name, ttl=2.5).acquire().release()
        with pytest.raises(redlock.InvalidError, match="max_ttl"):
            client.lock(name, ttl=2.501).acquire()


REFUSED = {
    "a prefix of bytes": (TypeError, {"prefix": b"app:"}),
    "a prefix that is a path": (TypeError, {"prefix": Path("app")}),
    "a password that is a number": (TypeError, {"password": 1234}),
    "a password that is missing": (TypeError, {"password": None}),
    "a timeout of True": (TypeError, {"timeout": True}),
    "a file as bytes": (TypeError, {"config": b"redlock.conf"}),
    "nodes as bytes": (TypeError, {"nodes": NODES[0].encode()}),
    "nodes as pairs": (TypeError, {"nodes": [tuple(NODES[0].split(":"))]}),
    "an unknown setting": (redlock.InvalidError, {"colour": "red"}),
    "a URL for a file": (redlock.InvalidError, {"config": f"redis://:1234@{NODES[0]}/x"}),
}


@pytest.mark.parametrize("error, settings", REFUSED.values(), ids=REFUSED)
def test_a_bad_setting_is_refused(error, settings):
    with pytest.raises(error) as caught:
        redlock.Client(**settings)
    assert "1234" not in str(caught.value)


def test_a_pickle_has_the_settings_but_no_password_from_a_file(name, settings_file, monkeypatch):
    monkeypatch.chdir(settings_file.parent)
    Path("secret").write_text("sesame")
    with redlock.Client(config="redlock.conf", password_file="secret") as client:
        assert b"sesame" not in pickle.dumps(client)
    with redlock.Client(config="redlock.conf") as client, client.lock(name) as lock:
        pickled = pickle.dumps(client)
        monkeypatch.chdir("/")
        monkeypatch.delenv("REDLOCK_NODES")
        assert pickle.loads(pickled).inspect(name).value == lock.value
        with pytest.raises(TypeError):
            pickle.dumps(lock)


def test_reconfigure_keeps_what_is_not_given(name):
    with redlock.Client(NODES[:2], prefix="app:", timeout=5) as client, client.lock(name) as lock:
        client.reconfigure(NODES)
        client.reconfigure(username="default", password="the default user takes any")
        assert addresses(client) == addresses(pickle.loads(pickle.dumps(client))) == NODES
        with pytest.raises(redlock.InvalidError):
            client.reconfigure(NODES[:1])
        client.reconfigure()
        lock.extend(10)


def test_a_file_that_is_read_again_overrides_no_keyword(name, tmp_path):
    config = tmp_path / "redlock.conf"
    config.write_text("owner = the-file\n")
    with redlock.Client(NODES, config=config, owner="the-keyword", timeout=5) as client:
        client.reconfigure(config=config)
        with client.lock(name) as lock:
            assert lock.value.endswith("@the-keyword")


def test_locks_are_listed_with_their_names_as_given(client, name):
    odd = f'{name} "é\\\n\u2028\udcff'
    with client.lock(odd) as lock, client.lock(name, slots=2), client.lock(name, slots=2):
        views = client.locks(name)
    assert [(view.name, view.slot) for view in views] == [(name, 0), (name, 1), (odd, 0)]
    assert views[2].value == lock.value
    assert views[2].owner.endswith(f":{os.getpid()}")


def test_health_tells_a_dead_node_from_the_others():
    with redlock.Client([*NODES[:2], "unix:///nonexistent/redis.sock"], timeout=5) as client:
        health = client.health()
    good, _, dead = health.nodes
    assert (health.quorum, good.address, good.state) == (2, NODES[0], redlock.NodeState.READY)
    assert redlock.Ability.FENCE in good.abilities
    assert 0 < good.round_trip < 5
    assert (dead.state, dead.uptime) == (redlock.NodeState.UNREACHABLE, None)


def test_counters_count(client, name):
    with client.lock(name) as lock:
        lock.extend(20)
        lock.extend(30)
        assert not client.lock(name).acquire(blocking=False)
        wait_until(lambda: client.counters().connected_now == 3)
        counters = client.counters()
    assert (counters.acquired, counters.busy, counters.extended) == (1, 1, 2)
    assert (counters.held_now, client.counters().held_now) == (1, 0)


def test_counters_have_the_seconds_spent_waiting_and_holding(client, name):
    began = time.monotonic()
    with ThreadPoolExecutor() as pool, client.lock(name):
        pool.submit(lambda: client.lock(name).acquire().release())
        wait_until(lambda: client.counters().waiting_now == 1)
        time.sleep(0.1)
    counters, elapsed = client.counters(), time.monotonic() - began
    assert 0.09 < counters.waited <= elapsed
    assert 0.09 < counters.held <= elapsed
    assert counters.waiting_now == 0


def test_the_history_has_each_hold_and_how_it_ended(name):
    def holds():
        return client.history(name).holds

    began = time.time()
    with redlock.Client(history=False, timeout=5) as client, client.lock(name):
        assert client.inspect(name).held_for is None
    subprocess.run(["redlock", "run", name, "sh", "-c", "exit 3"], check=False)
    with redlock.Client(history=True, owner="worker-7", timeout=5) as client:
        with client.lock(name, fence=True) as lock:
            wait_until(lambda: client.inspect(name).fence == lock.fence)
            view = client.inspect(name)
            assert view.owner == "worker-7"
            assert 0 <= view.held_for < PATIENCE_S
            assert (holds()[1].ending, holds()[1].end) == (redlock.Ending.NOT_YET, None)
            time.sleep(0.01)  # holds are in the order of their starts, to the millisecond
        client.lock(name).acquire()
        client.break_lock(name)
        job, released, broken = holds()
        history = client.history()
    assert (job.exit_status, released.exit_status) == (3, None)
    assert (released.ending, released.value) == (redlock.Ending.RELEASED, lock.value)
    assert (released.owner, released.fence, released.shared) == ("worker-7", lock.fence, False)
    assert began - 1 < released.start < released.end < time.time() + 1
    assert (broken.ending, broken.cause) == (redlock.Ending.BROKEN, "worker-7")
    assert (history.quorum, history.nodes_read, history.missing) == (2, 3, "")
    assert lock.value in [hold.value for hold in history.holds]


def test_nodes_are_ready_for_a_restart_only_if_all_answer(redlock_client):
    redlock_client.check_ready()
    nodes = [*os.environ["REDLOCK_NODES"].split(",")[:2], "unix:///nonexistent/redis.sock"]
    with redlock.Client(nodes, timeout=5) as client:
        with pytest.raises(redlock.NoQuorumError, match="/nonexistent"):
            client.check_ready()
        assert "/nonexistent" in client.history().missing


def test_closing_ends_calls_that_the_nodes_do_not_answer(name):
    with redlock.Client(timeout=3600) as client, ThreadPoolExecutor() as pool:
        client.inspect(name)
        with frozen(1, 2, 3):
            calls = [pool.submit(client.inspect, name), pool.submit(client.locks)]
            wait_until(lambda: all(call.running() for call in calls))
            closed = pool.submit(client.close)
            for call in calls:
                assert isinstance(call.exception(PATIENCE_S), redlock.CancelledError)
        closed.result(PATIENCE_S)


def test_a_client_that_is_dropped_leaves_nothing(name):
    def usage():
        return len(os.listdir("/proc/self/fd")) + len(os.listdir("/proc/self/task"))

    before = usage()
    for _ in range(10):
        with redlock.Client(timeout=5).lock(name) as lock:
            lock.extend(20)
        redlock.Client(timeout=5).inspect(name)
    del lock
    wait_until(lambda: usage() <= before)


def test_the_fixture_has_nodes_of_its_own_that_vote_at_once(client, name, redlock_client):
    with redlock_client.lock(name, ttl=3600, wait=0) as lock:
        assert redlock.Client(timeout=5).inspect(name).value == lock.value
        assert client.inspect(name).state is redlock.State.FREE
        with pytest.raises(redlock.BusyError):
            redlock_client.trust()


def test_nodes_that_were_flushed_vote_again_once_they_are_trusted(name, redlock_client):
    for node in os.environ["REDLOCK_NODES"].split(",")[:2]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(node.removeprefix("unix://"))
            connection.sendall(b"FLUSHALL\r\n")
            assert connection.recv(16) == b"+OK\r\n"
    with pytest.raises(redlock.NoQuorumError):
        redlock_client.lock(name, ttl=3600).acquire(blocking=False)
    for nodes in (redlock_client.health().nodes, redlock_client.inspect(name).nodes):
        assert [node.last_loss for node in nodes] == ["flush", "flush", "trust"]
        assert 0 <= nodes[0].age < PATIENCE_S
    with pytest.raises(redlock.BusyError):
        redlock_client.trust()
    redlock_client.trust(force=True)
    assert redlock_client.lock(name, ttl=3600).acquire(blocking=False)
