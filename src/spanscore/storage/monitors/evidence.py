"""The few facts about traces that a monitor's filter and an alert's explanation need."""

from collections.abc import Collection
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table, clusters
from spanscore.storage.scoring.work import wanted

_SEQ_GAP = 4096
_MOST_RANGES = 16


class SpanFacts(NamedTuple):
    trace_id: str
    name: str
    model: str | None
    error: str | None
    # Only the keys that were asked for.
    attributes: dict[str, Any]
    resource: dict[str, Any]


class FailedScore(NamedTuple):
    trace_id: str
    span_id: str
    explanation: str | None


class Call(NamedTuple):
    trace_id: str
    span_id: str
    name: str
    expected_name: str | None
    error: str | None


def spans_of(
    cursor: Cursor, trace_ids: Collection[str], since: int, keys: list[str]
) -> list[SpanFacts]:
    """In order of arrival. No span of these traces has a `seq` under `since`."""
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
    quoted = [orjson.dumps(key).decode() for key in keys]
    values = f"{_values('attributes', keys)}, {_values('resource', keys)}"
    with as_table(cursor, wanted(trace_ids)):
        # Numbers first: text is only decompressed for the ranges that hold the wanted rows.
        [(seqs,)] = cursor.execute(
            "SELECT list(seq) FROM private.spans SEMI JOIN batch USING (trace_key) "
            f"WHERE seq >= {since}"
        ).fetchall()
        if not seqs:
            return []
        ranges = " UNION ALL ".join(
            f"SELECT * FROM private.spans WHERE seq BETWEEN {low} AND {high}"
            for low, high in clusters(seqs, _SEQ_GAP, _MOST_RANGES)
        )
        rows = cursor.execute(
            f"""SELECT trace_id, name, model,
                CASE status WHEN 'error' THEN left(coalesce(status_message, ''), 500) END, {values}
            FROM ({ranges}) SEMI JOIN batch USING (trace_key) ORDER BY seq""",
            {"keys": pointers, "quoted": quoted} if keys else {},
        ).fetchall()

    def named(texts: list[str | None] | None) -> dict[str, Any]:
        pairs = zip(keys, texts, strict=True) if texts else ()
        return {key: orjson.loads(text) for key, text in pairs if text}

    return [SpanFacts._make((*row[:4], named(row[4]), named(row[5]))) for row in rows]


def _values(column: str, keys: list[str]) -> str:
    """A search of the text spares most spans from being parsed."""
    has_key = " OR ".join(f"contains({column}, $quoted[{n + 1}])" for n in range(len(keys)))
    return f"CASE WHEN {has_key} THEN json_extract({column}, $keys) END" if keys else "NULL"


def verdicts_of(
    cursor: Cursor, trace_ids: Collection[str], name: str, status: str
) -> list[FailedScore]:
    """Each trace's worst span first."""
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            """SELECT trace_id, span_id, explanation FROM (
                SELECT trace_id, span_id, name, status, passed, score, explanation
                FROM private.scores SEMI JOIN batch USING (trace_key) WHERE NOT dismissed
                UNION ALL SELECT trace_id, span_id, name, status, passed, score, explanation
                FROM private.reports SEMI JOIN batch USING (trace_id) WHERE NOT dismissed
            ) WHERE name = ? AND status = ?
            QUALIFY passed IS NOT true OR bool_and(passed) OVER (PARTITION BY trace_id)
            ORDER BY score, span_id""",
            [name, status],
        ).fetchall()
    return [FailedScore(*row) for row in rows]


def calls_of(cursor: Cursor, trace_ids: Collection[str]) -> list[Call]:
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            "SELECT trace_id, span_id, name, expected_name, left(error, 500) "
            "FROM private.tool_calls SEMI JOIN batch USING (trace_key)"
        ).fetchall()
    return [Call(*row) for row in rows]
