"""Writes the views, or a query's result, as Parquet, JSON Lines or CSV files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor
from duckdb.sqltypes import DuckDBPyType

from spanscore.storage.export.slices import SLICED_VIEWS, slices
from spanscore.storage.period import Period
from spanscore.storage.query.spans_rewrite import narrowed
from spanscore.storage.quotes import literal, quoted
from spanscore.util.spreadsheets import FORMULA, NUMBER, guarded

_OPTIONS = {
    # A row group is held in memory until it is full.
    "parquet": "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 8192",
    "jsonl": "FORMAT json",
    "csv": "FORMAT csv, HEADER",
}
_IN_PARTS = "FILE_SIZE_BYTES '128MB'"
_ONE_FILE = "USE_TMP_FILE false"
# A row's time is in the first of these columns that its view has, or in the row that it names.
_TIMES = {
    **dict.fromkeys(("start_time", "started_at", "fired_at", "received_at", "time")),
    "experiment_id": ("private.experiments", "started_at"),
    "trace_id": ("private.traces", "start_time"),
    "created_at": None,
}
_PLAIN_IN_CSV = {
    *("boolean", "float", "double", "decimal"),
    *(sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")),
}
_NESTED = ("list", "array", "struct", "map", "union", "variant")


class Part(NamedTuple):
    # Gone once the next part is asked for.
    path: Path
    rows: int
    # Of the whole view, where that is known.
    total: int | None = None


def public_views(cursor: Cursor) -> dict[str, list[str]]:
    """Each view's columns."""
    return dict(
        cursor.execute("""
            SELECT view_name, list(column_name) FROM duckdb_views() v
            JOIN duckdb_columns() c ON c.table_oid = v.view_oid
            WHERE NOT v.internal AND v.schema_name = 'main' AND v.database_name = 'store'
            GROUP BY view_name ORDER BY view_name""").fetchall()
    )


def view_parts(
    cursor: Cursor, view: str, period: Period, format: str, folder: Path
) -> Iterator[Part]:
    condition = _within(period, public_views(cursor)[view])
    if view not in SLICED_VIEWS:
        sql = f"FROM {quoted(view)} WHERE {condition}"
        yield from _copy(cursor, sql, format, folder / view, _IN_PARTS)
        return
    pieces = slices(cursor, view, condition)
    total = sum(piece.rows for piece in pieces)
    for piece in pieces:
        [part] = _copy(cursor, piece.sql, format, folder / "part", _ONE_FILE)
        yield part._replace(total=total)


def query_part(cursor: Cursor, sql: str, format: str, folder: Path) -> Part:
    """One file, so that the rows keep their order."""
    [part] = _copy(cursor, sql, format, folder / "part", _ONE_FILE, narrowed(cursor, sql))
    return part


def _within(period: Period, columns: list[str]) -> str:
    column = next((column for column in _TIMES if column in columns), None)
    if column is None or not any(period):
        return "true"
    table, time = _TIMES[column] or (None, column)
    bounds = period.where(quoted(time))
    return f"{column} IN (SELECT {column} FROM {table} WHERE {bounds})" if table else bounds


def _copy(
    cursor: Cursor, sql: str, format: str, target: Path, option: str, with_clause: str = ""
) -> list[Part]:
    # Passed as a parameter, a user's SQL cannot reach outside its brackets.
    columns = cursor.execute("FROM query(?) LIMIT 0", [sql]).description
    cells = ", ".join(
        f"{_cell(f'#{n}', kind, format)} AS {quoted(guarded(name) if format == 'csv' else name)}"
        for n, (name, kind, *_) in enumerate(columns, 1)
    )
    [(rows, names)] = cursor.execute(
        f"COPY ({with_clause} SELECT {cells} FROM query($1)) TO {literal(str(target))} "
        f"({_OPTIONS[format]}, {option}, RETURN_FILES)",
        [sql],
    ).fetchall()
    # DuckDB counts the rows of all files together, so they are credited to the last.
    return [Part(Path(name), rows * (name == names[-1]), rows) for name in names]


def _cell(column: str, kind: DuckDBPyType, format: str) -> str:
    if format == "parquet":
        # DuckDB would write a sum of integers as a float.
        return f"{column}::DECIMAL(38, 0)" if kind.id == "hugeint" else column
    if kind.id.startswith("timestamp"):
        return f"strftime({column}::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ')"
    if format == "jsonl":
        if kind.id not in ("float", "double"):
            return column
        # As in the API, what JSON has no number for is text.
        return f"if(isfinite({column}), to_json({column}), to_json(to_json({column})::VARCHAR))"
    if kind.id in _PLAIN_IN_CSV:
        return column
    text = f"to_json({column})::VARCHAR" if kind.id in _NESTED else f"{column}::VARCHAR"
    return (
        f"if(regexp_matches({text}, {literal('^' + FORMULA)}) "
        f"AND NOT regexp_full_match({text}, {literal(NUMBER)}), '''' || {text}, {text})"
    )
