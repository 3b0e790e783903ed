"""The time of --help, and the memory of all processes: idle, and under every load at once."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import traffic
from benchmarks.figures import flags, show, timed
from benchmarks.queries import EVERY_ATTRIBUTE
from benchmarks.serving import filled, megabytes, memory_watched, over_http, serving
from tests.building import request
from tests.running import Served, command

_SETTLE_SECONDS = 3
_SENDERS = 2
# About 55 MB, near the default limit on a request.
_LARGE_REQUEST_SPANS = 36_000
_HEAVY_QUERIES = (
    EVERY_ATTRIBUTE,
    "SELECT * FROM spans LIMIT 100000",
    "SELECT len(list(attributes)) FROM spans",
    "SELECT content, count(*) FROM documents JOIN traces USING (trace_id) GROUP BY input, content",
)


def overload(server: Served, traces: int, large_spans: int) -> Counter[int]:
    """Returns the statuses of the queries, some of which are meant to reach a limit."""
    shares = [list(traffic.bodies(traffic.traces(traces, seed))) for seed in range(_SENDERS)]
    shares += [[_large(large_spans, seed)] for seed in range(_SENDERS, 2 * _SENDERS)]
    statuses: Counter[int] = Counter()
    sent = threading.Event()

    def sender(bodies: list[bytes]) -> None:
        with over_http(server.port) as send:
            for body in bodies:
                send(body)

    def asker(sql: str) -> None:
        while not sent.is_set():
            statuses[server.api("sql", {"sql": sql}).status] += 1

    with ThreadPoolExecutor(len(shares) + len(_HEAVY_QUERIES)) as threads:
        asking = threads.map(asker, _HEAVY_QUERIES)
        try:
            list(threads.map(sender, shares))
        finally:
            sent.set()
        list(asking)
    return statuses


def _large(spans: int, seed: int) -> bytes:
    made = traffic.traces(spans // traffic.SPANS_A_TRACE, seed)
    return request([span for trace in made for span in trace]).SerializeToString()


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    show("spanscore --help", median(timed(command, "--help") for _ in range(7)), "s", most=0.3)
    with filled(options.db, quick=options.quick) as db, serving(db=db) as server:
        time.sleep(_SETTLE_SECONDS)
        show("Memory when idle, before models load", megabytes(server), "MB", most=300)
        server.scored(*traffic.traces(10, seed=2 * _SENDERS))
        show("  with models loaded", megabytes(server), "MB")
        shrink = 10 if options.quick else 1
        with memory_watched(server) as readings:
            statuses = overload(server, 5000 // shrink, _LARGE_REQUEST_SPANS // shrink)
            time.sleep(_SETTLE_SECONDS)
        show("  at the peak, under every load at once", max(readings), "MB", most=1500)
        show("  heavy queries answered meanwhile", statuses.pop(200, 0))
        show("  heavy queries stopped at a limit", statuses.total())


if __name__ == "__main__":
    main()
