"""Copies changed traces out of a collector's database, as they stand at one moment."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import as_table, clusters
from spanscore.storage.export import trace_records
from spanscore.storage.quotes import literal
from spanscore.storage.scoring.work import wanted

_PORTION_BYTES = 48 * 2**20
_ROW_BYTES = 500
_SEQ_GAP, _MOST_RANGES = 4096, 128


class KnownLake(NamedTuple):
    """The lake that the journal's mark is about. An earlier release noted only its id."""

    id: str
    address: str | None
    version: int | None


def known_lake(cursor: Cursor) -> KnownLake | None:
    found = cursor.execute("SELECT id, address, version FROM private.lake").fetchall()
    return KnownLake(*found[0]) if found else None


def set_mark(lake: KnownLake, position: int, cursor: Cursor) -> None:
    cursor.execute("DELETE FROM private.lake")
    cursor.execute("INSERT INTO private.lake (id, address, version) VALUES (?, ?, ?)", lake)
    journal.set_mark(journal.LAKE, position, cursor)


def portions(cursor: Cursor, trace_ids: list[str]) -> list[list[str]]:
    """The traces in groups that fit in memory."""
    sizes: Counter[str] = Counter()
    for place in _places(cursor, trace_ids):
        sizes[place.trace_id] += place.size + _ROW_BYTES
    groups: list[list[str]] = []
    room = -1
    for trace_id in trace_ids:
        if sizes[trace_id] > room:
            groups.append([])
            room = _PORTION_BYTES
        groups[-1].append(trace_id)
        room -= sizes[trace_id]
    return groups


def copy_out(cursor: Cursor, trace_ids: list[str], folder: Path) -> None:
    """Writes a file for each private table, named after it, with these traces' rows."""
    cursor.begin()
    queries = {
        table: f"FROM private.{table} SEMI JOIN batch USING (trace_key)"
        for table in ("traces", "tool_calls", "model_calls", "documents", "scores", "journal")
    }
    queries["reports"] = "FROM private.reports r SEMI JOIN batch USING (trace_id) ORDER BY r.rowid"
    if seqs := [place.seq for place in _places(cursor, trace_ids)]:
        ranges = " UNION ALL ".join(
            f"FROM private.spans WHERE seq BETWEEN {low} AND {high}"
            for low, high in clusters(seqs, _SEQ_GAP, _MOST_RANGES)
        )
        queries["spans"] = f"FROM ({ranges}) SEMI JOIN batch USING (trace_key)"
    with as_table(cursor, wanted(trace_ids)):
        for table, query in queries.items():
            target = literal(folder / f"{table}.parquet")
            cursor.execute(f"COPY ({query}) TO {target} (COMPRESSION uncompressed)")


def _places(cursor: Cursor, trace_ids: list[str]) -> list[trace_records.RecordRef]:
    heads = trace_records.heads(cursor, set(trace_ids))
    return trace_records.places(cursor, "spans", heads) if heads else []
