"""Each kind of lock, from threads."""

import asyncio
import functools
import gc
import inspect
import io
import math
import os
import pathlib
import threading
import time
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from datetime import timedelta

import pytest
from conftest import PATIENCE_S, frozen, is_free, wait_until

import redlock

DEAD_NODE = "unix:///nonexistent/redis.sock"


def assert_busy(lock):
    with pytest.raises(redlock.BusyError):
        lock.acquire()


def test_a_block_holds_the_lock_and_leaving_it_releases(client, name):
    with client.lock(name, ttl=60, wait=5) as lock:
        assert 30 < lock.validity < 60
        view = client.inspect(name)
        assert (view.state, view.value) == (redlock.State.HELD, lock.value)
        assert 30 < view.ttl <= 60
        with pytest.raises(redlock.BusyError, match=name):
            client.lock(name, wait=0.05).acquire()
    assert not lock.held
    wait_until(lambda: is_free(client, name))
    with lock:
        assert lock.held


def test_threads_take_turns_with_rising_tokens(client, name):
    history = []

    def work(_):
        with client.lock(name, fence=True) as lock:
            history.append(lock.fence)
            time.sleep(0.001)  # room for another holder to come in between
            history.append(lock.fence)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(80)))
    assert history == sorted(history)
    assert len(set(history)) == 80


def test_a_lock_is_renewed_unless_asked_otherwise(client, name):
    renewed = client.lock(name, ttl=2).acquire()
    plain = client.lock(f"{name}-plain", ttl=2.2, renew=False).acquire()
    assert plain.wait_lost(PATIENCE_S)
    assert not renewed.wait_lost(0.01)
    renewed.extend(timedelta(hours=1))
    assert renewed.validity > 3000


def test_several_names_are_taken_together(client, name):
    with client.lock(name, f"{name}-other"):
        assert_busy(client.lock(f"{name}-other", wait=0))


def test_readers_share_and_keep_a_writer_out(client, name):
    with client.lock(name, shared=True), client.lock(name, shared=True, wait=5):
        view = client.inspect(name)
        assert (view.state, view.readers) == (redlock.State.SHARED, 2)
        assert_busy(client.lock(name, wait=0))


def test_slots_admit_that_many(client, name):
    with client.lock(name, slots=2) as first, client.lock(name, slots=2, wait=5) as second:
        assert {first.slot, second.slot} == {0, 1}
        assert client.inspect(name).slots_held == 2
        assert_busy(client.lock(name, slots=2, wait=0))


def test_reentry_joins_a_held_lock(client, name):
    with client.lock(name, reentry=7) as outer:
        with client.lock(name, reentry=7, wait=0) as inner:
            assert inner.value == outer.value
        assert_busy(client.lock(name, reentry=8, wait=0))


def test_a_cooldown_outlasts_the_lock(client, name):
    with client.lock(name, cooldown=3600):
        pass
    assert client.inspect(name).cooldown > 3000
    assert_busy(client.lock(name, cooldown=3600))


def test_a_cooldown_is_listed_and_cleared_but_not_by_another_value(client, name):
    with redlock.Client(owner="worker-7", timeout=5) as other:
        with other.lock(name, cooldown=3600) as lock:
            pass
        with pytest.raises(redlock.BusyError, match="worker-7") as caught:
            other.lock(name, cooldown=3600).acquire()
    assert caught.value.holder == "worker-7"
    client.clear_cooldown(name, "another value")
    assert [(v.name, v.cooldown_owner) for v in client.cooldowns(name)] == [(name, "worker-7")]
    for value in (lock.value, None):
        client.clear_cooldown(name, value)
        assert client.cooldowns(name) == []
        client.lock(name, cooldown=3600).acquire().release()


def test_a_detached_lock_is_adopted_by_its_value(client, name):
    with redlock.Client(timeout="5s") as first:
        value = first.lock(name, ttl=60).acquire().detach()
    with pytest.raises(redlock.LostError):
        client.lock(name).adopt("another value")
    client.lock(name).adopt(value).release()
    wait_until(lambda: is_free(client, name))


def test_a_lost_lock_raises_on_leaving_the_block(client, name, caplog):
    with pytest.raises(redlock.LostError, match="oncall"), client.lock(name, ttl=3) as lock:
        redlock.Client(owner="oncall", timeout=5).break_lock(name, lock.value)
        assert lock.wait_lost(PATIENCE_S)
    with pytest.raises(redlock.LostError):
        lock.check()
    with pytest.raises(redlock.LostError):
        lock.extend(1)
    wait_until(lambda: not lock.held and any(r.levelname == "ERROR" for r in caplog.records))
    assert any(name in message and "oncall" in message for message in caplog.messages)


def test_each_error_about_a_loss_gives_its_cause(client, name):
    lock = client.lock(name, max_hold=0.5).acquire()
    assert lock.wait_lost(PATIENCE_S)
    for call in (lock.check, lambda: lock.extend(1), lock.release):
        with pytest.raises(redlock.LostError, match="longest time allowed"):
            call()


def test_a_loss_does_not_hide_the_blocks_own_exception(client, name):
    with pytest.raises(KeyError), client.lock(name, max_hold=0.5) as lock:
        assert lock.wait_lost(PATIENCE_S)
        raise KeyError


def test_a_release_that_reaches_no_quorum_does_not_fail_the_block(name, caplog):
    with redlock.Client(timeout=1) as client, ExitStack() as stack, client.lock(name, ttl=60):
        stack.enter_context(frozen(1, 2))
    assert any(r.levelname == "WARNING" and name in r.message for r in caplog.records)


def test_a_watch_follows_the_holder(client, name):
    views = client.watch(name)
    assert next(views).state is redlock.State.FREE
    with client.lock(name) as lock:
        assert next(v for v in views if v.state is redlock.State.HELD).value == lock.value
    assert next(v for v in views if v.state is redlock.State.FREE).value == ""
    client.close()
    with pytest.raises(redlock.CancelledError):
        list(views)


def test_closing_the_client_ends_waits_and_holds(client, name):
    with redlock.Client(timeout="5s") as closing, client.lock(name), ThreadPoolExecutor() as pool:
        held = closing.lock(f"{name}-held").acquire()
        waiter = pool.submit(closing.lock(name).acquire)
        wait_until(lambda: client.inspect(name).waiters == 1)
        closing.close()
        assert isinstance(waiter.exception(PATIENCE_S), redlock.CancelledError)
    assert held.wait_lost()
    wait_until(lambda: is_free(client, f"{name}-held"))
    with pytest.raises(redlock.CancelledError, match="closed"):
        closing.inspect(name)


def test_a_release_may_race_with_other_calls_on_the_lock(client, name):
    def use(lock):
        with pytest.raises(redlock.LostError):
            while True:
                lock.extend(lock.validity + 1)

    with ThreadPoolExecutor() as pool:
        for _ in range(20):
            lock = client.lock(name).acquire()
            others = [
                pool.submit(use, lock),
                pool.submit(lock.wait_lost),
                pool.submit(lock.release),
            ]
            lock.release()
            for other in others:
                other.result(PATIENCE_S)


def test_the_garbage_collector_releases_nothing(client, name):
    forgotten = weakref.ref(redlock.Client(timeout=5).lock(name, ttl=3600).acquire())
    gc.collect()
    assert_busy(client.lock(name, wait=0))
    forgotten().release()


def test_locks_that_were_left_to_expire_are_collected(client, name):
    first = weakref.ref(client.lock(name, max_hold=0.5).acquire())
    assert first().wait_lost(PATIENCE_S)
    for index in range(max(2 * len(redlock._core.holders), 300)):
        client.lock(f"{name}-{index}", renew=False).acquire()
        if first() is None:
            break
    assert first() is None


def test_acquire_takes_the_arguments_of_a_threading_lock(client, name):
    lock = client.lock(name)
    assert lock.acquire(blocking=False) is True
    for rival in (lock, client.lock(name)):
        assert rival.acquire(False) is False
        assert rival.acquire(timeout=0.02) is False
    assert lock.held
    lock.release()
    assert lock.acquire(True, -1) is True
    with pytest.raises(ValueError):
        client.lock(name).acquire(blocking=False, timeout=1)


def test_a_second_grant_does_not_replace_the_first(client, name):
    with client.lock(name, shared=True) as lock:
        with pytest.raises(redlock.InvalidError, match="for each holder"):
            lock.acquire(blocking=False)
        assert lock.held
    wait_until(lambda: is_free(client, name))


def test_a_decorator_takes_a_new_hold_for_each_call(client, name):
    both_inside = threading.Barrier(2, timeout=PATIENCE_S)

    @client.lock(name, slots=2)
    def work(number):
        both_inside.wait()
        assert_busy(client.lock(name, slots=2, wait=0))
        both_inside.wait()
        return number

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(4))) == [0, 1, 2, 3]
    assert (work.__name__, str(inspect.signature(work))) == ("work", "(number)")


def test_a_decorator_refuses_a_body_that_would_run_later(client, name):
    def generator():
        yield

    async def coroutine():
        pass

    with pytest.raises(TypeError, match="without the lock"):
        client.lock(name)(generator)
    with pytest.raises(TypeError, match="without the lock"):
        client.lock(name)(lambda: coroutine())()

    async def async_generator():
        yield

    async def passes_on():
        return generator()

    def numbered(function):
        return functools.wraps(function)(lambda: enumerate(function()))

    @functools.wraps(print)
    def each():
        yield print()

    class Upload(enumerate):
        read = enumerate.__next__

    async def main():
        for wrapper in (
            lambda: generator(),
            lambda: async_generator(),
            lambda: asyncio.ensure_future(coroutine()),
            numbered(generator),
            numbered(each),
            functools.wraps(generator)(lambda: Upload(generator())),
            lambda: closing(generator()),
            functools.wraps(generator)(lambda: closing(enumerate(generator()))),
            functools.partial(numbered(generator)),
            contextmanager(generator),
            functools.partial(contextmanager(generator)),
            asynccontextmanager(async_generator),
        ):
            with pytest.raises(TypeError, match="without the lock"):
                client.lock(name)(wrapper)()
        with pytest.raises(TypeError, match="without the lock"):
            await client.lock(name)(passes_on)()

    asyncio.run(main())
    for result in [None], io.StringIO(), pathlib.Path(), zipfile.ZipFile(io.BytesIO(), "w"):
        consumes = functools.wraps(generator)(lambda result=result: list(generator()) and result)
        assert client.lock(name)(consumes)() is result


def test_a_lock_that_another_thread_releases_just_then_is_free(client, name, monkeypatch):
    lock = client.lock(name).acquire()
    with monkeypatch.context() as patch:
        patch.setattr(redlock.Lock, "held", property(lambda self: bool(self.release())))
        assert lock.acquire(timeout=PATIENCE_S)
    lock.release()


def test_a_lock_that_has_expired_is_refused_before_it_starts_a_cooldown(client, name):
    lock = client.lock(name, ttl=60, cooldown=3600).acquire()
    client.clear_cooldown(name)
    client.break_lock(name)
    with pytest.raises(redlock.LostError):
        lock.extend(60)
    with pytest.raises(redlock.InvalidError, match="in use"):
        lock.acquire(blocking=False)
    assert not client.inspect(name).cooldown


def test_a_decorator_refuses_reentry_which_would_let_all_threads_in(client, name):
    with pytest.raises(redlock.InvalidError, match="all threads"):
        client.lock(name, reentry=1)(print)


def test_a_busy_error_names_the_holder(client, name):
    with redlock.Client(owner="worker-7", timeout=5) as other, other.lock(name):
        with pytest.raises(redlock.BusyError, match="worker-7") as caught:
            client.lock(f"{name}-free", name, wait=0).acquire()
        assert caught.value.holder == "worker-7"


def test_a_thread_that_waits_for_itself_is_told(client, name, caplog):
    outer = client.lock(name).acquire()

    def rescue():
        try:
            wait_until(lambda: any("deadlock" in m and name in m for m in caplog.messages))
        finally:
            outer.release()

    with ThreadPoolExecutor() as pool:
        rescued = pool.submit(rescue)
        with client.lock(name):
            rescued.result()


def test_an_election_has_one_leader_and_then_the_next(client, name):
    with redlock.Client(timeout=5) as other:
        first, second = client.election(name, ttl=60), other.election(name, ttl=60)
        assert client.election(name, ttl=60) is first
        wait_until(lambda: first.is_leader)
        with frozen(1, 2, 3):
            assert (first.is_leader, second.is_leader) == (True, False)
        wait_until(lambda: client.inspect(name).waiters == 1)
        first.resign()
        wait_until(lambda: second.is_leader)
        assert not first.is_leader
        assert second.fence > first.fence > 0
    assert not second.is_leader
    wait_until(lambda: first.is_leader)


def test_a_leader_that_lost_its_lock_stands_again(client, name):
    election = client.election(name, ttl=1)
    wait_until(lambda: election.is_leader)
    term = election.fence
    client.break_lock(name)
    wait_until(lambda: election.is_leader and election.fence > term)


def test_one_lock_object_is_one_holder(client, name):
    with client.lock(name, shared=True) as lock:
        with pytest.raises(redlock.InvalidError, match="for each holder"):
            lock.acquire()
        assert lock.held


def test_too_few_nodes_are_named_in_the_error_and_the_log(name, caplog):
    error = pytest.raises(redlock.NoQuorumError, match="/nonexistent/redis.sock")
    with redlock.Client([DEAD_NODE]) as client, error:
        client.lock(name, wait=0).acquire()
    assert any("/nonexistent" in message for message in caplog.messages)
    assert {record.name for record in caplog.records} == {"redlock"}


REFUSED = {
    "a NUL in a name": (redlock.InvalidError, {"name": "a\0b"}),
    "an empty name": (redlock.InvalidError, {"name": ""}),
    "a name of bytes": (TypeError, {"name": b"job"}),
    "a wait that C would take for ever": (redlock.InvalidError, {"wait": -0.001}),
    "a ttl that is not a number": (redlock.InvalidError, {"ttl": math.nan}),
    "a ttl as text": (TypeError, {"ttl": "10s"}),
    "an endless ttl": (redlock.InvalidError, {"ttl": math.inf}),
    "slots that would wrap round to 0": (redlock.InvalidError, {"slots": 2**64}),
    "a ttl of True": (TypeError, {"ttl": True}),
    "a flag as text": (TypeError, {"shared": "false"}),
    "a fraction of a slot": (TypeError, {"slots": 1.5}),
    "a token for a reader": (redlock.InvalidError, {"shared": True, "fence": True}),
}


@pytest.mark.parametrize("error, arguments", REFUSED.values(), ids=REFUSED)
def test_a_bad_argument_is_refused(client, name, error, arguments):
    with pytest.raises(error):
        client.lock(**{"name": name, **arguments}).acquire()


def test_nothing_is_left_after_many_cycles(client, name):
    def usage():
        return len(os.listdir("/proc/self/fd")), threading.active_count()

    def cycle():
        with client.lock(name, wait=math.inf) as lock:
            lock.wait_lost(0)

    cycle()
    before = usage()
    for _ in range(100):
        cycle()
    assert usage()[0] - before[0] < 10  # the library may open a node's second connection
    assert usage()[1] == before[1]
