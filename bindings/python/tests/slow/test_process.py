"""Signals, fork and the interpreter's exit, each in a process of its own."""

import os
import signal
import sys

import pytest
from conftest import PATIENCE_S, frozen, is_free, output_of, wait_until

import redlock

WAITS = {
    "in a thread": "client.lock(name).acquire()",
    "in a task": "import asyncio; asyncio.run(client.lock(name).acquire_async())",
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_ctrl_c_interrupts_a_wait(client, name, start_script, wait):
    with client.lock(name):
        waiter = start_script(f"""
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)  # make may have ignored it
            try:
                {wait}
            except KeyboardInterrupt:
                print("interrupted")
                input()
        """)
        wait_until(lambda: client.inspect(name).waiters == 1)
        waiter.send_signal(signal.SIGINT)
        assert waiter.stdout.readline() == "interrupted\n"
    with client.lock(name, wait=PATIENCE_S):
        waiter.stdin.write("\n")
        assert output_of(waiter) == ""


BLOCKS = {
    "with": "def cycle():\n with client.lock(name, ttl=3600, wait=5): pass",
    "a decorator": "@client.lock(name, ttl=3600, wait=5)\ndef cycle(): pass",
}


@pytest.mark.skipif(sys.version_info < (3, 10), reason="an interrupt can skip any __exit__")
@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_an_interrupt_at_any_moment_leaves_no_lock(start_script, block):
    process = start_script(f"""
        import random, signal, sys
        exec({block!r})
        sys.unraisablehook = lambda lost: print("swallowed in", lost.object)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        random.seed(1)
        for _ in range({os.environ.get("REDLOCK_INTERRUPTS", 1000)}):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(0.000001, 0.0007))
                while True:
                    cycle()
            except KeyboardInterrupt:
                assert client.counters().held_now == 0
        with client.lock(name, wait=20):
            print("free")
    """)
    assert output_of(process) == "free\n"


def test_ctrl_c_ends_a_call_that_the_nodes_do_not_answer(start_script):
    process = start_script("""
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        client = redlock.Client(timeout=3600)
        lock = client.lock(name, ttl=7200).acquire()
        print(flush=True)
        input()
        for call in (client.health, client.locks, lambda: lock.extend(7200), lock.release):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                call()
            except KeyboardInterrupt:
                print("interrupted")
    """)
    process.stdout.readline()
    with frozen(1, 2, 3):
        print(file=process.stdin, flush=True)
        assert [process.stdout.readline() for _ in range(4)] == ["interrupted\n"] * 4
    assert output_of(process) == ""


def test_a_forked_child_has_the_client_but_not_its_locks(start_script):
    process = start_script("""
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # about fork with threads
        os.getpid = lambda pid=os.getpid(): pid  # as when a worker gets the pid of an ancestor
        with client.lock(name) as lock:
            if os.fork() == 0:
                print(lock.held, lock.acquire(blocking=False))
                client.lock(name + "-child", ttl=3600).acquire()
                sys.exit(0)  # out through the block and the exit handlers
            assert os.wait()[1] == 0
            assert client.inspect(name).value == lock.value
            lock.extend(10)
        print(client.lock(name + "-child").acquire(timeout=20))
    """)
    assert output_of(process) == "False False\nTrue\n"


def test_a_forked_child_has_neither_its_parents_term_nor_its_wait_for_a_loss(start_script):
    process = start_script("""
        import asyncio, os, time, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # about fork with threads
        election = client.election(name + "-leader")
        while not election.is_leader:
            time.sleep(0.01)
        lock, loop = client.lock(name).acquire(), asyncio.new_event_loop()
        loop.run_until_complete(lock.wait_lost_async(0.01))
        lock.release()
        if os.fork() == 0:
            with lock:
                print(election.fence, asyncio.run(lock.wait_lost_async(0.01)))
            os._exit(0)
        print(os.wait()[1], election.fence > 0)
        loop.close()
    """)
    assert output_of(process) == "0 False\n0 True\n"


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_child_of_multiprocessing_releases_after_its_threads(start_script, tmp_path, method):
    (tmp_path / "child.py").write_text("""
import threading
def work(client, name):
    lock = client.lock(name, ttl=3600).acquire()
    threading.Thread(target=lambda: print(lock.wait_lost(0.2), flush=True)).start()
""")
    process = start_script(f"""
        import multiprocessing, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # about fork with threads
        sys.path.append({str(tmp_path)!r})
        from child import work
        child = multiprocessing.get_context({method!r}).Process(target=work, args=(client, name))
        child.start()
        child.join()
        print(client.lock(name).acquire(timeout=20))
    """)
    assert output_of(process) == "False\nTrue\n"


UNFINISHED = {
    "a watch": "views = client.watch(name); next(views)",
    "a watch in a loop that was interrupted": """
        import asyncio, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def follow():
            async for _ in client.watch_async(name):
                loop.call_soon(signal.raise_signal, signal.SIGINT)
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)
        task = loop.create_task(follow())
        try:
            loop.run_forever()
        except KeyboardInterrupt:
            pass
    """,
    "a generator inside a block": """
        def rows():
            with client.lock(name + "-rows"):
                yield
        unfinished = rows()
        next(unfinished)
    """,
    "a candidate": "client.election(name).is_leader",
}


@pytest.mark.parametrize("script", UNFINISHED.values(), ids=UNFINISHED)
def test_exit_does_not_wait(client, name, start_script, script):
    with client.lock(name):
        assert output_of(start_script(script)) == ""


def test_the_programs_own_exit_handlers_still_have_their_locks(start_script):
    first = "import atexit; atexit.register(lambda: print(lock.held))"
    assert output_of(start_script("lock = client.lock(name).acquire()", first)) == "True\n"


def test_exit_releases_what_is_held_while_threads_wait(client, name, start_script):
    process = start_script("""
        import contextlib, threading
        def cycle(each):
            with contextlib.suppress(redlock.Error):
                while True:
                    with client.lock(each):
                        pass
        lock = client.lock(name, ttl=3600).acquire()
        for each in (name, name + "-1", name + "-1", name + "-2"):
            threading.Thread(target=cycle, args=[each], daemon=True).start()
        input()
    """)
    wait_until(lambda: client.inspect(name).state is redlock.State.HELD)
    process.communicate("\n", timeout=PATIENCE_S)
    assert process.returncode == 0
    wait_until(lambda: is_free(client, name))


def test_a_lock_is_renewed_while_python_cannot_run(start_script):
    process = start_script("""
        import ctypes
        with client.lock(name, ttl=1.5) as lock:
            ctypes.PyDLL(None).sleep(2)  # keeps the interpreter's lock
            print(lock.held)
    """)
    assert output_of(process) == "True\n"


def test_the_import_fails_if_the_interpreters_lock_is_forced_off(start_script):
    process = start_script("", "import sys; sys._is_gil_enabled = lambda: False")
    assert "ImportError: redlock needs" in process.communicate(timeout=PATIENCE_S)[1]
