"""What monitors cost at 10,000 spans a second, on a large database, as a share of one core."""

import argparse
import random
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks import large_database
from spanscore.config.file import ConfigFile, Settings
from spanscore.monitors.lag import Lag
from spanscore.monitors.prometheus import ScoreCounters
from spanscore.monitors.setup import MonitorSet
from spanscore.monitors.watch import Watch
from spanscore.service.store import Store
from spanscore.storage import journal
from spanscore.storage.rows import trace_key
from spanscore.storage.scoring import work
from spanscore.storage.upkeep import retention
from support import traffic

_CHECK_SECONDS = 2
TRACES_A_CHECK = _CHECK_SECONDS * 10_000 // traffic.SPANS_A_TRACE
# Monitors read a burst whole, and thin only traffic that lasts.
_BURST_CHECKS = 2
CONFIGURED = [
    {"score": "function_choice", "min_pass_rate": 0.5, "filter": {"service": "shop"}},
    {"max_error_rate": 0.5},
    {"metric": "latency"},
    {"metric": "cost"},
    {"max_silence": "10m"},
]
SETUPS = {
    "the default monitors": [],
    "five more": CONFIGURED,
    "one that filters by an attribute": [{"max_cost": 1, "filter": {"user.tier": "gold"}}],
}


def arrive(rng, cursor):
    """The scored traces of one check: the newest ones again, under new ids."""
    ids = [rng.randbytes(16).hex() for _ in range(TRACES_A_CHECK)]
    cursor.execute(
        f"""CREATE OR REPLACE TEMP TABLE copies AS
        SELECT trace_key, first_seq, n, ($1)[n] AS new_id, ($2::UBIGINT[])[n] AS new_key FROM (
            SELECT *, row_number() OVER (ORDER BY first_seq) AS n FROM (
                SELECT trace_key, first_seq FROM private.traces
                ORDER BY revision DESC LIMIT {len(ids)}))""",
        [ids, [trace_key(each) for each in ids]],
    )
    [(first,)] = cursor.execute("SELECT min(first_seq) FROM copies").fetchall()
    seqs, ns = work.last_seq(cursor) + 1 - first, time.time_ns()
    times = f"{ns} + n - (end_ns - start_ns) AS start_ns, {ns} + n AS end_ns"
    for table, changes in {
        "spans": f"seq + {seqs} AS seq",
        "traces": f"first_seq + {seqs} AS first_seq, revision + {seqs} AS revision, {times}",
        "scores": "now() AS created_at",
        "tool_calls": "NULL AS error",
    }.items():
        cursor.execute(f"""
            INSERT INTO private.{table}
            SELECT t.* REPLACE (new_id AS trace_id, new_key AS trace_key, {changes})
            FROM private.{table} t JOIN (SELECT * EXCLUDE (first_seq) FROM copies) USING (trace_key)
            {f"WHERE seq >= {first}" if table == "spans" else ""} ORDER BY n""")
    cursor.execute(f"INSERT INTO private.progress VALUES ({work.last_seq(cursor)})")
    journal.note(cursor, ids, "assembled")


def cpu_seconds(watch):
    began = time.process_time()
    while watch.step():
        pass
    return time.process_time() - began


def measure(store, checks):
    rng = random.Random()
    versions = dict(store.queries.run("SELECT DISTINCT name, version FROM scores").rows)
    [[spans]] = store.queries.run("SELECT count(*) FROM private.spans").rows
    print(f"With {spans:,} spans stored and {len(versions)} scores for each trace")
    for name, monitors in SETUPS.items():
        config = ConfigFile(monitor=monitors)
        watch = Watch(
            store.database,
            store.writer,
            MonitorSet(config.monitor, config.alerts, versions),
            Lag(list(versions), lambda: (0, 0), config.alerts.max_backlog),
            "http://127.0.0.1",
            ScoreCounters(versions).count,
        )
        start, busy = cpu_seconds(watch), []
        # The traffic is slower to make than it would be to come, so it has a clock of its own.
        with patch("spanscore.monitors.watch.monotonic", return_value=time.monotonic()) as clock:
            for _ in range(_BURST_CHECKS + checks):
                store.writer.write(partial(arrive, rng))
                # Or the monitors' write would be charged for a checkpoint of the spans.
                with store.writer.paused(), store.database.cursor() as cursor:
                    retention.checkpoint(cursor)
                clock.return_value += _CHECK_SECONDS
                busy.append(cpu_seconds(watch) / _CHECK_SECONDS)
        print(
            f"  With {name}: {mean(busy[_BURST_CHECKS:]):.1%} of a core (target: under 10%), "
            f"{start:.2f} s to start"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path, help="a filled database, which is copied")
    parser.add_argument("--spans", type=int, default=1_000_000, help="to fill one with")
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "watched.duckdb")
        if given.db:
            shutil.copy(given.db, path)
        else:
            large_database.fill(path, 30_000 if given.quick else given.spans)
        with Store(path, Settings()) as store:
            measure(store, 1 if given.quick else 3)


if __name__ == "__main__":
    main()
