"""Locks from tasks."""

import asyncio
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE_S, is_free, wait_until

import redlock


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE_S))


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
def test_a_task_cancelled_at_any_moment_leaves_no_lock(client, name, others_wait, caplog):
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
    assert not any("garbage" in message for message in caplog.messages)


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
