"""Offline runs and their rows."""

import re
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import append, as_table
from spanscore.storage.rows import ScoreRow

_SHORTEST_PREFIX = 4


class RunRow(NamedTuple):
    experiment_id: str
    name: str
    group_name: str | None
    status: str
    started_at: str
    planned_rows: int
    repeats: int
    fingerprint: str
    evaluators: str
    metadata: str


class ResultRow(NamedTuple):
    experiment_id: str
    row_index: int
    repeat: int
    row_key: str
    trace_id: str
    input: str
    target: str
    output: str
    metadata: str
    error: str | None
    duration_ms: float
    status: str
    scores: str
    truth_key: str | None
    messages: str | None
    turns: str | None
    issues: str | None


def save(
    run: RunRow, rows: list[ResultRow], scores: dict[str, list[ScoreRow]], cursor: Cursor
) -> None:
    """`scores` are by the trace id of their row, which for a script is that of one turn."""
    save_run(run, cursor)
    added = [score for trace_id in save_rows(rows, cursor) for score in scores[trace_id]]
    append(cursor, "scores", added)
    journal.note(cursor, {score.trace_id for score in added}, "scored")


def save_run(run: RunRow, cursor: Cursor) -> None:
    cursor.execute("DELETE FROM private.experiments WHERE experiment_id = ?", [run.experiment_id])
    times = "now() AS saved_at, if(status = 'finished', now(), NULL) AS finished_at"
    append(cursor, "experiments", [run], times)


def save_rows(rows: list[ResultRow], cursor: Cursor) -> set[str]:
    """Returns the trace ids of the rows that were new, since a batch may be sent twice."""
    if not rows:
        return set()
    with as_table(cursor, rows):
        added = cursor.execute(
            """INSERT INTO private.experiment_rows BY NAME
            FROM batch ANTI JOIN (FROM private.experiment_rows WHERE experiment_id = ?)
                USING (row_index, repeat)
            RETURNING trace_id""",
            [rows[0].experiment_id],
        )
        return {trace_id for (trace_id,) in added.fetchall()}


def delete_if_empty(cursor: Cursor, experiment_ids: list[str]) -> None:
    if experiment_ids:
        cursor.execute(
            "DELETE FROM private.experiments WHERE experiment_id IN ?::VARCHAR[] "
            "AND experiment_id NOT IN (SELECT experiment_id FROM private.experiment_rows)",
            [experiment_ids],
        )


def find_run(cursor: Cursor, reference: str) -> str | None:
    """The run with that id; else the latest of that name; else the latest whose id starts so.

    Failing those, `NAME~2` is the second before the latest of that name.
    """
    found = _latest(
        cursor,
        "experiment_id = $reference OR name = $reference OR "
        f"(length($reference) >= {_SHORTEST_PREFIX} AND starts_with(experiment_id, $reference))",
        {"reference": reference},
        first="experiment_id = $reference DESC, name = $reference DESC,",
    )
    if not found and (earlier := re.fullmatch(r"(.+)~([0-9]{1,9})", reference, re.DOTALL)):
        return _latest(cursor, "name = $name", {"name": earlier[1]}, back=int(earlier[2]))
    return found


def latest_names(cursor: Cursor) -> list[str]:
    query = "SELECT name FROM private.experiments GROUP BY name ORDER BY max(started_at) DESC"
    return [name for (name,) in cursor.execute(f"{query} LIMIT 5").fetchall()]


def find_same_run(cursor: Cursor, name: str, fingerprint: str) -> str | None:
    """The latest run of that name on the same data."""
    same = {"name": name, "fingerprint": fingerprint}
    return _latest(cursor, "name = $name AND fingerprint = $fingerprint", same)


def read_run(cursor: Cursor, experiment_id: str) -> dict[str, Any]:
    """A run that exists, with its `rows` in the order of the data."""
    [run] = _objects(
        cursor,
        "SELECT * REPLACE (strftime(started_at, '%Y-%m-%dT%H:%M:%S.%f+00:00') AS started_at) "
        "FROM private.runs WHERE experiment_id = ?",
        experiment_id,
    )
    rows = _objects(cursor, "FROM private.experiment_rows WHERE experiment_id = ?", experiment_id)
    return run | {"rows": sorted(rows, key=lambda row: (row["row_index"], row["repeat"]))}


def _latest(
    cursor: Cursor, where: str, values: dict[str, str], first: str = "", back: int = 0
) -> str | None:
    found = cursor.execute(
        f"SELECT experiment_id FROM private.experiments WHERE {where} "
        f"ORDER BY {first} started_at DESC LIMIT 1 OFFSET {back}",
        values,
    ).fetchall()
    return str(found[0][0]) if found else None


def _objects(cursor: Cursor, query: str, experiment_id: str) -> list[dict[str, Any]]:
    found = cursor.execute(f"SELECT to_json(t) FROM ({query}) t", [experiment_id])
    return [orjson.loads(text) for (text,) in found.fetchall()]
