"""Ten minutes with the default evaluators, a surge that outruns the models, and queries."""

import itertools
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figures import flags, percentile, show, timed
from benchmarks.measured_server import memory_watched, over_http, serving
from benchmarks.queries import QUERIES
from spanscore.evaluators.registry import DEFAULTS
from support import traffic
from support.process import Served
from support.spans import id_of

_CALM_TRACES_A_SECOND = 2
# As shares of the whole run.
_SURGE_FROM, _SURGE_UNTIL = 0.1, 0.25
_BACKLOG = re.compile(rb"^spanscore_scoring_backlog_traces\{.*\} (\S+)$", re.MULTILINE)
_CHEAP, _SLOW = "parameter_extraction", "retrieval_relevance"


class Soak:
    def __init__(self, server: Served, seconds: int, surge: int) -> None:
        self._server, self._seconds, self._surge = server, seconds, surge
        self._began = time.time()
        self._over = threading.Event()
        self._acknowledged: dict[str, float] = {}
        self._request_times: list[float] = []
        self._query_times: list[float] = []
        self._backlogs: list[tuple[float, float]] = []

    def run(self) -> None:
        """A query or a request that fails ends the run with its error."""
        with ThreadPoolExecutor(1) as thread:
            asking = thread.submit(self._ask)
            try:
                self._send()
            finally:
                self._over.set()
            asking.result()

    def report(self) -> None:
        server, traces = self._server, len(self._acknowledged)
        surge_from, surge_until = (
            self._began + share * self._seconds for share in (_SURGE_FROM, _SURGE_UNTIL)
        )
        show("Traces acknowledged", traces)
        show("  slowest request", max(self._request_times), "s", most=2)
        show("Queries alongside", len(self._query_times))
        show("  95th percentile", percentile(self._query_times, 95) * 1000, "ms")
        show("Largest backlog that /metrics showed", max(n for _, n in self._backlogs), "traces")
        waiting = [at for at, size in self._backlogs if size > 10 * _CALM_TRACES_A_SECOND]
        calm = (1 - _SURGE_UNTIL) * self._seconds
        drained = max([surge_until, *waiting]) - surge_until
        show("  drained after the surge in", drained, "s", most=calm - 5)
        server.flush()
        cheap = [delay for at, delay in self._delays(_CHEAP) if surge_from <= at < surge_until]
        show(
            "Cheap scores' delay in the surge, 95th percentile", percentile(cheap, 95), "s", most=3
        )
        draining = surge_until + 1, surge_until + max(drained, 5)
        slow = [delay for at, delay in self._delays(_SLOW) if draining[0] <= at < draining[1]]
        show("Models' delay for new traces while it drains, median", percentile(slow, 50), "s")
        self._report_losses()

    def _report_losses(self) -> None:
        """After a kill, so that only what is on disk counts."""
        server, sent = self._server, self._acknowledged.keys()
        server.kill()
        server.start()
        whole = server.sql(
            "SELECT trace_id FROM spans GROUP BY 1 "
            f"HAVING count(*) = {traffic.SPANS_A_TRACE} AND count(DISTINCT span_id) = count(*)"
        )
        scored = server.sql(
            "SELECT trace_id FROM scores WHERE status <> 'failed' GROUP BY 1 "
            f"HAVING count(DISTINCT name) = {len(DEFAULTS)} "
            "AND count(DISTINCT (span_id, name)) = count(*)"
        )
        show("Traces with a span lost or doubled", len(sent - {t for [t] in whole}), most=0)
        show("Traces with a score missing or doubled", len(sent - {t for [t] in scored}), most=0)

    def _delays(self, name: str) -> list[tuple[float, float]]:
        """When each trace was acknowledged, and how long its score then took."""
        query = (
            f"SELECT trace_id, epoch(max(created_at)) FROM scores WHERE name = '{name}' GROUP BY 1"
        )
        scored = dict(self._server.sql(query))
        return [(at, scored[t] - at) for t, at in self._acknowledged.items() if t in scored]

    def _send(self) -> None:
        source = traffic.traces()
        with over_http(self._server.port) as send:
            for second in range(self._seconds):
                time.sleep(max(0, self._began + second - time.time()))
                surging = _SURGE_FROM <= second / self._seconds < _SURGE_UNTIL
                rate = self._surge if surging else _CALM_TRACES_A_SECOND
                traces = list(itertools.islice(source, rate))
                self._request_times += [timed(send, body) for body in traffic.bodies(traces)]
                self._acknowledged |= dict.fromkeys(map(id_of, traces), time.time())

    def _ask(self) -> None:
        queries = itertools.cycle(sql for sql, _ in QUERIES.values())
        while not self._over.wait(0.5):
            sql = next(queries).format(trace_id=max(self._acknowledged.copy(), default=""))
            self._query_times.append(timed(self._server.sql, sql))
            metrics = self._server.post("/metrics", headers={}, method="GET").body
            self._backlogs.append((time.time(), max(map(float, _BACKLOG.findall(metrics)))))


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--surge", type=int, default=30, help="traces a second")
    options = parser.parse_args()
    with serving() as server:
        server.scored(*traffic.traces(5, seed=1))
        soak = Soak(server, options.seconds or (40 if options.quick else 600), options.surge)
        with memory_watched(server) as readings:
            soak.run()
        show("Peak memory of all processes", max(readings), "MB", most=1500)
        soak.report()


if __name__ == "__main__":
    main()
