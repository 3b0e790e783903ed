"""The dashboard's pages on a million scored spans. Each figure is a median."""

from statistics import median

from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import count, cpu_seconds, filled, serving
from support.long_run import long_run
from support.process import Served
from support.spans import id_of

TARGET_MS = 300
PAGES = {
    "Overview": "/",
    "Overview, all time": "/?since=all",
    "Overview of one release": "/?since=all&release=1.4.0",
    "Overview of one tool": "/?since=all&tool=refund_invoice",
    "Issues": "/issues",
    "The largest issue": "/issues/{issue}",
    "Traces": "/traces",
    "Traces, page 100": "/traces?page=100",
    "Traces, slowest first": "/traces?order=slowest",
    "Traces that did not pass": "/traces?verdict=not_passed",
    "Traces that passed": "/traces?verdict=passed",
    "Traces that chose one tool": "/traces?chosen=order_status",
    "Traces of the largest issue": "/traces?issue={issue}",
    "Traces with a tool's error": "/traces?tool_error=refund_invoice",
    "Search that finds much": "/traces?q=order",
    "Search that finds nothing": "/traces?q=xylophone",
    "Conversations": "/conversations",
    "Conversations of one user": "/conversations?user={user}",
    "Conversations with two words": "/conversations?q=order+refund",
    "One conversation": "/conversations/{session}",
    "One trace": "/traces/{trace_id}",
    "A trace of 202 spans": "/traces/{long}",
    "One of its spans": "/traces/{long}/spans/{span}",
    "Tools": "/tools",
    "Tools, all time": "/tools?since=all",
    "One tool, all time": "/tools?since=all&tool=refund_invoice",
    "By release": "/breakdown?by=release",
    "By model": "/breakdown?by=model",
    "By user": "/breakdown?by=user",
    "By tool": "/breakdown?by=tool",
    "Two releases compared": "/compare?by=release",
    "Two models compared": "/compare?by=model",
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
        some = server.sql(
            f"SELECT trace_id, session_id, user_id FROM traces ORDER BY 1 LIMIT {_RUNS}"
        )
        [[issue]] = server.sql("SELECT arg_max(issue_id, traces) FROM issues")
        spans = server.scored(long_run())
        same = {
            "long": id_of(spans),
            "span": spans[0].span_id.hex(),
            "issue": issue,
        }
        for name, path in PAGES.items():
            paths = [path.format(trace_id=t, session=s, user=u, **same) for t, s, u in some]
            fetch(server, paths[0])
            before = cpu_seconds(server)
            times = [timed(fetch, server, path) for path in paths]
            cpu_ms = (cpu_seconds(server) - before) / _RUNS * 1000
            show(f"{name} ({cpu_ms:.0f} ms of CPU)", median(times) * 1000, "ms", most=TARGET_MS)


if __name__ == "__main__":
    main()
