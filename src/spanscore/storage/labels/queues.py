"""Annotation queues, and the traces that they were drawn from."""

from collections.abc import Set
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.learning import MARGIN
from spanscore.storage.trace_filter import TraceFilter
from spanscore.util.errors import InputError

_VERDICTS = """(
    SELECT trace_id, bool_and(passed) AS passed FROM scores
    WHERE source <> 'human' AND name = $name AND {which} GROUP BY trace_id
)"""
# Keys of a queue's filter that choose among a trace's spans.
_ON_SPANS = {"steps", "least_sure"}
_OWN_RESULTS = f"""SELECT trace_id, span_id, passed, uncertain,
    abs((metrics->>'{MARGIN}')::DOUBLE) AS margin FROM private.scores WHERE name = $name"""
# Only results and calls show which spans are steps.
_STEPS = """SELECT trace_id, span_id FROM private.tool_calls
    UNION SELECT trace_id, span_id FROM private.scores
    WHERE name IN ($name, 'function_choice', 'parameter_extraction')"""


class Queue(NamedTuple):
    name: str
    score: str
    question: str | None
    # Whether each label passes; None for one that says neither.
    labels: dict[str, bool | None]
    filter: dict[str, Any]
    # How many traces it was drawn from, and when the latest of them started.
    matched: int
    through: str
    # How many of those the evaluator had passed; None if it had decided none.
    passed: int | None
    trace_ids: list[str]
    # The evaluator's verdict on each trace when it was drawn.
    verdicts: list[bool | None]
    # For each trace, the one step that is to be labelled. None is the trace as a whole.
    span_ids: list[str | None]
    created_at: str | None = None

    @property
    def steps(self) -> dict[str, str | None]:
        return dict(zip(self.trace_ids, self.span_ids, strict=True))

    @property
    def is_random(self) -> bool:
        return _is_neutral(self.filter)

    @property
    def is_unbiased(self) -> bool:
        """Random steps can check an evaluator, though they give no pass rate of traces."""
        return _is_neutral(self.filter, {"steps"})


def draw(cursor: Cursor, filter: dict[str, Any], score: str, most: int) -> dict[str, Any]:
    """The fields of a queue that hold up to `most` of the matching traces, in random order."""
    chosen = _trace_filter(filter, score)
    # A sample that is to check an evaluator would be wasted on traces that it did not decide.
    for only in ["passed NOTNULL", "true"] if _is_neutral(filter, _ON_SPANS) else ["true"]:
        [(items, matched, through, passed)] = chosen.fetch(
            cursor,
            f"""
            SELECT arg_min((trace_id, passed, span_id), place, {most}), count(*),
                max(start_time)::VARCHAR, sum(passed::INTEGER)
            FROM ({_candidates(chosen.traces(), filter, only)})""",
            name=score,
        )
        if matched:
            break
    return {
        "matched": matched,
        "through": through,
        "passed": passed,
        "trace_ids": [item[0] for item in items or ()],
        "verdicts": [item[1] for item in items or ()],
        "span_ids": [item[2] for item in items or ()],
    }


def _candidates(traces: str, filter: dict[str, Any], only: str) -> str:
    """A row for each trace that may be drawn. Of its spans, one is taken that has no label yet."""
    if filter.keys().isdisjoint(_ON_SPANS):
        return f"""SELECT trace_id, start_time, passed, NULL AS span_id, random() AS place
            FROM {traces} LEFT JOIN {_VERDICTS.format(which="true")} USING (trace_id)
            WHERE {only}"""
    spans, place = f"({_STEPS}) LEFT JOIN ({_OWN_RESULTS}) USING (trace_id, span_id)", "random()"
    if "least_sure" in filter:
        spans = f"({_OWN_RESULTS} AND passed NOTNULL AND (uncertain OR margin NOTNULL))"
        place = "coalesce(margin, random())"
    if "verdict" in filter:
        only = f"passed = {filter['verdict'] == 'passed'}"
    return f"""SELECT trace_id, start_time, passed, nullif(span_id, root_span_id) AS span_id, place
        FROM (SELECT trace_id, start_time, root_span_id FROM {traces})
        JOIN (SELECT *, {place} AS place FROM {spans}) USING (trace_id)
        ANTI JOIN (FROM private.current_reports WHERE slot = 'reviewer' AND name = $name)
            USING (trace_id, span_id)
        WHERE {only} QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY place) = 1"""


def verdict_counts(
    cursor: Cursor, name: str, version: str | None, queue: Queue | None
) -> tuple[int, int]:
    """How many traces pass and fail now: of those that the queue was drawn from, or of all."""
    filter, through = (queue.filter, queue.through) if queue else ({}, "infinity")
    chosen = _trace_filter(filter, name)
    verdicts = _VERDICTS.format(which="version IS NOT DISTINCT FROM $version")
    [(passed, failed)] = chosen.fetch(
        cursor,
        f"""
        SELECT count(*) FILTER (passed), count(*) FILTER (NOT passed)
        FROM {chosen.traces()} JOIN {verdicts} USING (trace_id)
        WHERE start_time <= $through::TIMESTAMPTZ""",
        name=name,
        version=version,
        through=through,
    )
    return passed, failed


def read(cursor: Cursor, name: str | None = None) -> list[Queue]:
    """The newest first."""
    rows = cursor.execute(
        """
        SELECT name, score, question, labels, filter, matched, through::VARCHAR, passed,
            coalesce(ids, []), coalesce(verdicts, []), coalesce(span_ids, []),
            strftime(created_at, '%Y-%m-%dT%H:%M:%SZ')
        FROM private.queues LEFT JOIN (
            SELECT queue AS name, list(trace_id ORDER BY position) AS ids,
                list(passed ORDER BY position) AS verdicts,
                list(span_id ORDER BY position) AS span_ids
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
    fields = queue._asdict()
    items = {key: fields.pop(key) for key in ("trace_ids", "verdicts", "span_ids")}
    fields |= {key: orjson.dumps(fields[key]).decode() for key in ("labels", "filter")}
    del fields["created_at"]
    values = ", ".join(f"${key} AS {key}" for key in fields)
    cursor.execute(f"INSERT INTO private.queues BY NAME SELECT {values}", fields)
    cursor.execute(
        "INSERT INTO private.queue_items SELECT $name, generate_subscripts($trace_ids, 1), "
        "unnest($trace_ids), unnest($verdicts::BOOLEAN[]), unnest($span_ids::VARCHAR[])",
        items | {"name": queue.name},
    )


def delete(name: str, cursor: Cursor) -> None:
    cursor.execute("DELETE FROM private.queues WHERE name = ?", [name])
    cursor.execute("DELETE FROM private.queue_items WHERE queue = ?", [name])


def _is_neutral(filter: dict[str, Any], besides: Set[str] = frozenset()) -> bool:
    """Service and time say nothing about a trace's quality, and so leave a sample random."""
    return filter.keys() <= {"service", "since", "until", *besides}


def _trace_filter(filter: dict[str, Any], score: str) -> TraceFilter:
    """A queue's filter is stored with the keys that the API takes."""
    fields = {"q" if key == "search" else key: value for key, value in filter.items()}
    fields = {key: value for key, value in fields.items() if key not in _ON_SPANS}
    for key in fields.keys() & {"since", "until"}:
        fields[key] = datetime.fromisoformat(fields[key])
    return TraceFilter(**fields, score=score if "verdict" in filter else None)
