"""Scoring in a running collector: its rate without models, and the time until scores are seen."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.figures import flags, percentile, show, timed
from benchmarks.measured_server import MODEL_FREE, count, cpu_seconds, over_http, serving
from spanscore.evaluators.registry import DEFAULTS
from support import traffic
from support.process import Served
from support.spans import id_of

# Nothing is scored before the flush, so ingest and scoring can be timed apart.
HELD_BACK = "[limits]\nquiet_seconds = 3600\nidle_seconds = 3600"
_TRACES_A_SECOND = 2
_WARM_UP_TRACES = 5
_POLL_SECONDS = 0.1


class Rates(NamedTuple):
    spans: float
    traces: float
    traces_by_cpu: float


def rates(server: Served, traces: int) -> Rates:
    """For a server that runs `MODEL_FREE` with `HELD_BACK`. Ground truth spares it any model."""
    server.scored(*traffic.traces(_WARM_UP_TRACES, seed=1, with_truth=True))
    bodies = list(traffic.bodies(traffic.traces(traces, with_truth=True)))
    chosen = "scores WHERE name = 'function_choice' AND status = 'scored'"
    earlier = count(server, chosen)
    with over_http(server.port) as send:
        sending = sum(timed(send, body) for body in bodies)
    before = cpu_seconds(server)
    scoring = timed(server.flush)
    spent = cpu_seconds(server) - before
    if (scored := count(server, chosen) - earlier) != traces:
        raise RuntimeError(f"{scored} of {traces} traces were scored")
    return Rates(traces * traffic.SPANS_A_TRACE / sending, traces / scoring, traces / spent)


def delays(server: Served, traces: int) -> list[float]:
    """From each trace's acknowledgement until a query shows a result of every default evaluator."""
    server.scored(*traffic.traces(_WARM_UP_TRACES, seed=1))
    acknowledged: dict[str, float] = {}
    seen: dict[str, float] = {}

    def sender() -> None:
        began = time.monotonic()
        for place, spans in enumerate(traffic.traces(traces)):
            time.sleep(max(0, began + place / _TRACES_A_SECOND - time.monotonic()))
            server.send(spans)
            acknowledged[id_of(spans)] = time.monotonic()

    done = f"SELECT trace_id FROM scores GROUP BY 1 HAVING count(DISTINCT name) = {len(DEFAULTS)}"
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(sender)
        while not sending.done() or acknowledged.keys() - seen.keys():
            time.sleep(_POLL_SECONDS)
            for [trace_id] in server.sql(done):
                seen.setdefault(trace_id, time.monotonic())
        sending.result()
    return [seen[trace_id] - at for trace_id, at in acknowledged.items()]


def main() -> None:
    quick = flags(__doc__).parse_args().quick
    with serving(MODEL_FREE, config=HELD_BACK) as server:
        found = rates(server, 1000 if quick else 8000)
    show("Assembly and three evaluators that need no model", found.traces, "traces/s")
    show("  for each CPU-second of all processes", found.traces_by_cpu, "traces", least=500)
    with serving() as server:
        waited = delays(server, 10 if quick else 60)
        show("Acknowledgement to all default scores, median", percentile(waited, 50), "s")
        show("  95th percentile", percentile(waited, 95), "s", most=3)
        traces = 10 if quick else 100
        seconds = timed(server.scored, *traffic.traces(traces, seed=2))
        show(
            "All default evaluators, four documents a trace", traces / seconds, "traces/s", least=10
        )


if __name__ == "__main__":
    main()
