"""A slow lane shares its time by trace."""

import asyncio

import numpy as np

from spanscore.evaluators.models import Models, ModelSettings
from spanscore.scoring import fair_queue
from spanscore.scoring.fair_queue import Account, FairQueue, current_account
from spanscore.scoring.shared_models import SharedModels


async def side_by_side(*coroutines, sizes=None):
    """Each is the work of one trace, the oldest first."""
    tasks = []
    for number, coroutine in enumerate(coroutines):
        current_account.set(Account(number, sizes[number] if sizes else 1))
        tasks.append(asyncio.create_task(coroutine))
    return await asyncio.gather(*tasks)


def order_of_turns(monkeypatch, **turns):
    """Each trace asks for all its turns at once, as many as its size, and each takes a second."""
    queue, order = FairQueue(1), []

    class Clock:
        def monotonic():
            return len(order)

    async def take(name):
        async with queue.turn():
            order.append(name)

    async def take_all(name, count):
        await asyncio.gather(*(take(name) for _ in range(count)))

    monkeypatch.setattr(fair_queue, "time", Clock)
    asyncio.run(side_by_side(*map(take_all, turns, turns.values()), sizes=[*turns.values()]))
    return order


def test_a_light_trace_does_not_wait_for_the_heavy_ones_before_it(monkeypatch):
    order = order_of_turns(monkeypatch, **{f"heavy{n}": 30 for n in range(20)}, light=3)
    assert len(order) == 603 and "light" in order[:2] and order[:32].count("light") == 3


def test_light_traces_leave_the_oldest_a_quarter_of_the_time(monkeypatch):
    order = order_of_turns(monkeypatch, heavy=10, **{f"light{n}": 1 for n in range(100)})
    assert order[:42].count("heavy") == 10


def test_turns_that_are_cancelled_leave_the_queue_free():
    async def scene(queue):
        async def hold():
            async with queue.turn():
                await asyncio.Event().wait()

        for _ in range(2):
            tasks = [asyncio.create_task(hold()) for _ in range(3)]
            await asyncio.sleep(0.001)
            assert all(task.cancel() for task in tasks)
        async with asyncio.timeout(10), queue.turn():
            return all(task.cancelled() for task in tasks)

    assert asyncio.run(scene(FairQueue(1)))


def test_a_long_call_to_a_model_goes_in_pieces_and_keeps_its_order(monkeypatch):
    read = []

    async def numbers(_, texts):
        read.extend(texts)
        await asyncio.sleep(0.001)
        return np.array([int(text) for text in texts])

    monkeypatch.setattr(Models, "embed", numbers)
    models, texts = SharedModels(ModelSettings(threads=1)), [f"{n:4000}" for n in range(50)]
    long, short = asyncio.run(side_by_side(models.embed(texts), models.embed(["-1"])))
    assert (list(long), list(short)) == (list(range(50)), [-1])
    assert read.index("-1") < 10
