"""A worker process. It has no database: batches come in, and rows go out, over one socket."""

import asyncio
import gc
import logging
import os
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

from spanscore.evaluators.lanes import Lane, current_lane
from spanscore.scoring.batch import JobBatch
from spanscore.scoring.jobs import Heartbeat
from spanscore.scoring.time_limit import TimeLimit
from spanscore.storage.query.process_memory import lift_inherited_limit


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
    rules = {rule.name: rule for rule in settings.rules(database)}
    time_limit = TimeLimit(heartbeat, settings.limits.evaluator_seconds)
    gc.freeze()
    gc.set_threshold(50_000)
    with asyncio.Runner() as runner:
        while True:
            batch = JobBatch(collector.recv(), rules, settings.tools, lane, time_limit)
            with time_limit.armed():
                questions = batch.read()
            collector.send(questions)
            contexts = collector.recv()
            with time_limit.armed():
                results = runner.run(batch.score(contexts))
            collector.send(results)
            # Or two batches would be in memory while the next is received.
            del batch, results


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])), Heartbeat(int(sys.argv[2])))
    except (EOFError, ConnectionError):
        os._exit(0)
