"""The package in real servers, and under gevent and eventlet."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from conftest import PATIENCE_S, frozen, is_free, output_of, wait_until

CALLS = 30


@pytest.fixture
def start_server(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEST_LOCK", name)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
    Path("counter").write_text("0")
    started = []

    def start(command, **keywords):
        started.append(subprocess.Popen(command.split(), start_new_session=True, **keywords))
        return started[-1]

    yield start
    for server in started:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


GUNICORN = f"{sys.executable} -m gunicorn app:application --bind fd://{{fd}} --workers 3"
UWSGI = "uwsgi --plugin python3 --module app --http-socket fd://{fd} --master --die-on-term -p 3"
WEB_SERVERS = {
    "gunicorn --preload": f"{GUNICORN} --preload",
    "gunicorn with threads": f"{GUNICORN} --threads 4",
    "gunicorn with gevent": f"{GUNICORN} --preload --worker-class gevent",
    "gunicorn with eventlet": f"{GUNICORN} --worker-class eventlet",
    "uWSGI without threads": UWSGI,
    "uWSGI with threads": f"{UWSGI} --threads 4 --lazy-apps",
}


@pytest.mark.parametrize("command", WEB_SERVERS.values(), ids=WEB_SERVERS)
def test_web_workers_take_turns_and_elect_a_leader(client, name, start_server, command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = start_server(command.format(fd=listener.fileno()), pass_fds=[listener.fileno()])

    def get(path):
        with build_opener(ProxyHandler({})).open(url + path, timeout=PATIENCE_S) as response:
            return int(response.read())

    with ThreadPoolExecutor(10) as pool:
        assert sorted(pool.map(get, ["/count"] * CALLS)) == list(range(1, CALLS + 1))
        wait_until(lambda: any(list(pool.map(get, ["/leader"] * 10))))
        leader = int(client.inspect(f"{name}-leader").owner.rpartition(":")[2])
        assert set(pool.map(get, ["/leader"] * CALLS)) <= {0, leader}
    assert leader != server.pid
    server.terminate()
    assert server.wait(PATIENCE_S) == 0
    wait_until(lambda: is_free(client, f"{name}-leader"))


@pytest.mark.parametrize("pool", ["prefork", "gevent"])
def test_celery_tasks_take_turns(start_server, pool):
    Path("queue").mkdir()
    send = f"from tasks import count\nfor _ in range({CALLS}): count.delay()"
    subprocess.run([sys.executable, "-c", send], check=True, timeout=PATIENCE_S)
    worker = start_server(
        f"{sys.executable} -m celery --app tasks worker --pool {pool} --concurrency 4 "
        "--loglevel INFO --without-mingle --without-gossip --without-heartbeat"
    )
    wait_until(lambda: Path("counter").read_text() == str(CALLS))
    worker.terminate()
    assert worker.wait(PATIENCE_S) == 0


GREEN = {
    "gevent": "import gevent as green, gevent.monkey; gevent.monkey.patch_all()",
    "eventlet": "import eventlet as green; green.monkey_patch()",
}


@pytest.mark.parametrize("patch", GREEN.values(), ids=GREEN)
def test_greenlets_wait_for_one_another(start_script, patch):
    script = """
        import logging, os, resource, threading, time
        logging.basicConfig(level=logging.INFO, filename=os.devnull)
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
        low_descriptors = [os.dup(0) for _ in range(1024)]
        history = []
        def work():
            with redlock.Client(timeout=5).lock(name, fence=True) as lock:
                history.append(lock.fence)
                time.sleep(0.001)
                history.append(lock.fence)
        threads = [threading.Thread(target=work) for _ in range(20)]
        with client.lock(name):
            for thread in threads:
                thread.start()
            try:
                with green.Timeout(0.3):
                    client.lock(name, ttl=3600, wait=20).acquire()
            except green.Timeout:
                print("timed out")
        for thread in threads:
            thread.join()
        print(history == sorted(history), len(set(history)), client.counters().held_now)
    """
    assert output_of(start_script(script, patch)) == "timed out\nTrue 20 0\n"


@pytest.mark.parametrize("patch", GREEN.values(), ids=GREEN)
def test_a_call_that_the_nodes_do_not_answer_holds_up_no_other_greenlet(start_script, patch):
    script = """
        client = redlock.Client(timeout=3600)
        lock = client.lock(name, ttl=7200).acquire()
        print(flush=True)
        input()
        for call in (client.health, lambda: client.inspect(name), lock.wait_lost, lock.release):
            try:
                with green.Timeout(0.02):
                    call()
            except green.Timeout:
                print("timed out")
    """
    process = start_script(script, patch)
    process.stdout.readline()
    with frozen(1, 2, 3):
        print(file=process.stdin, flush=True)
        assert [process.stdout.readline() for _ in range(4)] == ["timed out\n"] * 4
    assert output_of(process) == ""
