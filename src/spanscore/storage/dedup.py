"""Finds out which spans are stored already, at a cost that does not grow with the table."""

from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table, clusters
from spanscore.storage.rows import SpanRow

_RECENT_ROWS = 20_000
_GENERATION_ROWS = 50_000
_CLUSTER_GAP_NS = 10 * 10**9
_MOST_CLUSTERS = 8


class _Key(NamedTuple):
    trace_key: int


class _Generation:
    def __init__(self, after_seq: int) -> None:
        self.after_seq = after_seq
        self.hashes: set[int] = set()
        self.latest_start = -1


class Deduplicator:
    """A copy of a span starts when the span did, or came a short while before.

    So a span is new if it is not among the latest, and starts after all the others. Memory only
    ever proves that. Any other span is looked up, so deletions and failed commits do no harm.
    """

    def __init__(self, cursor: Cursor, seq: int) -> None:
        self._older = self._newer = _Generation(seq - _RECENT_ROWS)
        spans, after = "FROM private.spans WHERE seq", self._newer.after_seq
        [(latest,)] = cursor.execute(f"SELECT max(start_ns) {spans} <= {after}").fetchall()
        # No span that has been forgotten starts after this.
        self._horizon: int = -1 if latest is None else latest
        recent = cursor.execute(f"SELECT trace_id, span_id, start_ns {spans} > {after}").fetchall()
        self._newer.hashes.update(hash(row[:2]) for row in recent)
        self._newer.latest_start = max((row[2] for row in recent), default=-1)

    def new_among(self, cursor: Cursor, spans: Iterable[SpanRow], seq: int) -> list[SpanRow]:
        """The spans to store after `seq`, each once."""
        if seq - self._newer.after_seq >= _GENERATION_ROWS:
            if self._older is not self._newer:
                self._horizon = max(self._horizon, self._older.latest_start)
            self._older, self._newer = self._newer, _Generation(seq)
        fresh: dict[tuple[str, str], SpanRow] = {}
        for span in spans:
            fresh.setdefault((span.trace_id, span.span_id), span)
        hashes = set(map(hash, fresh))
        met = (hashes & self._older.hashes) | (hashes & self._newer.hashes)
        early = [span for span in fresh.values() if span.start_ns <= self._horizon]
        if met or early:
            bounds = [f"seq > {self._older.after_seq}"] if met else []
            bounds += time_bounds("start_ns", [span.start_ns for span in early])
            doubtful = early + [span for key, span in fresh.items() if hash(key) in met]
            for key in _stored(cursor, bounds, doubtful):
                fresh.pop(key, None)
        new = list(fresh.values())
        self._newer.hashes.update(map(hash, fresh))
        self._newer.latest_start = max([self._newer.latest_start, *(s.start_ns for s in new)])
        return new


def time_bounds(column: str, times: list[int]) -> list[str]:
    ranges = clusters(times, _CLUSTER_GAP_NS, _MOST_CLUSTERS) if times else []
    return [f"{column} BETWEEN {low} AND {high}" for low, high in ranges]


def _stored(cursor: Cursor, bounds: list[str], spans: list[SpanRow]) -> list[tuple[str, str]]:
    near = " UNION ALL ".join(f"FROM private.spans WHERE {bound}" for bound in bounds)
    with as_table(cursor, [_Key(key) for key in {span.trace_key for span in spans}]):
        query = f"SELECT trace_id, span_id FROM ({near}) SEMI JOIN batch USING (trace_key)"
        return cursor.execute(query).fetchall()
