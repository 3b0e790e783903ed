"""Upkeep beside traffic and queries: python -m benchmarks.upkeep [--spans N]"""

import argparse
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import filling, traffic
from tests.running import Served, command

EVALUATORS = "function_choice,parameter_extraction"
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
    [[stored, trace_id]] = server.sql("SELECT count(*), min(trace_id) FROM spans")
    print(f"{stored:,} spans in {server.db.stat().st_size / 1e6:,.0f} MB")
    steps = [
        ("backup", server.folder / "backup.duckdb"),
        ("delete", "--trace", trace_id),
        ("delete", "--user", "nobody"),
        ("prune", "--max-age", "84h"),
        ("compact",),
    ]
    load = Load(server)
    with ThreadPoolExecutor(2) as threads:
        running = [threads.submit(load.send), threads.submit(load.ask)]
        try:
            for step in steps:
                began, first = time.monotonic(), len(load.waits)
                result = command(*step, "--url", server.url)
                result.check_returncode()
                seconds = time.monotonic() - began
                time.sleep(1)
                print(
                    f"{step[0]}: {seconds:.1f} s; the longest wait of a sender "
                    f"{max(load.waits[first:]):.2f} s. {result.stdout.strip()}"
                )
        finally:
            load.done.set()
        for work in running:
            work.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        filling.fill(Path(folder, "test.duckdb"), parser.parse_args().spans, 7, EVALUATORS)
        served = Served(Path(folder), "--evaluators", EVALUATORS)
        try:
            measure(served)
        finally:
            served.kill()
            print(served.log.read_text())
