"""Wide searches, long runs and runs that pause: what they cost, and how long others wait."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks import measured_server
from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import cpu_seconds, memory_watched, over_http, serving
from spanscore.evaluators.registry import DEFAULTS
from support import traffic
from support.heavy_traces import bodies, coding_run, wide_search
from support.process import Served, eventually

# A run's pauses are just over these, so that the benchmark takes a minute and not two hours.
_SHORT_WAITS = "[limits]\nquiet_seconds = 0.15\nidle_seconds = 0.15"
_PAUSE_SECONDS = 0.3
_HEAD_START_SECONDS = 1.5
_seeds = count(1)


def send(server: Served, spans: Iterable[Span]) -> None:
    with over_http(server.port) as post:
        for body in bodies(spans):
            post(body)


def small_trace_wait(server: Served) -> float:
    """From its acknowledgement until it has a result of every default evaluator."""
    server.send(spans := next(traffic.traces(seed=next(_seeds))))

    def is_scored() -> bool:
        time.sleep(0.1)
        return server.rows("count(DISTINCT name)", "scores", spans) == [[len(DEFAULTS)]]

    return timed(eventually, is_scored, 600)


def warm_up(server: Served) -> None:
    server.scored(*traffic.traces(5, seed=next(_seeds)))


def wide_searches(scale: int) -> None:
    for traces, documents in dict.fromkeys([(2, 200), (2 * scale, 200), (2, 200 * scale)]):
        with serving() as server:
            warm_up(server)
            before = cpu_seconds(server)
            send(server, [span for n in range(traces) for span in wide_search(n, documents)])
            time.sleep(_HEAD_START_SECONDS)
            title = f"A small trace's wait behind {traces} of {documents:,} documents"
            show(title, small_trace_wait(server), "s", most=4)
            server.flush()
            show("  CPU time for them all", cpu_seconds(server) - before, "s")


def long_run(calls: int, window: int, scale: int, *, as_json: bool) -> None:
    with serving() as server, memory_watched(server) as readings:
        before = cpu_seconds(server)
        send(server, coding_run(calls, window, as_json=as_json))
        stored = cpu_seconds(server)
        server.flush()
        spent = cpu_seconds(server) - before
        scored = "scores WHERE name = 'parameter_extraction' AND status = 'scored'"
        title = f"{calls:,} calls with {window:,} KB of history{' as JSON' * as_json}: scored"
        show(title, measured_server.count(server, scored), "calls", least=calls)
        failed = measured_server.count(server, "scores WHERE status = 'failed'")
        show("  results that are errors", failed, most=0)
        show("  CPU time of all processes", spent, "s", most=60 * scale)
        show("  of that, to receive it", stored - before, "s")
        show("  peak memory of all processes", max(readings), "MB", most=1500 * scale)


def behind_long_run(calls: int) -> None:
    with serving() as server, memory_watched(server) as readings, ThreadPoolExecutor(1) as thread:
        warm_up(server)
        send(server, coding_run(calls, 100))
        flushing, waits = thread.submit(server.flush), []
        while not waits or not flushing.done():
            waits.append(small_trace_wait(server))
        flushing.result()
        show(f"The longest wait of a small trace behind {calls:,} calls", max(waits), "s", most=4)
        show("  peak memory of all processes", max(readings), "MB")


def paused_run(steps: int) -> None:
    def cost(deliver: Callable[[Served, list[Span]], None]) -> tuple[float, list]:
        with serving(config=_SHORT_WAITS) as server:
            server.scored(list(coding_run(3, 100)))
            spans, before = list(coding_run(steps, 100)), cpu_seconds(server)
            deliver(server, spans)
            server.flush()
            spent, shown = cpu_seconds(server) - before, "status, passed, score, explanation"
            return spent, [server.scores(spans, name, shown) for name in DEFAULTS]

    def with_pauses(server: Served, spans: list[Span]) -> None:
        for at in range(0, len(spans), 2):
            send(server, spans[at : at + 2])
            time.sleep(_PAUSE_SECONDS)

    (once, verdicts), (paused, final_verdicts) = cost(send), cost(with_pauses)
    if verdicts != final_verdicts:
        raise RuntimeError("the run's verdicts depend on its pauses")
    show(f"A run of {steps:,} steps, sent at once: CPU time", once, "s")
    show("  with a pause after each step", paused / once, "times that", most=10)


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--scale", type=int, default=1, help="multiplies each size")
    parser.add_argument("--only", choices=["searches", "run", "json", "behind", "pauses"])
    options = parser.parse_args()
    scale, calls = options.scale, 100 if options.quick else 2000
    parts = {
        "searches": lambda: wide_searches(scale),
        "run": lambda: long_run(calls * scale, 100, scale, as_json=False),
        "json": lambda: long_run(calls * scale, 100, scale, as_json=True),
        "behind": lambda: behind_long_run(calls * scale),
        "pauses": lambda: paused_run(calls * scale // 10),
    }
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
