"""Reads assembled traces back whole, to be forwarded or exported."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table, clusters
from spanscore.storage.period import Period
from spanscore.storage.scoring.work import wanted

Table = Literal["spans", "logs"]

_SEQ_GAP = 4096
_MOST_RANGES = 32


class TraceHead(NamedTuple):
    trace_key: int
    trace_id: str
    first_seq: int
    revision: int
    root_span_id: str
    question_key: str | None
    service: str | None


class RecordRef(NamedTuple):
    """Where a span or a log record is, and its size."""

    trace_id: str
    span_id: str | None
    seq: int
    size: int


class SpanRecord(NamedTuple):
    trace_id: str
    span_id: str
    parent_span_id: str | None
    name: str
    start_ns: int
    end_ns: int
    status: str
    status_message: str | None
    attributes: str
    events: str
    links: str
    resource: str
    scope: str
    details: str


class LogRecord(NamedTuple):
    trace_id: str
    span_id: str | None
    name: str
    body: str
    attributes: str
    resource: str
    scope: str
    details: str


class _Seq(NamedTuple):
    seq: int


def heads(cursor: Cursor, trace_ids: Collection[str]) -> list[TraceHead]:
    if not trace_ids:
        return []
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            f"SELECT {', '.join(TraceHead._fields)} FROM private.traces "
            "SEMI JOIN batch USING (trace_key) ORDER BY first_seq"
        ).fetchall()
    return [head for row in rows if (head := TraceHead(*row)).trace_id in trace_ids]


def next_heads(
    cursor: Cursor, after: int, through: int, period: Period, most: int
) -> list[TraceHead]:
    """The traces that began in the period, by `first_seq` from `after` to `through`."""
    rows = cursor.execute(
        f"""SELECT {", ".join(TraceHead._fields)} FROM private.traces
        WHERE first_seq > {after} AND first_seq <= {through} AND {period.where()}
        ORDER BY first_seq LIMIT {most}"""
    )
    return [TraceHead(*row) for row in rows.fetchall()]


def places(cursor: Cursor, table: Table, traces: Sequence[TraceHead]) -> list[RecordRef]:
    """Of the records that the traces were assembled from, a trace's together."""
    # A log record may come long before its trace's first span.
    first = min(head.first_seq for head in traces) if table == "spans" else 0
    last = max(head.revision for head in traces)
    with as_table(cursor, traces):
        rows = cursor.execute(f"""
            SELECT b.trace_id, span_id, seq, size FROM private.{table}
            JOIN batch b USING (trace_key)
            WHERE seq BETWEEN {first} AND {last} AND seq <= revision ORDER BY first_seq, seq""")
        return [RecordRef(*row) for row in rows.fetchall()]


def records(cursor: Cursor, table: Table, seqs: list[int]) -> list[Any]:
    kind = SpanRecord if table == "spans" else LogRecord
    ranges = " UNION ALL ".join(
        f"FROM private.{table} WHERE seq BETWEEN {low} AND {high}"
        for low, high in clusters(seqs, _SEQ_GAP, _MOST_RANGES)
    )
    with as_table(cursor, [_Seq(seq) for seq in seqs]):
        rows = cursor.execute(
            f"SELECT {', '.join(kind._fields)} FROM ({ranges}) SEMI JOIN batch USING (seq) "
            "ORDER BY seq"
        )
        return [kind(*row) for row in rows.fetchall()]


def posted_truth(cursor: Cursor, traces: Sequence[TraceHead]) -> list[tuple[str, str]]:
    """Trace ids with ground truth as JSON, in which a later row overrides an earlier."""
    with as_table(cursor, traces):
        return cursor.execute("""
            SELECT trace_id, fields FROM (
                SELECT b.trace_id, fields, seq, false AS own
                FROM private.expectations JOIN batch b USING (question_key)
                UNION ALL SELECT b.trace_id, fields, seq, true
                FROM private.expectations JOIN batch b USING (trace_key)
            ) ORDER BY own, seq""").fetchall()
