"""A worker process. It has no database: batches come in, and rows go out, over one socket."""

import asyncio
import gc
import logging
import os
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

from spanscore.evaluators.judge import Judge
from spanscore.evaluators.lanes import Lane, current_lane
from spanscore.evaluators.models import Models
from spanscore.evaluators.runner import ModelUnavailable
from spanscore.scoring.batch import JobBatch
from spanscore.scoring.jobs import Heartbeat, ModelTask
from spanscore.scoring.jobs_in_hand import JobsInHand
from spanscore.scoring.shared_models import SharedJudge, SharedModels
from spanscore.scoring.time_limit import TimeLimit
from spanscore.storage.query.process_memory import lift_inherited_limit
from spanscore.util.machine import return_freed_memory


def serve(collector: "Connection[Any, Any]", heartbeat: Heartbeat) -> None:
    # The collector decides when work stops, even if a signal goes to the whole process group.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    lift_inherited_limit()
    logging.basicConfig(format="%(message)s")
    settings, database, lane = collector.recv()
    current_lane.set(lane)
    # Acknowledging spans comes before scoring them, and cheap scores before slow ones.
    os.nice(2 if lane is Lane.QUICK else 10)
    models = (Models if lane is Lane.QUICK else SharedModels)(settings.models)
    judges = Judge if lane is Lane.QUICK else SharedJudge
    rules = {rule.name: rule for rule in settings.rules(database, models, judges)}
    time_limit = TimeLimit(heartbeat, settings.limits.evaluator_seconds)
    in_hand = JobsInHand(
        lambda jobs: JobBatch(jobs, rules, settings.tools, lane, time_limit), lane, time_limit
    )
    gc.freeze()
    gc.set_threshold(50_000)
    has_had_large = False
    with asyncio.Runner() as runner:
        while True:
            if callable(jobs := collector.recv()):
                collector.send(runner.run(_attempt(jobs, models, time_limit)))
                del jobs
                return_freed_memory()
                continue
            has_had_large |= any(job.trace.is_large for job in jobs)
            with time_limit.armed():
                questions = in_hand.take(jobs)
            collector.send(questions)
            contexts = collector.recv()
            with time_limit.armed():
                progress = runner.run(in_hand.advance(contexts))
            collector.send(progress)
            is_idle = not progress.unfinished
            # Or two batches would be in memory while the next is received.
            del jobs, progress
            if has_had_large and is_idle:
                gc.collect()
                return_freed_memory()


async def _attempt(task: ModelTask[Any], models: Models, time_limit: TimeLimit) -> Any:
    ticking = asyncio.create_task(time_limit.tick())
    try:
        return await task(models)
    except ModelUnavailable as error:
        return error
    finally:
        ticking.cancel()


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])), Heartbeat(int(sys.argv[2])))
    except (EOFError, ConnectionError):
        os._exit(0)
