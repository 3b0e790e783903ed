"""The dashboard's pages on a million scored spans. Each figure is a median."""

import html
import re
from statistics import median

from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import count, cpu_seconds, filled, serving
from support.process import Served

TARGET_MS = 300
PAGES = {
    "Overview": "/",
    "Overview, all time": "/?since=all",
    "Traces": "/traces",
    "Traces, page 100": "/traces?page=100",
    "Traces, slowest first": "/traces?order=slowest",
    "Traces that did not pass": "/traces?verdict=not_passed",
    "Traces that passed": "/traces?verdict=passed",
    "Traces that chose one tool": "/traces?chosen=order_status",
    "Traces with the commonest reason": "{reason}",
    "Search that finds much": "/traces?q=order",
    "Search that finds nothing": "/traces?q=xylophone",
    "Conversations": "/conversations",
    "One trace": "/traces/{trace_id}",
    "Experiments": "/experiments",
    "SQL, with the latest mistakes": "/sql?ready=mistakes",
}
_RUNS = 5


def fetch(server: Served, path: str) -> str:
    reply = server.post(path, None, {}, "GET")
    if reply.status != 200:
        raise RuntimeError(f"{path} answered {reply.status}")
    return reply.body.decode()


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    with filled(options.db, quick=options.quick) as db, serving("none", db=db) as server:
        print(f"{count(server, 'spans'):,} spans in {count(server, 'traces'):,} traces")
        ids = server.sql(f"SELECT trace_id FROM traces ORDER BY trace_id LIMIT {_RUNS}")
        links = re.findall(r'href="([^"]*reason=[^"]*)"', fetch(server, "/?since=all"))
        for name, path in PAGES.items():
            paths = [path.format(trace_id=id, reason=html.unescape(links[0])) for [id] in ids]
            fetch(server, paths[0])
            before = cpu_seconds(server)
            times = [timed(fetch, server, path) for path in paths]
            cpu_ms = (cpu_seconds(server) - before) / _RUNS * 1000
            show(f"{name} ({cpu_ms:.0f} ms of CPU)", median(times) * 1000, "ms", most=TARGET_MS)


if __name__ == "__main__":
    main()
