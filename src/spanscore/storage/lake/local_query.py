"""Runs a user's SQL on a lake's files, with DuckDB."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.lake.parquet import reading, workshop
from spanscore.storage.lake.schema import COLUMNS, TABLE, view_statements
from spanscore.storage.query import read_only
from spanscore.storage.query.result import QueryResult, fetch, query_error


@contextmanager
def lake_views(parts: dict[str, list[Path]], folder: Path, *, modest: bool) -> Iterator[Cursor]:
    """`parts` are the files that count, and `folder` is for temporary ones."""
    empty = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in COLUMNS.items())
    rows = [f"SELECT *, '{part}' AS part FROM {reading(paths)}" for part, paths in parts.items()]
    table = " UNION ALL BY NAME ".join([f"SELECT {empty} WHERE false", *rows])
    with workshop(folder, modest=modest) as cursor:
        cursor.execute(f"CREATE VIEW {TABLE} AS {table}")
        cursor.execute("CREATE MACRO as_json(text) AS text::JSON")
        for view in view_statements("as_json"):
            cursor.execute(view)
        yield cursor


@contextmanager
def lake_queries(
    parts: dict[str, list[Path]], folder: Path
) -> Iterator[Callable[[str], QueryResult]]:
    with lake_views(parts, folder, modest=False) as cursor:

        def run(sql: str) -> QueryResult:
            try:
                read_only.check(cursor, sql)
                return fetch(cursor, sql, narrow=False)
            except duckdb.Error as error:
                raise query_error(error) from None

        yield run
