"""Stored records in portions that make one request each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from spanscore.storage.database import Database
from spanscore.storage.export import trace_records
from spanscore.storage.export.trace_records import RecordRef, Table
from spanscore.storage.rows import WholeResult

# With scores added, this stays under the 4 MiB that gRPC servers take by default.
_MOST_BYTES = 2 * 2**20
MOST_RECORDS = 512


def record_batches(
    database: Database, table: Table, places: Sequence[RecordRef]
) -> Iterator[list[Any]]:
    """No cursor stays open between portions, however long the caller takes."""
    start, room = 0, _MOST_BYTES
    for end, place in enumerate(places, 1):
        if (room := room - place.size) <= 0 or end - start == MOST_RECORDS or end == len(places):
            with database.cursor() as cursor:
                records = trace_records.records(cursor, table, [p.seq for p in places[start:end]])
            if records:
                yield records
            start, room = end, _MOST_BYTES


def by_span(results: Sequence[WholeResult]) -> defaultdict[tuple[str, str], list[WholeResult]]:
    grouped = defaultdict(list)
    for result in results:
        grouped[result.trace_id, result.span_id].append(result)
    return grouped
