"""Upkeep beside traffic and queries: backup, deletion, expiry and compaction."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figures import flags, show
from benchmarks.measured_server import MODEL_FREE, count, filled, serving
from support import traffic
from support.process import Served, command

SLOW_QUERY = "SELECT kind, sum(length(attributes::VARCHAR)) FROM spans GROUP BY kind"


class Load:
    """Ten traces a second, and a slow query every few seconds."""

    def __init__(self, server: Served) -> None:
        self.server, self.done = server, threading.Event()
        self.waits: list[float] = []

    def send(self) -> None:
        for body in traffic.bodies(traffic.traces(), traffic.SPANS_A_TRACE):
            if self.done.wait(0.1):
                return
            began = time.monotonic()
            if (reply := self.server.post("/v1/traces", body)).status != 200:
                raise RuntimeError(f"the collector answered {reply.status}: {reply.body!r}")
            self.waits.append(time.monotonic() - began)

    def ask(self) -> None:
        while not self.done.wait(3):
            self.server.api("sql", {"sql": SLOW_QUERY})


def measure(server: Served) -> None:
    [[trace_id]] = server.sql("SELECT min(trace_id) FROM traces")
    steps = {
        "Backup": ("backup", server.folder / "backup.duckdb"),
        "Deleting a trace": ("delete", "--trace", trace_id),
        "Searching for a user's traces": ("delete", "--user", "nobody"),
        "Expiring the older half": ("prune", "--max-age", "84h"),
        "Compacting the rest": ("compact",),
    }
    load = Load(server)
    show("Spans", count(server, "spans"))
    with ThreadPoolExecutor(2) as threads:
        running = [threads.submit(load.send), threads.submit(load.ask)]
        try:
            for name, step in steps.items():
                began, first = time.monotonic(), len(load.waits)
                command(*step, "--url", server.url).check_returncode()
                show(name, time.monotonic() - began, "s")
                time.sleep(1)
                show("  the longest wait of a sender", max(load.waits[first:]), "s")
        finally:
            load.done.set()
        for work in running:
            work.result()


if __name__ == "__main__":
    options = flags(__doc__, db=True).parse_args()
    with filled(options.db, quick=options.quick) as db, serving(MODEL_FREE, db=db) as served:
        measure(served)
