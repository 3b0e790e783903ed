"""The present verdicts on a few recent traces."""

from collections import Counter

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.trace_filter import RANK, RANKED, RESULTS, TraceFilter


def recent_verdicts(cursor: Cursor, selection: TraceFilter) -> Counter[tuple[str, str]]:
    """Traces by score and verdict."""
    counts: Counter[tuple[str, str]] = Counter()
    for name, rank, traces in selection.fetch(
        cursor,
        f"""SELECT name, rank, count(*) FROM (
            SELECT name, min({RANK}) AS rank FROM {RESULTS}
            SEMI JOIN {selection.traces()} USING (trace_key) GROUP BY trace_key, name
        ) GROUP BY ALL""",
    ):
        counts[name, RANKED[rank][0]] += traces
    return counts
