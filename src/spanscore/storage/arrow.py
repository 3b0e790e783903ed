"""Hands rows to DuckDB as Arrow, which is several times quicker than parameters."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, get_args, get_type_hints

import duckdb
import nanoarrow as na
from duckdb import DuckDBPyConnection as Cursor

# Every stored integer is a count, a key or a time, so none is negative.
_ARROW_TYPES = {
    int: na.c_schema(na.uint64()),
    float: na.c_schema(na.float64()),
    bool: na.c_schema(na.bool_()),
    str: na.c_schema(na.large_string()),
    # Marked as JSON, these are not parsed again on their way in.
    bytes: na.c_schema(na.extension_type(na.large_string(), "arrow.json")),
}
_ITEMS = {int: "Q", float: "d"}
_BINARY_DIGITS = bytes.maketrans(b"\0\1", b"01")


@contextmanager
def as_table(cursor: Cursor, rows: Sequence[tuple[Any, ...]]) -> Iterator[None]:
    """Named tuples of one class, as the table `batch`. There must be at least one."""
    types = _column_types(type(rows[0]))
    columns = list(map(_column, types.values(), zip(*rows, strict=True)))
    table = na.c_array_from_buffers(_schema(type(rows[0])), len(rows), [None], children=columns)
    cursor.register("batch", na.Array(table))
    try:
        yield
    finally:
        # This fails in an aborted transaction, and must not hide the reason for that.
        with suppress(duckdb.Error):
            cursor.unregister("batch")


def append(cursor: Cursor, table: str, rows: Sequence[tuple[Any, ...]], derived: str = "") -> None:
    if rows:
        with as_table(cursor, rows):
            cursor.execute(f"INSERT INTO private.{table} BY NAME SELECT *, {derived} FROM batch")


def clusters(values: Sequence[int], gap: int, most: int) -> list[tuple[int, int]]:
    """At most `most` ranges that cover the values, split where they are over `gap` apart."""
    ordered = sorted(values)
    gaps = sorted(((b - a, a, b) for a, b in pairwise(ordered) if b - a > gap), reverse=True)
    edges = sorted([ordered[0], ordered[-1], *(e for _, *ends in gaps[: most - 1] for e in ends)])
    return list(zip(edges[::2], edges[1::2], strict=True))


@cache
def _column_types(row_class: type) -> dict[str, type]:
    return {name: (get_args(hint) or [hint])[0] for name, hint in get_type_hints(row_class).items()}


@cache
def _schema(row_class: type) -> Any:
    columns = {name: _ARROW_TYPES[kind] for name, kind in _column_types(row_class).items()}
    return na.c_schema(na.struct(columns))


def _column(kind: type, values: Sequence[Any]) -> Any:
    """Whole buffers are made here: nanoarrow's own builders take a Python call for each value."""
    valid = None
    if None in values:
        valid = _bits([value is not None for value in values])
        blank = kind()
        values = [blank if value is None else value for value in values]
    if kind is str or kind is bytes:
        texts = list(map(str.encode, values)) if kind is str else values
        buffers = [array("q", accumulate(map(len, texts), initial=0)), b"".join(texts)]
    else:
        buffers = [_bits(values) if kind is bool else array(_ITEMS[kind], values)]
    return na.c_array_from_buffers(_ARROW_TYPES[kind], len(values), [valid, *buffers])


def _bits(flags: Sequence[bool]) -> bytes:
    """Arrow packs eight to a byte, with the first as the lowest bit."""
    digits = bytes(map(bool, reversed(flags))).translate(_BINARY_DIGITS)
    return int(digits, 2).to_bytes(len(flags) // 8 + 1, "little")
