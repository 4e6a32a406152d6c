"""Locks from tasks."""

import asyncio
import gc
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE_S, is_free, output_of, wait_until

import redlock


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE_S))


def new_loop():
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)  # about tasks that are destroyed unfinished
    return loop


def test_many_tasks_wait_without_a_thread_or_a_descriptor_each(client, name):
    history = []

    def usage():
        return len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))

    async def work():
        async with client.lock(name, fence=True) as lock:
            history.append(lock.fence)
            await asyncio.sleep(0)
            history.append(lock.fence)

    async def main():
        async with client.lock(name):
            before = usage()
            tasks = [asyncio.create_task(work()) for _ in range(300)]
            await asyncio.sleep(0)  # each runs up to its wait
            assert usage() - before < 20
        await asyncio.gather(*tasks)

    run(main())
    assert history == sorted(history)
    assert len(set(history)) == 300


def test_loops_in_several_threads_share_a_client(client, name):
    async def main():
        async with client.lock(name, fence=True) as lock:
            await lock.extend_async(3600)
            assert lock.validity > 3000
        return lock.fence

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: run(main()), range(20)))) == 20


def test_each_failure_of_a_batch_has_its_own_message(client, name):
    names = [f"{name}-{index}." for index in range(10)]

    async def main():
        async with client.lock(*names):
            tries = (client.lock(each, wait=0).acquire_async() for each in names)
            return await asyncio.gather(*tries, return_exceptions=True)

    for each, error in zip(names, run(main())):
        assert isinstance(error, redlock.BusyError)
        assert each in str(error)


@pytest.mark.parametrize("others_wait", [False, True], ids=["alone", "beside another waiter"])
def test_a_task_cancelled_at_any_moment_leaves_no_lock(client, name, others_wait):
    generator = random.Random(1)
    locks = [client.lock(f"{name}-{index}", ttl=3600) for index in range(150)]

    async def work(lock):
        async with lock:
            await asyncio.sleep(0)

    async def main():
        async with client.lock(name) as outer:
            other = asyncio.create_task(outer.wait_lost_async(None if others_wait else 0))
            for lock in locks:
                task = asyncio.create_task(work(lock))
                await asyncio.sleep(generator.choice([0, 0.0001]))
                for _ in range(generator.randrange(40)):
                    await asyncio.sleep(0)
                task.cancel()
                await asyncio.wait([task])
            for lock in locks:
                async with client.lock(*lock.names):
                    assert not lock.held
        await other

    run(main())


def test_a_cancelled_waiter_leaves_the_queue(client, name):
    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(client.lock(name).acquire_async(), 0.1)

    with client.lock(name):
        run(main())
        wait_until(lambda: client.inspect(name).waiters == 0)
    wait_until(lambda: is_free(client, name))


def test_a_lost_lock_wakes_its_task_and_raises_on_leaving_the_block(client, name):
    async def main():
        async with client.lock(name, ttl=1.5) as lock:
            assert not await lock.wait_lost_async(0.01)
            client.break_lock(name)
            assert await lock.wait_lost_async()

    with pytest.raises(redlock.LostError, match=name):
        run(main())


def test_a_task_that_never_yields_sees_its_loss(client, name):
    async def main():
        lock = await client.lock(name, max_hold=0.5).acquire_async()
        wait_until(lambda: not lock.held)
        assert await lock.wait_lost_async(0)

    run(main())


def test_closing_the_client_ends_a_wait_and_the_block(client, name):
    async def main():
        async with client.lock(name):
            waiter = asyncio.create_task(client.lock(name).acquire_async())
            await asyncio.sleep(0)
            client.close()
            with pytest.raises(redlock.CancelledError):
                await waiter

    with pytest.raises(redlock.LostError):
        run(main())


def test_a_watch_follows_the_holder(client, name):
    async def next_in(state, views):
        async for view in views:
            if view.state is state:
                return view
        return None

    async def main():
        views = client.watch_async(name)
        await next_in(redlock.State.FREE, views)
        async with client.lock(name) as lock:
            assert (await next_in(redlock.State.HELD, views)).value == lock.value
        await next_in(redlock.State.FREE, views)
        await views.aclose()

    run(main())


def test_a_task_cancelled_before_its_body_starts_no_cooldown(client, name):
    generator = random.Random(1)
    cancelled = [f"{name}-{index}" for index in range(100)]

    async def work(each):
        async with client.lock(each, cooldown=3600):
            cancelled.remove(each)

    async def main():
        for each in cancelled.copy():
            task = asyncio.create_task(work(each))
            for _ in range(generator.randrange(1, 12)):
                await asyncio.sleep(0)
                time.sleep(generator.choice([0, 0.0005]))  # so that a grant comes between turns
            task.cancel()
            await asyncio.wait([task])

    run(main())
    assert cancelled
    wait_until(lambda: not any(client.inspect(each).cooldown for each in cancelled))


@pytest.mark.parametrize("cooldown", [0, 3600], ids=["plain", "with a cooldown"])
@pytest.mark.parametrize("is_granted", [False, True], ids=["waiting", "granted as it stood still"])
def test_a_waiter_whose_loop_has_closed_takes_no_lock(client, name, cooldown, is_granted):
    loop = new_loop()
    with client.lock(name) as holder:
        task = loop.create_task(client.lock(name, cooldown=cooldown).acquire_async())
        loop.run_until_complete(asyncio.sleep(0))
        wait_until(lambda: client.inspect(name).waiters == 1)
        if is_granted:
            holder.release()
            wait_until(lambda: client.counters().held_now == 1)
        loop.close()
    assert client.lock(name, cooldown=3600).acquire(timeout=PATIENCE_S)
    assert not task.done()


def test_a_task_that_is_destroyed_inside_its_block_releases(client, name):
    async def work():
        async with client.lock(name, ttl=3600):
            loop.stop()
            await loop.create_future()

    loop = new_loop()
    loop.create_task(work())
    loop.run_forever()
    loop.close()
    gc.collect()
    wait_until(lambda: is_free(client, name))


def test_waits_for_a_loss_that_time_out_leave_nothing(client, name):
    def requests():
        return sum(hub._dispatcher.pending for hub in redlock._loop.Hub._open.values())

    async def main():
        async with client.lock(name) as lock:
            before = requests()
            for _ in range(50):
                assert await asyncio.gather(*map(lock.wait_lost_async, (0, 0.001))) == [False] * 2
            assert requests() == before + 1
        assert await lock.wait_lost_async()
        async with lock:
            assert not await lock.wait_lost_async(0.001)

    run(main())


def test_a_decorator_holds_the_lock_while_a_coroutine_runs(client, name):
    @client.lock(name)
    async def work(number):
        await asyncio.sleep(0)
        assert await client.lock(name).acquire_async(blocking=False) is False
        with pytest.raises(redlock.BusyError, match=f"held by .*:{os.getpid()}"):
            await client.lock(name, wait=0).acquire_async()
        return number

    async def main():
        return await asyncio.gather(work(1), work(2))

    assert run(main()) == [1, 2]


def test_a_task_is_told_when_it_waits_for_itself_but_not_for_another(client, name, caplog):
    async def nest():
        async with client.lock(f"{name}-own"), client.lock(f"{name}-own"):
            pass

    async def main():
        async with client.lock(name):
            tasks = [
                asyncio.create_task(each) for each in (client.lock(name).acquire_async(), nest())
            ]
            while not any("-own" in message for message in caplog.messages):
                await asyncio.sleep(0.01)
            for task in tasks:
                task.cancel()

    run(main())
    assert len([m for m in caplog.messages if m.startswith("deadlock: this task")]) == 1


def test_a_call_that_blocks_the_loop_is_told_of_a_task_ahead_of_it(start_script):
    process = start_script("""
        import asyncio, logging, os
        class Leave(logging.Handler):
            def emit(self, record):
                if "deadlock" in record.getMessage():
                    print(record.getMessage())
                    os._exit(0)
        logging.getLogger("redlock").addHandler(Leave())
        async def main():
            task = asyncio.create_task(client.lock(name).acquire_async())
            await asyncio.sleep(0)
            client.lock(name).acquire()
        asyncio.run(main())
    """)
    assert "once a task of its loop is granted it" in output_of(process)


def test_a_task_of_a_parent_or_of_a_closed_loop_is_ahead_of_nobody(start_script):
    process = start_script("""
        import asyncio, logging, os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # about fork with threads
        class Tell(logging.Handler):
            def emit(self, record):
                if "deadlock" in record.getMessage():
                    print(record.getMessage(), flush=True)
        logging.getLogger("redlock").addHandler(Tell())
        def wait_for_a_second():
            client.lock(name, ttl=1, renew=False).acquire().detach()
            client.lock(name).acquire().release()
        held, loop = client.lock(name + "-held").acquire(), asyncio.new_event_loop()
        task = loop.create_task(client.lock(name, name + "-held").acquire_async())
        loop.run_until_complete(asyncio.sleep(0))
        read, write = os.pipe()
        if os.fork() == 0:
            os.read(read, 1)
            wait_for_a_second()
            os._exit(0)
        loop.close()
        wait_for_a_second()
        os.write(write, b"x")
        print(os.wait()[1])
    """)
    assert output_of(process) == "0\n"


def test_the_loop_delivers_the_log_of_a_task_that_makes_no_call(client, name, caplog):
    async def main():
        async with client.lock(name, max_hold=0.3):
            while not any(name in message for message in caplog.messages):
                await asyncio.sleep(0.01)

    with pytest.raises(redlock.LostError):
        run(main())
