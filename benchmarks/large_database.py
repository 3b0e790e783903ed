"""Builds a large scored database quickly.

python -m benchmarks.large_database PATH [--spans N] [--days N]

A few traces are sent and scored as usual. Their rows are then copied under new ids, with times
spread evenly over the days up to now. Texts therefore repeat, though too far apart to compress.
The copies are also given sessions of four turns, users, two models, two environments and five
releases, in columns but not in attributes. Tools fail 2% of their calls, and in the last release
one fails 40%.
"""

import argparse
import math
import random
import tempfile
import time
from pathlib import Path

import duckdb

from spanscore.storage.database import Database
from spanscore.storage.rows import trace_key
from support import traffic
from support.process import Served

SEED_TRACES = 500
_COPIES_A_COMMIT = 20
_TURNS, _USERS, _RELEASES = 4, 10_000, 5
_DAY_NS = 86_400 * 10**9

_SPAN_IDS = ("span_id", "parent_span_id", "root_span_id")
_TABLES = ("spans", "traces", "tool_calls", "model_calls", "documents", "scores", "journal")


def fill(
    path: Path,
    spans: int,
    days: float = 7,
    evaluators: str | None = None,
    seed_traces: int = SEED_TRACES,
) -> None:
    """`evaluators` is as for `serve`. The default ones take about a minute more than none."""
    with tempfile.TemporaryDirectory() as folder:
        multiply(scored_seed(Path(folder), evaluators, seed_traces), path, spans, days)


def scored_seed(folder: Path, evaluators: str | None = None, traces: int = SEED_TRACES) -> Path:
    server = Served(folder, *(["--evaluators", evaluators] if evaluators else []))
    server.timeout = None
    try:
        for body in traffic.bodies(traffic.traces(traces, seed=2**32)):
            server.post("/v1/traces", body)
        server.flush()
        server.stop()
    finally:
        server.kill()
    return server.db


def multiply(seed: Path, path: Path, spans: int, days: float = 7) -> None:
    """Makes a new database of at least `spans` spans."""
    if path.exists():
        raise FileExistsError(path)
    rng = random.Random("filling")
    first_ns = time.time_ns() - int(days * _DAY_NS) - 5 * 10**9
    with Database(path) as database, database.scratch() as folder, database.cursor() as cursor:
        (folder / "seed").write_bytes(seed.read_bytes())
        cursor.execute(f"ATTACH '{folder / 'seed'}' AS seed (READ_ONLY)")
        [(seqs, traces)] = cursor.execute(
            "SELECT max(seq), count(DISTINCT trace_id) FROM seed.private.spans"
        ).fetchall()
        copies = math.ceil(spans / traffic.SPANS_A_TRACE / traces)
        step_ns = int(days * _DAY_NS / copies / traces)
        for first in range(0, copies, _COPIES_A_COMMIT):
            some = range(first, min(first + _COPIES_A_COMMIT, copies))
            ids = [rng.randbytes(16).hex() for _ in range(len(some) * traces)]
            cursor.execute(
                f"""
                CREATE OR REPLACE TEMP TABLE copies AS
                SELECT old.trace_id, n, new_id, new_key, n // {traces} * {seqs} AS seq_shift,
                    {first_ns} + n * {step_ns} - old.start_ns::BIGINT AS ns_shift,
                    n // {_TURNS} AS session, n * {_RELEASES} // {copies * traces} AS release,
                    if(hash(session, 1) % 3 = 0, 'gpt-4o', 'gpt-4o-mini') AS new_model,
                    new_key % 100 < if(
                        release = {_RELEASES - 1} AND tool_choices LIKE '%refund_invoice%', 40, 2
                    ) AS has_error
                FROM (SELECT unnest($1) AS new_id, unnest($2::UBIGINT[]) AS new_key,
                    unnest(range({some.start * traces}, {some.stop * traces})) AS n)
                JOIN (SELECT *, row_number() OVER (ORDER BY first_seq) - 1 AS place
                    FROM seed.private.traces) old ON place = n % {traces}""",
                [ids, [trace_key(trace_id) for trace_id in ids]],
            )
            cursor.begin()
            for table in _TABLES:
                _copy(cursor, table)
            cursor.commit()
        cursor.execute(f"INSERT INTO private.progress VALUES ({copies * seqs})")
        cursor.execute("DETACH seed; CHECKPOINT")


def _copy(cursor: duckdb.DuckDBPyConnection, table: str) -> None:
    changed = {
        "trace_id": "new_id",
        "trace_key": "new_key",
        "position": "nextval('private.positions')" if table == "journal" else "position",
        **{c: f"{c} + seq_shift" for c in ("seq", "first_seq", "revision")},
        **{c: f"{c}::BIGINT + ns_shift" for c in ("start_ns", "end_ns")},
        **{c: f"{c} + to_microseconds(ns_shift // 1000)" for c in ("start_time", "created_at")},
        **{c: f"left(md5(new_id || {c}), 16)" for c in _SPAN_IDS},
        "session_id": "'session-' || session",
        "user_id": f"'user-' || hash(session) % {_USERS}",
        "service_version": "'1.' || release || '.0'",
        "environment": "if(hash(session, 2) % 10 = 0, 'staging', 'production')",
        "model": "if(model IS NULL, NULL, new_model)",
        "models": "json_array(new_model)",
        "tool_errors": "has_error::INTEGER",
    }
    if table == "tool_calls":
        changed["error"] = "if(has_error, 'HTTP 503 after ' || n % 5000 || ' ms', NULL)"
    names = [name for name, *_ in cursor.execute(f"DESCRIBE seed.private.{table}").fetchall()]
    columns = ", ".join(f"{changed.get(name, name)} AS {name}" for name in names)
    cursor.execute(f"""
        INSERT INTO private.{table} BY NAME SELECT {columns} FROM (
            SELECT * FROM seed.private.{table} t JOIN copies USING (trace_id) ORDER BY n, t.rowid
        )""")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--evaluators", help="as for `serve`")
    fill(**vars(parser.parse_args()))
