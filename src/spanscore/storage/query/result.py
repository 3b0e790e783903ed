"""A query's result as JSON values, cut at the limits on its size."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import duckdb
import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.errors import QueryError
from spanscore.storage.query.spans_rewrite import narrowed
from spanscore.traces.jsontext import dumps, too_deep

MAX_ROWS = 100_000
MAX_BYTES = 64 * 2**20
_MAX_DEPTH = 200


@dataclass
class QueryResult:
    columns: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    # Says that rows were left out, and why.
    note: str | None = None


def fetch(
    cursor: Cursor,
    sql: str,
    most_rows: int = MAX_ROWS,
    *,
    narrow: bool = True,
    as_json: bool = False,
) -> QueryResult:
    """With `as_json`, each row is a piece of JSON for `dumps`, in a quarter of the memory."""
    relation = _bound(cursor, sql)
    preamble = narrowed(cursor, sql, most_rows + 1) if narrow else ""
    table = QueryResult(relation.columns)
    cells = ", ".join(_as_json(f"#{n}", str(kind)) for n, kind in enumerate(relation.types, 1))
    # An oversized row is dropped inside DuckDB, before Python makes copies of it.
    rows = cursor.execute(
        f"{preamble} SELECT CASE WHEN strlen(line) <= {MAX_BYTES} THEN line END "
        f"FROM (SELECT json_array({cells}) AS line FROM query(?) LIMIT {most_rows + 1})",
        [sql],
    )
    room = MAX_BYTES
    while (fetched := rows.fetchone()) is not None:
        [text] = fetched
        if text is None or (room := room - len(text)) < 0 or len(table.rows) == most_rows:
            table.note = cut_note(len(table.rows), most_rows)
            break
        row: Any = orjson.Fragment(dumps(_row(text))) if as_json else _row(text)
        table.rows.append(row)
    return table


def cut_note(rows: int, most_rows: int = MAX_ROWS) -> str:
    return (
        f"The result was cut at {rows:,} rows: the limits are {most_rows:,} rows "
        f"and {MAX_BYTES // 2**20} MiB. Use LIMIT and OFFSET, or fewer columns."
    )


def query_error(error: duckdb.Error) -> QueryError:
    """Without DuckDB's excerpt, which quotes the statement that we put around the user's."""
    return QueryError(str(error).partition("\n\nLINE ")[0])


def _bound(cursor: Cursor, sql: str) -> duckdb.DuckDBPyRelation:
    try:
        return cursor.sql(sql)
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        # Executing it fails at the same point, and says where that is.
        try:
            cursor.execute(sql)
        except type(error) as placed:
            raise QueryError(str(placed)) from None
        raise


def _row(text: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        row: list[Any] = json.loads(text, parse_constant=str)
        if text.count("[") + text.count("{") <= _MAX_DEPTH or not too_deep(row, _MAX_DEPTH):
            return row
    raise QueryError(
        f"A value is not valid JSON, or is nested more than {_MAX_DEPTH} deep. Cast it to VARCHAR."
    )


def _as_json(column: str, kind: str) -> str:
    if kind.startswith("TIMESTAMP") and not kind.endswith("]"):
        return f"strftime({column}::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ')"
    return column
