"""Queues stored traces to be scored again."""

from collections.abc import Mapping
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.period import Period
from spanscore.storage.trace_filter import RANK, UNCERTAIN, ranks_of
from spanscore.traces.turns import AWAITED


class _Rule(NamedTuple):
    name: str
    version: str


def enqueue(
    versions: Mapping[str, str], period: Period, seqs: range, lane: int, again: bool, cursor: Cursor
) -> None:
    """Unless `again`, a rule passes over the traces that its current version has dealt with."""
    with as_table(cursor, [_Rule(*rule) for rule in versions.items()]):
        cursor.execute(f"INSERT INTO private.backfills SELECT name, {seqs[-1]} FROM batch")
        cursor.execute(f"""
            INSERT INTO private.pending (trace_key, trace_id, name, lane, first_seq, revision)
            WITH chosen AS (
                SELECT trace_key, trace_id, first_seq, revision FROM private.traces
                WHERE listed AND {_live(period)} AND first_seq BETWEEN {seqs[0]} AND {seqs[-1]}
            ), dealt_with AS (
                SELECT trace_key, name FROM private.pending SEMI JOIN chosen USING (trace_key)
                UNION ALL
                SELECT trace_key, name FROM private.scores s SEMI JOIN chosen USING (trace_key)
                JOIN batch b USING (name) WHERE NOT {again} GROUP BY ALL
                HAVING bool_and(s.version = b.version AND next_turn IS DISTINCT FROM '{AWAITED}'
                    AND (status = 'scored' OR (status = 'skipped' AND source = 'code')))
            )
            SELECT trace_key, trace_id, name, {lane}, first_seq, revision
            FROM (FROM chosen, batch) ANTI JOIN dealt_with USING (trace_key, name)""")


def waiting(names: list[str], period: Period, through: int) -> str:
    """A query for the number of traces that are still to be done. Names are plain words."""
    return f"""SELECT count(DISTINCT trace_key) FROM private.pending
        WHERE parked_at IS NULL AND revision <= {through} AND name IN {names}
            AND trace_key IN (SELECT trace_key FROM private.traces WHERE {_live(period)})"""


def outcome(names: list[str], period: Period) -> str:
    """A query for what each score now says of the traces."""
    shown = ("passed", "not_passed", UNCERTAIN, "no_verdict", "skipped", "failed", "dismissed")
    counts = ", ".join(f"count(*) FILTER (worst IN {ranks_of(v)}) AS {v}" for v in shown)
    return f"""SELECT name AS score, version, count(*) AS traces, {counts} FROM (
            SELECT name, version, min({RANK}) AS worst FROM private.scores
            WHERE name IN {names}
                AND trace_key IN (SELECT trace_key FROM private.traces WHERE {_live(period)})
            GROUP BY trace_key, name, version
        ) GROUP BY ALL ORDER BY ALL"""


def _live(period: Period) -> str:
    return f"{period.where()} AND experiment_id IS NULL"
