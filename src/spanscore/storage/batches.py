"""Hands rows to DuckDB as Arrow, which is several times quicker than parameters."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, get_args, get_type_hints

import duckdb
import nanoarrow as na
from duckdb import DuckDBPyConnection as Cursor

# Every stored integer is a count, a key or a time, so none is negative.
_ARROW_TYPES = {int: na.uint64(), float: na.float64(), bool: na.bool_(), str: na.large_string()}


@contextmanager
def as_table(cursor: Cursor, rows: Sequence[tuple[Any, ...]]) -> Iterator[None]:
    """Named tuples of one class, as the table `batch`. There must be at least one."""
    types = _column_types(type(rows[0]))
    columns = [
        _json_column(values) if kind is bytes else na.c_array(values, _ARROW_TYPES[kind])
        for kind, values in zip(types.values(), zip(*rows, strict=True), strict=True)
    ]
    schema = na.struct({name: c.schema for name, c in zip(types, columns, strict=True)})
    array = na.c_array_from_buffers(schema, len(rows), [None], children=columns)
    cursor.register("batch", na.Array(array))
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


def _json_column(texts: Sequence[bytes]) -> Any:
    offsets = na.c_buffer(list(accumulate(map(len, texts), initial=0)), na.int64())
    return na.c_array_from_buffers(na.large_string(), len(texts), [None, offsets, b"".join(texts)])
