"""Signals, fork and the interpreter's exit, each in a process of its own."""

import signal

import pytest
from conftest import PATIENCE_S, is_free, output_of, wait_until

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


def test_an_interruption_at_any_moment_leaves_no_lock(start_script):
    process = start_script("""
        import gc, logging, random, signal, sys
        logging.disable()
        sys.unraisablehook = lambda lost: print("swallowed in", lost.object)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        random.seed(1)
        for _ in range(400):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(0.00001, 0.002))
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    with client.lock(name, ttl=3600, wait=0.01):
                        pass
            except (KeyboardInterrupt, redlock.BusyError):
                pass
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        gc.collect()
        with client.lock(name, wait=20):
            print("free")
    """)
    assert output_of(process) == "free\n"


def test_a_forked_child_leaves_the_parents_lock_alone(start_script):
    process = start_script("""
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # about fork with threads
        with client.lock(name) as lock:
            if os.fork() == 0:
                print("held in the child:", lock.held)
                try:
                    client.lock(name + "-child").acquire()
                except redlock.InvalidError:
                    with redlock.Client(timeout="5s").lock(name + "-child"):
                        print("the child has a client of its own")
                sys.exit(0)  # out through the block and the exit handlers
            assert os.wait()[1] == 0
            assert client.inspect(name).value == lock.value
            lock.extend(10)
    """)
    assert output_of(process) == "held in the child: False\nthe child has a client of its own\n"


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
