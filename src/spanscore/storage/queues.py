"""Annotation queues, and the traces that they were drawn from."""

from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.errors import InputError

# The filters that say nothing about a trace's quality, and so leave a sample random.
NEUTRAL_FILTERS = {"service", "since", "until"}

_CONDITIONS = {
    "service": "service = $service",
    "since": "start_time >= $since::TIMESTAMPTZ",
    "until": "start_time < $until::TIMESTAMPTZ",
    "search": "contains(lower(concat_ws(' ', input, output)), lower($search))",
    "trace_ids": "trace_id IN (SELECT unnest($trace_ids::VARCHAR[]))",
    "verdict": """trace_id IN (SELECT trace_id FROM scores WHERE role IS NULL AND name = $score
        GROUP BY trace_id HAVING bool_and(passed) = ($verdict = 'passed'))""",
    "feedback": """trace_id IN (SELECT trace_id FROM scores
        WHERE role = 'end_user' AND passed = ($feedback = 'up'))""",
}


class Queue(NamedTuple):
    name: str
    score: str
    question: str | None
    # Whether each label passes; None for one that says neither.
    labels: dict[str, bool | None]
    filter: dict[str, Any]
    matched: int
    through: str
    trace_ids: list[str]
    created_at: str | None = None

    @property
    def is_random(self) -> bool:
        return self.filter.keys() <= NEUTRAL_FILTERS


class Draw(NamedTuple):
    trace_ids: list[str]
    matched: int
    through: str


def draw(cursor: Cursor, filter: dict[str, Any], score: str, most: int) -> Draw:
    """Up to `most` of the matching traces, in random order."""
    [(trace_ids, matched, through)] = cursor.execute(
        f"SELECT arg_min(trace_id, random(), {most}), count(*), max(start_time)::VARCHAR "
        f"FROM private.traces WHERE {_where(filter)}",
        filter | ({"score": score} if "verdict" in filter else {}),
    ).fetchall()
    return Draw(trace_ids or [], matched, through)


def verdict_counts(
    cursor: Cursor, name: str, version: str | None, queue: Queue | None
) -> tuple[int, int]:
    """How many traces passed and failed: of those that the queue was drawn from, or of all."""
    filter = queue.filter if queue else {}
    key, table, which = "trace_key", "private.scores", "version = $version"
    if version is None:
        key, table = "trace_id", "private.current_reports"
        which = "source <> 'human' AND $version IS NULL"
    [(passed, failed)] = cursor.execute(
        f"""
        SELECT count(*) FILTER (passed), count(*) FILTER (NOT passed) FROM (
            SELECT bool_and(passed) AS passed FROM {table} SEMI JOIN (
                SELECT {key} FROM private.traces
                WHERE {_where(filter)} AND start_time <= $through::TIMESTAMPTZ
            ) USING ({key}) WHERE name = $name AND {which} GROUP BY {key}
        )""",
        filter
        | {"name": name, "version": version, "through": queue.through if queue else "infinity"},
    ).fetchall()
    return passed, failed


def services(cursor: Cursor) -> list[str]:
    query = "SELECT DISTINCT service FROM private.traces WHERE service NOTNULL ORDER BY 1 LIMIT 200"
    return [service for (service,) in cursor.execute(query).fetchall()]


def read(cursor: Cursor, name: str | None = None) -> list[Queue]:
    """The newest first."""
    rows = cursor.execute(
        """
        SELECT name, score, question, labels, filter, matched, through::VARCHAR,
            coalesce(items, []), strftime(created_at, '%Y-%m-%dT%H:%M:%SZ')
        FROM private.queues LEFT JOIN (
            SELECT queue AS name, list(trace_id ORDER BY position) AS items
            FROM private.queue_items GROUP BY queue
        ) USING (name) WHERE name = coalesce(?, name) ORDER BY created_at DESC""",
        [name],
    )
    return [
        Queue(name, score, question, orjson.loads(labels), orjson.loads(filter), *rest)
        for name, score, question, labels, filter, *rest in rows.fetchall()
    ]


def add(queue: Queue, cursor: Cursor) -> None:
    if cursor.execute("FROM private.queues WHERE name = ?", [queue.name]).fetchall():
        raise InputError(f"There is already a queue named {queue.name!r}. Choose another name.")
    labels, filter = (orjson.dumps(value).decode() for value in (queue.labels, queue.filter))
    cursor.execute(
        "INSERT INTO private.queues VALUES (?, ?, ?, ?, ?, ?, ?, DEFAULT)",
        [queue.name, queue.score, queue.question, labels, filter, queue.matched, queue.through],
    )
    cursor.execute(
        "INSERT INTO private.queue_items SELECT $name, generate_subscripts($ids, 1), unnest($ids)",
        {"name": queue.name, "ids": queue.trace_ids},
    )


def delete(name: str, cursor: Cursor) -> None:
    cursor.execute("DELETE FROM private.queues WHERE name = ?", [name])
    cursor.execute("DELETE FROM private.queue_items WHERE queue = ?", [name])


def _where(filter: dict[str, Any]) -> str:
    return " AND ".join(["listed", "experiment_id IS NULL", *(_CONDITIONS[key] for key in filter)])
