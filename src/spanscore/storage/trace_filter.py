"""A choice of live traces, as SQL. Figures, lists and queues share it, so their counts agree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.labels.verdicts import THUMB

# Each verdict and whether it is uncertain, from worst to best. A trace takes its worst span's.
RANKED = (
    *(("not_passed", False), ("not_passed", True), ("failed", False), ("dismissed", False)),
    *(("passed", True), ("passed", False), ("no_verdict", False), ("skipped", False)),
)
VERDICTS = tuple(dict(RANKED))
# Passed or not: the traces that a pass rate counts.
DECIDED, UNCERTAIN = "decided", "uncertain"
DISMISSED = "dismissed"
NO_CALL, UNKNOWN = "(no call)", "(unknown)"
# The version of a score that came with the spans.
SENDER = "sender"
# As `tool_error`, the first stands for any tool. People type the others for it.
ANY_TOOL, *_ALSO_ANY = "any", "1", "true", "yes"
_MOST_WORDS = 12

RANK = """CASE WHEN passed THEN if(uncertain, 4, 5)
    WHEN NOT passed THEN if(dismissed, 3, if(uncertain, 1, 0))
    WHEN status = 'skipped' THEN 7 WHEN status = 'failed' THEN 2 ELSE 6 END"""
IS_FAILURE = "(NOT passed AND NOT dismissed)"
# People's labels and senders' scores, with a thumb as the verdict that it is.
REPORTS = f"""(
    SELECT * REPLACE (if(role = 'end_user', {THUMB}, passed) AS passed) FROM private.current_reports
)"""
RESULTS = f"""(
    SELECT trace_key, name, version, status, passed, uncertain, explanation, span_id, subject,
        dismissed
    FROM private.scores
    UNION ALL
    SELECT trace_key, r.name, '{SENDER}', r.status, passed, uncertain, explanation, span_id,
        subject, dismissed
    FROM private.current_reports r JOIN private.traces USING (trace_id) WHERE source <> 'human'
)"""
IS_FAULT = f"({IS_FAILURE} OR status = 'failed')"
# An explanation's kind: its words without quotations, numbers and line breaks, or lists of them.
_PARTICULAR = r"""(?:\B''.*?(?:''\B|$)|".*?(?:"|$)|\b\d\w*(?:[.,]\d+)*|[\r\n]+)"""
_NO_REASON = "No reason was given."
REASON = f"""coalesce(nullif(trim(left(regexp_replace(
    left(explanation, 500), '{_PARTICULAR}(?:, {_PARTICULAR})*', '…', 'g'
), 120)), ''), '{_NO_REASON}')"""
DURATION_MS = "(end_ns::DOUBLE - start_ns::DOUBLE) / 1e6"
TOKENS = "coalesce(input_tokens::DOUBLE + output_tokens, input_tokens, output_tokens)"
PAIRS = f"""[
    [CASE WHEN name = '' THEN '{NO_CALL}' ELSE coalesce(name[:200], '{UNKNOWN}') END
        FOR name IN pair]
    FOR pair IN from_json(tool_choices, '[["VARCHAR"]]')
]"""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CONDITIONS = {
    "service": "service = $service",
    "session": "session_id = $session",
    "user": "user_id = $user",
    "release": "service_version = $release",
    "environment": "environment = $environment",
    # Few traces differ in their models, so each list is parsed once.
    "model": """models IN (SELECT models FROM (SELECT DISTINCT models FROM private.traces)
        WHERE $model IN from_json(models, '["VARCHAR"]'))""",
    "tool": "trace_key IN (SELECT trace_key FROM private.tool_calls WHERE name = $tool)",
    "status": "status = $status",
    "slower": f"{DURATION_MS} >= $slower",
    "cost": "cost IS NULL",
    "trace_ids": "trace_id IN (SELECT unnest($trace_ids::VARCHAR[]))",
    "upto": "first_seq <= $upto",
    "issue": """trace_key IN (
        WITH own AS (FROM private.occurrences WHERE issue_id = $issue)
        SELECT trace_key FROM private.with_states(own) WHERE counts)""",
    "feedback": f"""trace_id IN (SELECT trace_id FROM {REPORTS}
        WHERE role = 'end_user' AND passed = ($feedback = 'up'))""",
}


@dataclass(frozen=True)
class TraceFilter:
    since: datetime | None = None
    until: datetime | None = None
    service: str | None = None
    session: str | None = None
    status: str | None = None
    # Words that are all in the question or the answer, or are the id of the user or the session.
    q: str | None = None
    score: str | None = None
    version: str | None = None
    verdict: str | None = None
    reason: str | None = None
    expected: str | None = None
    chosen: str | None = None
    # In milliseconds.
    slower: float | None = None
    # Only "unknown".
    cost: str | None = None
    feedback: str | None = None
    trace_ids: list[str] | None = None
    # Leaves out the traces that came later, so that pages do not shift under a reader.
    upto: int | None = None
    user: str | None = None
    # A `service_version`.
    release: str | None = None
    environment: str | None = None
    # Traces that used this model, or called this tool, among others. With a tool, the verdict
    # "not_passed" takes only the failures that concern it.
    model: str | None = None
    tool: str | None = None
    # The name of a tool that had an error. With `ANY_TOOL`, that is `tool`, or else any.
    tool_error: str | None = None
    # An issue's id.
    issue: str | None = None

    def traces(self) -> str:
        """A subquery, for `fetch`."""
        return f"(FROM private.traces WHERE {self.condition()})"

    def condition(self) -> str:
        """On the columns of `private.traces`."""
        return " AND ".join(self._conditions())

    def word_conditions(self) -> list[str]:
        """One for each word of `q`."""
        # As literal text in any case, which is quicker than ILIKE or lower().
        return [
            f"""(regexp_matches(input, {word}, 'il') OR regexp_matches(output, {word}, 'il')
                OR lower({word}) IN (lower(user_id), lower(session_id))
                OR $q IN (user_id, session_id))"""
            for word in (f"$word_{n}" for n in range(len(search_words(self.q))))
        ]

    def fetch(self, cursor: Cursor, sql: str, **more: object) -> list[tuple[Any, ...]]:
        words = {f"word_{n}": word for n, word in enumerate(search_words(self.q))}
        known = vars(self) | words | {"reason_words": _words_in(self.reason)} | more
        used = {name: known[name] for name in re.findall(r"\$(\w+)", sql)}
        return cursor.execute(sql, used).fetchall()

    def _conditions(self) -> Iterator[str]:
        yield "listed AND experiment_id IS NULL"
        if self.since:
            yield f"start_time >= make_timestamptz({microseconds(self.since)})"
        if self.until:
            yield f"start_time < make_timestamptz({microseconds(self.until)})"
        yield from (sql for name, sql in _CONDITIONS.items() if getattr(self, name) is not None)
        yield from self.word_conditions()
        if self.tool_error:
            yield "tool_errors > 0"
            is_any = self.tool_error in (ANY_TOOL, *_ALSO_ANY)
            if self.tool or not is_any:
                yield f"""trace_key IN (SELECT trace_key FROM private.tool_calls
                    WHERE error IS NOT NULL AND name = {"$tool" if is_any else "$tool_error"})"""
        if self.expected or self.chosen:
            # Few traces differ in their pairs, so each set of pairs is parsed once.
            yield f"""tool_choices IN (
                SELECT tool_choices FROM (
                    SELECT tool_choices, unnest({PAIRS}) AS pair
                    FROM (SELECT DISTINCT tool_choices FROM private.traces)
                ) WHERE pair[1] = coalesce($expected, pair[1])
                    AND pair[2] = coalesce($chosen, pair[2]))"""
        if self.score or self.version or self.verdict or self.reason:
            yield f"trace_key IN ({self._with_results()})"

    def _with_results(self) -> str:
        own = (("name = $score", self.score), ("version = $version", self.version))
        where = " AND ".join(["true", *(sql for sql, value in own if value)])
        keys = f"SELECT trace_key FROM {RESULTS} WHERE {where}"
        if self.reason:
            # Rewording is slow, so it is done once for each text that might be of the kind.
            within = TraceFilter(self.since, self.until, self.service).traces()
            status = {"not_passed": IS_FAILURE, "failed": "status = 'failed'"}
            faults = f"""{RESULTS} SEMI JOIN {within} USING (trace_key)
                WHERE {where} AND {status.get(self.verdict or "", IS_FAULT)}"""
            return f"""WITH faults AS MATERIALIZED (
                SELECT trace_key, coalesce(explanation, '') AS explanation FROM {faults}
                    AND contains(coalesce(explanation, ''), $reason_words)
            ), texts AS MATERIALIZED (SELECT DISTINCT explanation FROM faults)
            SELECT trace_key FROM faults
            SEMI JOIN (FROM texts WHERE {REASON} = $reason) USING (explanation)"""
        if self.verdict is None:
            return keys
        if self.verdict == "not_passed" and self.tool:
            faults = faults_of_tools(TraceFilter(self.since, self.until, tool=self.tool).traces())
            return f"SELECT trace_key FROM {faults} WHERE {where} AND tool = $tool"
        if self.verdict == "not_passed":
            return f"{keys} AND {IS_FAILURE}"
        is_of_any = self.verdict in (UNCERTAIN, DISMISSED)
        each = "trace_key, name, version" if is_of_any else "trace_key"
        return f"{keys} GROUP BY {each} HAVING min({RANK}) IN {ranks_of(self.verdict)}"


def faults_of_tools(traces: str) -> str:
    """A subquery: the failures in some traces, each with every `tool` that it concerns.

    That is the tool that its subject names, or else those that its span called. Then it
    `is_named`. Otherwise it concerns every tool that its trace called.
    """
    return f"""(
        WITH pairs AS MATERIALIZED (
            SELECT trace_key, r.name, version, uncertain, c.name AS tool,
                hash(trace_key, r.span_id, r.name) AS failure, CASE
                    WHEN starts_with(subject || '.', c.name || '.') THEN 2
                    WHEN r.span_id = c.span_id THEN 1 ELSE 0
                END AS nearness
            FROM (FROM {RESULTS} SEMI JOIN {traces} USING (trace_key) WHERE {IS_FAILURE}) r
            JOIN private.tool_calls c USING (trace_key)
        )
        SELECT *, nearness > 0 AS is_named FROM pairs SEMI JOIN (
            SELECT failure, max(nearness) AS nearness FROM pairs GROUP BY failure
        ) USING (failure, nearness)
    )"""


def ranks_of(wanted: str) -> list[int]:
    """Of a verdict, or of `DECIDED` or `UNCERTAIN`."""
    verdicts = ("passed", "not_passed") if wanted == DECIDED else (wanted,)
    return [
        rank
        for rank, (verdict, uncertain) in enumerate(RANKED)
        if verdict in verdicts or (uncertain and wanted == UNCERTAIN)
    ]


def search_words(q: str | None) -> list[str]:
    """What a search looks for. Words in double quotes stay together, and "#12?" is "12"."""
    found = re.findall(r'"([^"]+)"|(\S+)', q or "")
    words = (phrase or word.strip("#,.?!;:") or word for phrase, word in found)
    # The longest rule out the most.
    return sorted(dict.fromkeys(words), key=len, reverse=True)[:_MOST_WORDS]


def _words_in(reason: str | None) -> str:
    """A stretch of text that every explanation of this kind holds."""
    return "" if reason in (None, _NO_REASON) else max(str(reason).split("…"), key=len)


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def time_at(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND
