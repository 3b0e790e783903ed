"""What the scoring loop reads: which traces changed, their spans, and the work that waits."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import trace_sizes
from spanscore.storage.arrow import as_table, clusters
from spanscore.storage.packing import pack
from spanscore.storage.read_back import QuestionContext, StoredLog, StoredSpan, StoredTrace
from spanscore.storage.rows import REVIEW, PendingRow, trace_key

# It passes on what it cannot do.
FIRST_SLOW_LANE = 1
_BATCH_BYTES = 8 * 2**20
_SEQ_GAP = 4096
_MOST_RANGES = 64
_SPAN_COLUMNS = """
    span_id, parent_span_id, is_root, name, service, start_ns, end_ns, status, status_message,
    scope->>'name', coalesce((details->>'dropped_attributes_count')::BIGINT, 0),
    attributes, events, links, resource"""
_LOG_COLUMNS = "span_id, name, time_ns, body, attributes"
# DuckDB holds a query's rows several times over, so a large trace is read in many.
_ROWS_A_QUERY, _ROWS_A_FETCH = 512, 16


class Change(NamedTuple):
    """New input for a trace. `rooted` means that no root span is awaited."""

    trace_id: str | None
    first_seq: int
    last_seq: int
    rooted: bool
    spans: int
    # It has ground truth, or the span that has no parent at all, with which a run ends.
    is_decisive: bool


class Wanted(NamedTuple):
    """A row of `batch` that names one trace."""

    trace_key: int
    trace_id: str


class Assembled(NamedTuple):
    first_seq: int
    revision: int
    complete: bool
    is_open: bool


def wanted(trace_ids: Iterable[str]) -> list[Wanted]:
    return [Wanted(trace_key(trace_id), trace_id) for trace_id in trace_ids]


def last_seq(cursor: Cursor) -> int:
    # With `progress`, a number is not used again after the newest rows were deleted.
    tables = ("spans", "logs", "expectations", "progress")
    highest = ", ".join(f"(SELECT max(seq) FROM private.{table})" for table in tables)
    [(seq,)] = cursor.execute(f"SELECT greatest(0, {highest})").fetchall()
    return int(seq)


def assembled_through(cursor: Cursor) -> int:
    [(seq,)] = cursor.execute("SELECT coalesce(max(seq), 0) FROM private.progress").fetchall()
    return int(seq)


def note_progress(through: int, cursor: Cursor) -> None:
    cursor.execute(f"INSERT INTO private.progress VALUES ({through})")


def changes_between(cursor: Cursor, after: int, through: int) -> list[Change]:
    """In order of arrival. Input that concerns no trace comes under the id None."""
    within = f"WHERE seq > {after} AND seq <= {through}"
    asked = f"FROM private.expectations {within}"
    rows = cursor.execute(f"""
        SELECT trace_id, min(seq) AS first_seq, max(seq), bool_or(rooted),
            count(*) FILTER (is_span), bool_or(is_decisive)
        FROM (
            SELECT trace_id, seq, is_root AS rooted, true AS is_span,
                parent_span_id IS NULL AS is_decisive FROM private.spans {within}
            UNION ALL SELECT trace_id, seq, false, false, false FROM private.logs {within}
            UNION ALL SELECT trace_id, seq, false, false, true {asked}
            UNION ALL SELECT t.trace_id, seq, true, false, true
                FROM ({asked}) e JOIN private.traces t USING (question_key)
        ) GROUP BY trace_id ORDER BY first_seq""")
    return [Change(*row) for row in rows.fetchall()]


def assembled(cursor: Cursor, trace_ids: Collection[str]) -> dict[str, Assembled]:
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            "SELECT trace_id, first_seq, revision, complete, coalesce(is_open, false) "
            "FROM private.traces SEMI JOIN batch USING (trace_key)"
        ).fetchall()
    return {trace_id: Assembled(*rest) for trace_id, *rest in rows if trace_id in trace_ids}


def to_close(cursor: Cursor, quiet_since: float, through: int) -> list[StoredTrace]:
    """Open traces that have had no span since a time, or none after a `seq`."""
    rows = cursor.execute(
        """SELECT trace_id, first_seq, revision FROM private.traces
        WHERE is_open AND (coalesce(arrived_at, 0) <= ? OR revision <= ?)""",
        [quiet_since, through],
    )
    return [StoredTrace(*row) for row in rows.fetchall()]


def load(
    cursor: Cursor, traces: list[StoredTrace], large: Literal["show", "leave", "pack"] = "show"
) -> list[StoredTrace]:
    """Fill in as many of the first traces as make a batch of reasonable size, and return those.

    A large trace is read as any other, up to a page's limits; or only measured; or packed.
    """
    by_id = {trace.trace_id: trace for trace in traces}
    since = min(trace.first_seq for trace in traces)
    cursor.begin()
    with as_table(cursor, wanted(by_id)):
        # Numbers first: text is only decompressed for the ranges that hold the wanted rows.
        listed = cursor.execute(f"""
            SELECT trace_key, sum(size), coalesce(list(seq) FILTER (is_span), []),
                coalesce(list(seq) FILTER (NOT is_span), []),
                arg_min(seq, (NOT is_root, seq)) FILTER (is_span), max(arrived_at),
                coalesce(sum(size) FILTER (kind IN ('tool', 'retriever')), 0)
            FROM (
                SELECT trace_key, seq, size, true AS is_span, is_root, arrived_at, kind
                FROM private.spans WHERE seq >= {since}
                UNION ALL SELECT trace_key, seq, size, false, false, NULL, NULL FROM private.logs
            ) SEMI JOIN batch USING (trace_key) GROUP BY trace_key
            """).fetchall()
        expectations = cursor.execute(
            "SELECT trace_id, fields FROM private.expectations SEMI JOIN batch USING (trace_key) "
            "ORDER BY seq"
        ).fetchall()
    found = {key: rest for key, *rest in listed}
    taken, room = {}, _BATCH_BYTES
    span_seqs: list[int] = []
    log_seqs: list[int] = []
    for trace in traces:
        if room <= 0:
            break
        nothing: list[Any] = [0, [], [], 0, None, 0]
        about = found.get(trace_key(trace.trace_id), nothing)
        trace.size, spans, logs, top, trace.arrived_at, result_bytes = about
        trace.span_count = len(spans)
        if spans:
            trace.first_seq, trace.last_span_seq = min(spans), max(spans)
        trace.oversized = trace_sizes.is_over(len(spans), trace.size, result_bytes, large == "show")
        taken[trace.trace_id] = trace
        if not spans or (trace.is_large and large == "leave"):
            continue
        is_packed = trace.is_large and large == "pack" and _packed(cursor, trace, spans, logs)
        if trace.oversized:
            span_seqs.append(top)
        elif not is_packed:
            span_seqs += spans
            log_seqs += logs
        room -= trace.size
    for trace_id, *span in _fetch(cursor, "spans", _SPAN_COLUMNS, span_seqs):
        if trace_id in taken:
            taken[trace_id].spans.append(StoredSpan(*span))
    for trace_id, *record in _fetch(cursor, "logs", _LOG_COLUMNS, log_seqs):
        if trace_id in taken:
            taken[trace_id].logs.append(StoredLog(*record))
    cursor.commit()
    for trace_id, fields in expectations:
        if trace_id in taken:
            taken[trace_id].expectations.append(fields)
    return list(taken.values())


def _packed(cursor: Cursor, trace: StoredTrace, span_seqs: list[int], log_seqs: list[int]) -> bool:
    """Or else marks it as oversized."""

    def rows(table: str, columns: str, seqs: list[int]) -> Iterator[tuple[Any, ...]]:
        # With no join and no sort, DuckDB streams them, and in the order of their `seq`.
        query = f"SELECT {columns} FROM private.{table} WHERE seq BETWEEN ? AND ? AND trace_id = ?"
        for at in range(0, len(seqs), _ROWS_A_QUERY):
            piece = seqs[at : at + _ROWS_A_QUERY]
            cursor.execute(query, [piece[0], piece[-1], trace.trace_id])
            while some := cursor.fetchmany(_ROWS_A_FETCH):
                yield from some

    spans = rows("spans", _SPAN_COLUMNS, sorted(span_seqs))
    logs = rows("logs", _LOG_COLUMNS, sorted(log_seqs))
    try:
        pack(trace, map(StoredSpan._make, spans), map(StoredLog._make, logs))
    except trace_sizes.TooLarge:
        trace.oversized, trace.spans, trace.logs, trace.packed = True, [], [], []
    return not trace.oversized


class _Question(NamedTuple):
    question_key: str
    trace_id: str


def question_contexts(
    cursor: Cursor, questions: dict[str, str], *, with_runs: bool
) -> dict[str, QuestionContext]:
    """From each trace's question key to its context, both by trace id."""
    if not questions:
        return {}
    # Only a run that ended well and did some work shows how few calls are enough.
    runs = """SELECT min(call_count) FROM private.traces t
        WHERE t.question_key = b.question_key AND t.trace_id <> b.trace_id
            AND complete AND status <> 'error' AND output IS NOT NULL AND call_count > 0"""
    with as_table(cursor, [_Question(key, trace_id) for trace_id, key in questions.items()]):
        rows = cursor.execute(f"""
            SELECT trace_id, coalesce(posted, []), ({runs if with_runs else "NULL"}) AS fewest
            FROM batch b LEFT JOIN (
                SELECT question_key, list(fields ORDER BY seq) AS posted
                FROM private.expectations SEMI JOIN batch USING (question_key) GROUP BY ALL
            ) USING (question_key)
            WHERE posted IS NOT NULL OR fewest IS NOT NULL""").fetchall()
    return {trace_id: QuestionContext(*context) for trace_id, *context in rows}


class Backlog(NamedTuple):
    """Selects the pending work of one lane: what is not parked, or was parked before a time."""

    lane: int
    names: list[str]
    parked_before: float

    def where(self) -> str:
        return "lane = $lane AND name IN $names AND coalesce(parked_at, 0) < $parked_before"


def next_pending(
    cursor: Cursor, backlog: Backlog, traces: int, urgent: int, passed_over: list[str]
) -> list[PendingRow]:
    """The newest traces' work, but first that of revisions up to `urgent`.

    A review comes last, and waits for its trace's local scores, so that one call covers them all.
    """
    order = """ORDER BY revision > $urgent, is_review, parked_at NULLS FIRST, revision DESC,
        first_seq DESC"""
    is_ready = f"""NOT is_review OR trace_key NOT IN (
        SELECT trace_key FROM private.pending WHERE stage IS NULL AND parked_at IS NULL
            AND lane = {FIRST_SLOW_LANE} AND name IN $names)"""
    rows = cursor.execute(
        f"""
        WITH waiting AS NOT MATERIALIZED (
            SELECT *, stage IS NOT DISTINCT FROM '{REVIEW}' AS is_review FROM private.pending
            WHERE {backlog.where()} AND ({backlog.lane == FIRST_SLOW_LANE} OR {is_ready})
        )
        SELECT {", ".join(PendingRow._fields)} FROM waiting WHERE trace_key IN (
            SELECT trace_key FROM waiting WHERE trace_id NOT IN $passed_over::VARCHAR[]
            {order} LIMIT $traces
        ) {order}""",
        backlog._asdict() | {"traces": traces, "urgent": urgent, "passed_over": passed_over},
    )
    return [PendingRow(*row) for row in rows.fetchall()]


def any_pending(cursor: Cursor, names: list[str], parked_before: float, through: int) -> bool:
    found = cursor.execute(
        "SELECT 1 FROM private.pending "
        "WHERE name IN ?::VARCHAR[] AND coalesce(parked_at, 0) < ? AND revision <= ? LIMIT 1",
        [names, parked_before, through],
    )
    return bool(found.fetchall())


class _Seq(NamedTuple):
    seq: int


def _fetch(cursor: Cursor, table: str, columns: str, seqs: list[int]) -> list[tuple[Any, ...]]:
    if not seqs:
        return []
    ranges = " UNION ALL ".join(
        f"SELECT * FROM private.{table} WHERE seq BETWEEN {low} AND {high}"
        for low, high in clusters(seqs, _SEQ_GAP, _MOST_RANGES)
    )
    with as_table(cursor, [_Seq(seq) for seq in seqs]):
        query = (
            f"SELECT trace_id, {columns} FROM ({ranges}) SEMI JOIN batch USING (seq) ORDER BY seq"
        )
        return cursor.execute(query).fetchall()
