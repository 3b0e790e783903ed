"""Pages of conversations, and the turns of one."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.dashboard.trace_lists import ListedTrace, listed, rows_of
from spanscore.storage.trace_filter import (
    IS_FAILURE,
    REPORTS,
    RESULTS,
    TraceFilter,
    search_words,
    time_at,
)

_MATCHES_SHOWN = 2
_LONGEST_TURN = 12_000
_MOST_CALLS = 30


class TurnMark(NamedTuple):
    trace_id: str
    not_passed: bool
    has_error: bool
    has_tool_error: bool
    thumb_down: bool


class Conversation(NamedTuple):
    """Of all of a session's turns, whichever of them were chosen."""

    session_id: str
    start_time: datetime
    last_time: datetime
    service: str | None
    user_id: str | None
    releases: list[str]
    cost: float | None
    opening: str
    # Oldest first.
    turns: list[TurnMark]


class Found(NamedTuple):
    conversation: Conversation
    # How many of its turns were chosen, and the latest of those, oldest first.
    matching: int
    matches: list[ListedTrace]


class Call(NamedTuple):
    span_id: str | None
    name: str
    # As JSON, cut short.
    arguments: str | None
    result: str | None
    error: str | None
    duration_ms: float | None
    # How many its turn made in all.
    of: int


def page(
    cursor: Cursor, selection: TraceFilter, offset: int, limit: int
) -> tuple[list[Found], int]:
    """The sessions with a chosen trace, the latest first, and how many there are in all.

    The words of a search may be in different turns. The turns with the most of them match.
    """
    words = selection.word_conditions() or ["true"]
    bits = " + ".join(f"if({has_word}, {1 << n}, 0)" for n, has_word in enumerate(words))
    [(total, chosen)] = selection.fetch(
        cursor,
        f"""
        WITH turns AS MATERIALIZED (
            SELECT session_id, trace_key, start_ns, {bits} AS words
            FROM {replace(selection, q=None).traces()} WHERE session_id IS NOT NULL
        ), found AS MATERIALIZED (
            SELECT session_id, max(start_ns) AS last, max(bit_count(words)) AS most
            FROM turns WHERE words > 0
            GROUP BY session_id HAVING bit_count(bit_or(words)) = {len(words)}
        )
        SELECT (SELECT count(*) FROM found),
            list((session_id, matching, keys) ORDER BY last DESC, session_id)
        FROM (
            SELECT session_id, last, count(*) AS matching,
                arg_max(trace_key, start_ns, {_MATCHES_SHOWN}) AS keys
            FROM (FROM found ORDER BY last DESC, session_id LIMIT {limit} OFFSET {offset})
            JOIN turns USING (session_id) WHERE bit_count(words) = most GROUP BY ALL
        )""",
    )
    if not chosen:
        return [], total
    whole = summaries(cursor, [session for session, *_ in chosen])
    keys = [key for *_, keys in chosen for key in reversed(keys)]
    matches = listed(cursor, keys, search_words(selection.q))
    return [
        Found(whole[session], matching, [it for it in matches if it.session_id == session])
        for session, matching, _ in chosen
    ], total


def summaries(cursor: Cursor, sessions: list[str]) -> dict[str, Conversation]:
    among = f"session_id IN ({', '.join('?' * len(sessions))})"
    rows = cursor.execute(
        f"""
        WITH turns AS MATERIALIZED (
            SELECT session_id, trace_key, trace_id, start_ns, start_time, service_version, status,
                tool_errors
            FROM {TraceFilter().traces()} WHERE {among}
        )
        SELECT session_id, epoch_us(min(t.start_time)), epoch_us(max(t.start_time)),
            any_value(service), any_value(user_id),
            list(service_version ORDER BY start_ns), any_value(cost),
            list((
                trace_id, faulty IS NOT NULL, status = 'error', coalesce(tool_errors > 0, false),
                trace_id IN (SELECT trace_id FROM {REPORTS} WHERE role = 'end_user' AND NOT passed)
            ) ORDER BY start_ns, trace_key),
            arg_min(trace_key, start_ns)
        FROM turns t
        LEFT JOIN (
            SELECT DISTINCT trace_key AS faulty FROM {RESULTS} SEMI JOIN turns USING (trace_key)
            WHERE {IS_FAILURE}
        ) ON faulty = trace_key
        JOIN (SELECT session_id, service, user_id, cost FROM conversations WHERE {among})
            USING (session_id)
        GROUP BY session_id""",
        sessions * 2,
    ).fetchall()
    firsts = rows_of("traces", (key for *_, key in rows))
    query = f"SELECT session_id, left(coalesce(input, name), 300) FROM {firsts}"
    openings = dict(cursor.execute(query).fetchall())
    return {
        session: Conversation(
            session,
            time_at(first),
            time_at(last),
            service,
            user,
            list(dict.fromkeys(filter(None, releases))),
            cost,
            openings[session],
            list(map(TurnMark._make, turns)),
        )
        for session, first, last, service, user, releases, cost, turns, _ in rows
    }


def transcript(cursor: Cursor, keys: list[int]) -> list[tuple[ListedTrace, list[Call]]]:
    """These turns at length, each with its first calls."""
    calls: dict[str, list[Call]] = {}
    for trace_id, *call in cursor.execute(f"""
        SELECT trace_id, span_id, name, left(arguments, 1000), left(result, 1000),
            left(error, 1000), duration_ms, count(*) OVER (PARTITION BY trace_key)
        FROM {rows_of("tool_calls", keys)}
        QUALIFY row_number() OVER (PARTITION BY trace_key ORDER BY position) <= {_MOST_CALLS}
        ORDER BY position""").fetchall():
        calls.setdefault(trace_id, []).append(Call(*call))
    turns = listed(cursor, keys, length=_LONGEST_TURN)
    return [(turn, calls.get(turn.trace_id, [])) for turn in turns]
