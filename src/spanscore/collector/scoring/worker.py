"""A worker process. It has no database: batches come in, and rows go out, over one socket."""

import asyncio
import gc
import logging
import os
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

from spanscore.collector.scoring.batch import Batch
from spanscore.collector.scoring.jobs import Pulse
from spanscore.collector.scoring.stalls import Stalls
from spanscore.evaluators.lanes import Lane, current_lane
from spanscore.storage.ceiling import lift_inherited_limit


def serve(collector: "Connection[Any, Any]", pulse: Pulse) -> None:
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
    stalls = Stalls(pulse, settings.limits.evaluator_seconds)
    gc.freeze()
    gc.set_threshold(50_000)
    with asyncio.Runner() as runner:
        while True:
            batch = Batch(collector.recv(), rules, lane, stalls)
            with stalls.armed():
                questions = batch.read()
            collector.send(questions)
            contexts = collector.recv()
            with stalls.armed():
                results = runner.run(batch.score(contexts))
            collector.send(results)
            # Or two batches would be in memory while the next is received.
            del batch, results


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])), Pulse(int(sys.argv[2])))
    except (EOFError, ConnectionError):
        os._exit(0)
