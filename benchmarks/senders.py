"""Fifty senders of single spans, each on its own connection and waiting for every reply."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial

from benchmarks.figures import flags, percentile, show, timed
from benchmarks.measured_server import Send, count, cpu_seconds, over_grpc, over_http, serving
from support import traffic
from support.process import Served

SENDERS = 50


def measure(
    name: str, server: Served, connect: Callable[[], AbstractContextManager[Send]], traces: int
) -> None:
    bodies = list(traffic.bodies(traffic.traces(traces), batch_spans=1))
    waits: list[float] = []

    def sender(place: int) -> None:
        with connect() as send:
            waits.extend([timed(send, body) for body in bodies[place::SENDERS]])

    before = cpu_seconds(server)
    with ThreadPoolExecutor(SENDERS) as threads:
        seconds = timed(lambda: list(threads.map(sender, range(SENDERS))))
    spent = cpu_seconds(server) - before
    show(f"{SENDERS} senders of single spans, {name}", len(bodies) / seconds, "spans/s", least=1000)
    show("  for each CPU-second of all processes", len(bodies) / spent, "spans")
    show("  wait for a reply, 95th percentile", percentile(waits, 95) * 1000, "ms")
    show("  spans missing or doubled", abs(count(server, "spans") - len(bodies)), most=0)


def main() -> None:
    traces = 300 if flags(__doc__).parse_args().quick else 2000
    with serving("none") as server:
        measure("HTTP", server, partial(over_http, server.port), traces)
    with serving("none") as server:
        measure("gRPC", server, partial(over_grpc, server.grpc), traces)


if __name__ == "__main__":
    main()
