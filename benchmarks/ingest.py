"""Durable ingest from one sender, size on disk and restart time; with --mlflow, beside MLflow."""

import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import peer
from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import Send, count, cpu_seconds, over_grpc, over_http, serving
from support import traffic
from support.process import Served


class Run(NamedTuple):
    rate: float
    slowest: float
    rate_by_cpu: float


def sent(server: Served, send: Send, bodies: list[bytes], spans: int) -> Run:
    before = cpu_seconds(server)
    waits = [timed(send, body) for body in bodies]
    return Run(spans / sum(waits), max(waits), spans / (cpu_seconds(server) - before))


def restart_seconds(server: Served, seed: int) -> float:
    """From the start of the process until a new trace is acknowledged."""
    body = next(traffic.bodies(traffic.traces(1, seed)))
    server.stop()
    server.kill()
    began = time.perf_counter()
    server.start()
    with over_http(server.port) as send:
        send(body)
    return time.perf_counter() - began


def masking_cost(bodies: list[bytes]) -> float:
    """CPU time of the collector with keys masked over that without. The two take turns."""
    # Traces are not assembled meanwhile, so that only ingest is counted.
    config = "[limits]\nquiet_seconds = 300\nidle_seconds = 300\n[redact]\nkeys = "
    with (
        serving("none", config=config + "true") as masked,
        serving("none", config=config + "false") as plain,
        over_http(masked.port) as send_masked,
        over_http(plain.port) as send_plain,
    ):
        send_masked(bodies[0]), send_plain(bodies[0])
        time.sleep(5)
        before = cpu_seconds(masked), cpu_seconds(plain)
        for body in bodies[1:]:
            send_masked(body), send_plain(body)
        return (cpu_seconds(masked) - before[0]) / (cpu_seconds(plain) - before[1])


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--traces", type=int)
    parser.add_argument("--mlflow", type=Path, help="its command, in an environment of its own")
    options = parser.parse_args()
    traces = options.traces or (1024 if options.quick else 16_384)
    bodies, spans = list(traffic.bodies(traffic.traces(traces))), traces * traffic.SPANS_A_TRACE
    print(f"{spans:,} spans of {sum(map(len, bodies)) / spans:,.0f} bytes, 512 to a request")

    with serving("none") as server, over_http(server.port) as send:
        plain = sent(server, send, bodies, spans)
        show("HTTP, scoring off", plain.rate, "spans/s")
        show("  for each CPU-second of all processes", plain.rate_by_cpu, "spans")
        show("  slowest request", plain.slowest, "s", most=2)
        show("  from the last request until all is assembled", timed(server.flush), "s", most=15)
        show("  spans missing or doubled", abs(count(server, "spans") - spans), most=0)
        server.stop()
        size = sum(path.stat().st_size for path in server.folder.glob("test.duckdb*"))
        show("Disk, derived tables included", size / spans, "bytes/span", most=1000)
        restart = median(restart_seconds(server, seed) for seed in (1, 2, 3))
        show("Restart to the first accepted span", restart, "s")

    with serving("none") as server, over_grpc(server.grpc) as send:
        rate = sent(server, send, bodies, spans).rate
        show("gRPC, scoring off", rate, "spans/s")
        show("  as a share of HTTP", rate / plain.rate, least=1)

    show("CPU time with keys masked, over that without", masking_cost(bodies), "times", most=1.1)

    with serving() as server, over_http(server.port) as send:
        scored = sent(server, send, bodies, spans)
        show("HTTP, all default evaluators", scored.rate, "spans/s")
        show("  as a share of scoring off", scored.rate / plain.rate, least=0.5)
        show("  slowest request", scored.slowest, "s", most=2)

    if options.mlflow:
        their_rate, their_restart = peer.measure(options.mlflow, traces // 8)
        show("MLflow, over HTTP", their_rate, "spans/s")
        show("  spanscore's rate over MLflow's", plain.rate / their_rate, "times", least=16)
        show("MLflow's restart", their_restart, "s")
        show("  spanscore's as a share of it", restart / their_restart, most=0.25)


if __name__ == "__main__":
    main()
