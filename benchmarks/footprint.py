"""The time of --help, and the memory of all processes: idle, and under rising loads."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from statistics import median

from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import filled, megabytes, memory_watched, over_http, serving
from benchmarks.queries import SLOW_QUERIES
from support import traffic
from support.process import Served, command

_SETTLE_SECONDS = 3
_SENDERS = 2
# About 59 MB, near the default limit on a request.
_LARGE_TRACES = 6000
_HEAVY_QUERIES = (
    SLOW_QUERIES["A text search of attributes"],
    "SELECT * FROM spans LIMIT 100000",
    "SELECT len(list(attributes)) FROM spans",
    "SELECT content, count(*) FROM documents JOIN traces USING (trace_id) GROUP BY input, content",
)


def overload(server: Served, shares: list[list[bytes]], queries: Sequence[str]) -> Counter[int]:
    """Each share has a sender. Returns the queries' statuses: some are meant to reach a limit."""
    statuses: Counter[int] = Counter()
    sent = threading.Event()

    def sender(bodies: list[bytes]) -> None:
        with over_http(server.port) as send:
            for body in bodies:
                send(body)

    def asker(sql: str) -> None:
        while not sent.is_set():
            statuses[server.api("sql", {"sql": sql}).status] += 1

    with ThreadPoolExecutor(len(shares) + len(queries)) as threads:
        asking = threads.map(asker, queries)
        try:
            list(threads.map(sender, shares))
        finally:
            sent.set()
        list(asking)
    return statuses


def _shares(seeds: Iterator[int], traces: int, batch_spans: int) -> list[list[bytes]]:
    made = (traffic.traces(traces, seed) for seed in islice(seeds, _SENDERS))
    return [list(traffic.bodies(source, batch_spans)) for source in made]


def peaks(server: Served, shrink: int) -> None:
    """The models are at work throughout."""
    seeds, statuses = count(1), Counter[int]()
    for name, queries, large in (
        ("two senders at full speed", (), False),
        ("and four heavy queries", _HEAVY_QUERIES, False),
        ("and two requests near the size limit", _HEAVY_QUERIES, True),
    ):
        shares = _shares(seeds, 2500 // shrink, traffic.BATCH_SPANS)
        if large:
            shares += _shares(seeds, _LARGE_TRACES // shrink, _LARGE_TRACES * traffic.SPANS_A_TRACE)
        with memory_watched(server) as readings:
            statuses += overload(server, shares, queries)
            time.sleep(_SETTLE_SECONDS)
        show(f"  peak: {name}", max(readings), "MB", most=1500)
    show("Heavy queries answered meanwhile", statuses.pop(200, 0))
    show("  stopped at a limit", statuses.total())


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    show("spanscore --help", median(timed(command, "--help") for _ in range(7)), "s", most=0.3)
    with filled(options.db, quick=options.quick) as db, serving(db=db) as server:
        time.sleep(_SETTLE_SECONDS)
        show("Memory when idle, before models load", megabytes(server), "MB", most=300)
        server.scored(*traffic.traces(10))
        show("  with models loaded", megabytes(server), "MB")
        peaks(server, shrink=25 if options.quick else 1)


if __name__ == "__main__":
    main()
