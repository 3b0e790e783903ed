"""The list of offline runs."""

from datetime import datetime
from typing import NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.browsing.selection import time_at

_MOST_NAMES = 200


class Listed(NamedTuple):
    started_at: datetime
    average_scores: dict[str, float]
    # How many rows have each status.
    rows: dict[str, int]
    experiment_id: str
    name: str
    group_name: str | None
    status: str


def latest(cursor: Cursor, offset: int, limit: int) -> tuple[list[Listed], int]:
    """A page, and how many runs there are in all."""
    [(total,)] = cursor.execute("SELECT count(*) FROM private.experiments").fetchall()
    rows = cursor.execute(f"""
        SELECT epoch_us(started_at), average_scores, counts, experiment_id, name, group_name, status
        FROM experiments LEFT JOIN (
            SELECT experiment_id, histogram(status) AS counts FROM private.experiment_rows
            GROUP BY experiment_id
        ) USING (experiment_id)
        ORDER BY started_at DESC LIMIT {limit} OFFSET {offset}""").fetchall()
    return [
        Listed(time_at(at), orjson.loads(means), counts or {}, *rest)
        for at, means, counts, *rest in rows
    ], total


def names(cursor: Cursor) -> dict[str, str]:
    """Of the latest runs, by id."""
    rows = cursor.execute(f"""
        SELECT experiment_id, left(name, 60) || strftime(started_at, ', %b %d %H:%M')
        FROM private.experiments ORDER BY started_at DESC LIMIT {_MOST_NAMES}""")
    return dict(rows.fetchall())
