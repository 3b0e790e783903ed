"""Ingest speed, size on disk and query times: python -m benchmarks.ingest [--traces N]"""

import argparse
import itertools
import random
import tempfile
import time
from pathlib import Path

import psutil

from tests.building import agent, id_of, llm, request, retriever, tool, trace
from tests.running import Served

BATCH_SPANS = 512
QUERIES = {
    "one trace's spans": "SELECT * FROM spans WHERE trace_id = '{trace_id}'",
    "the newest 50 spans": "SELECT * FROM spans ORDER BY start_time DESC LIMIT 50",
    "mean of each score": "SELECT name, avg(score) FROM scores GROUP BY name",
    "mean of an attribute": (
        "SELECT avg((attributes->>'eval.function_choice.score')::DOUBLE) FROM spans "
        "WHERE kind = 'llm'"
    ),
}


def agent_traces(count):
    """Six spans of about 2 KB each, in made-up words that compress as prose does."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(8000)]
    weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(words))))

    def prose(length):
        return " ".join(rng.choices(words, cum_weights=weights, k=length)) + "."

    for _ in range(count):
        number = str(rng.randrange(10**7, 10**8))
        question, answer = f"What is the status of order {number}? {prose(30)}", prose(80)
        call = {"name": "order_status", "arguments": {"order_number": number}}
        yield trace(
            agent(question, answer),
            llm(call, question=question, tokens=rng.randrange(2000)) | {"prompt": prose(120)},
            {"http.request.method": "GET", "url.full": f"https://shop.example/orders/{number}"},
            tool(call, prose(60)),
            retriever(question, [prose(90) for _ in range(4)]),
            llm(question=question, text=answer, tokens=rng.randrange(2000))
            | {"prompt": prose(120)},
        )


def timed(action, *arguments):
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def measure(server, traces):
    spans = (span for spans in agent_traces(traces) for span in spans)
    batches = iter(lambda: list(itertools.islice(spans, BATCH_SPANS)), [])
    bodies = [request(batch).SerializeToString() for batch in batches]
    total = traces * 6

    def export(body):
        if (reply := server.post("/v1/traces", body)).status != 200:
            raise RuntimeError(f"the collector answered {reply.status}: {reply.body!r}")

    waits = [timed(export, body) for body in bodies]
    print(f"{total:,} spans of {sum(map(len, bodies)) / total:,.0f} bytes")
    print(f"{total / sum(waits):,.0f} spans/s acknowledged; slowest request {max(waits):.2f} s")
    print(f"{timed(server.flush):.1f} s more until all were assembled and scored")
    collector = psutil.Process(server.process.pid)
    memory = sum(process.memory_info().rss for process in (collector, *collector.children()))
    print(f"{memory / 2**20:,.0f} MiB of memory in all processes")

    fresh = next(agent_traces(1))
    server.send(fresh)
    began = time.monotonic()
    while not server.rows("1", "traces", fresh):
        time.sleep(0.02)
    print(f"{time.monotonic() - began:.2f} s from a new trace's acknowledgement to its results")
    for name, query in QUERIES.items():
        print(f"{timed(server.sql, query.format(trace_id=id_of(fresh))):.2f} s for {name}")
    server.stop()
    print(f"{server.db.stat().st_size / total:,.0f} bytes a span on disk")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=20_000)
    parser.add_argument("--evaluators", default="none")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        running = Served(Path(folder), "--evaluators", options.evaluators)
        running.timeout = None
        try:
            measure(running, options.traces)
        finally:
            running.kill()
