"""The list of offline runs."""

from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.trace_filter import time_at

_MOST_NAMES = 200
_SCORES = '"MAP(VARCHAR, STRUCT(status VARCHAR, score DOUBLE, uncertain BOOLEAN))"'


class Mean(NamedTuple):
    name: str
    mean: float | None
    uncertain: int
    skipped: int
    failed: int


class ListedRun(NamedTuple):
    started_at: datetime
    means: list[Mean]
    # How many rows have each status.
    rows: dict[str, int]
    experiment_id: str
    name: str
    group_name: str | None
    status: str


def latest(cursor: Cursor, offset: int, limit: int) -> tuple[list[ListedRun], int]:
    """A page, and how many runs there are in all."""
    [(total,)] = cursor.execute("SELECT count(*) FROM private.experiments").fetchall()
    rows = cursor.execute(f"""
        WITH runs AS (
            FROM private.runs ORDER BY started_at DESC LIMIT {limit} OFFSET {offset}
        ), results AS (
            SELECT experiment_id, status, scores
            FROM private.experiment_rows SEMI JOIN runs USING (experiment_id)
        ), means AS (
            SELECT experiment_id, it.key AS name, avg(it.value.score) AS mean,
                count(it.value.score) FILTER (it.value.uncertain) AS uncertain,
                count(*) FILTER (it.value.status = 'skipped') AS skipped,
                count(*) FILTER (it.value.status = 'failed') AS failed
            FROM (
                SELECT experiment_id, unnest(map_entries(from_json(scores, '{_SCORES}'))) AS it
                FROM results
            ) GROUP BY ALL
        )
        SELECT epoch_us(started_at),
            (SELECT list((m.name, mean, uncertain, skipped, failed) ORDER BY m.name)
                FROM means m WHERE m.experiment_id = runs.experiment_id),
            (SELECT histogram(r.status) FROM results r WHERE r.experiment_id = runs.experiment_id),
            experiment_id, name, group_name, status
        FROM runs ORDER BY started_at DESC""").fetchall()
    return [
        ListedRun(time_at(at), list(map(Mean._make, means or ())), counts or {}, *rest)
        for at, means, counts, *rest in rows
    ], total


def names(cursor: Cursor) -> dict[str, str]:
    """Of the latest runs, by id, the newest first."""
    rows = cursor.execute(f"""
        SELECT experiment_id, left(name, 60) || strftime(started_at, ', %b %d %H:%M')
        FROM private.experiments ORDER BY started_at DESC LIMIT {_MOST_NAMES}""")
    return dict(rows.fetchall())
