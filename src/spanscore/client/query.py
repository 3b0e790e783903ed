"""A query's result as Python values."""

import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, overload

from spanscore.client.location import Location, PathLike
from spanscore.export.destination import save_joined
from spanscore.export.parts import ExportRequest
from spanscore.lake.trino import is_trino
from spanscore.storage.parquet_files import arrow_frame, pandas_frame, python_rows
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

Frame = Literal["pandas", "polars"]

# DuckDB fills whatever it is given with the pages that it has read.
_MEMORY_MB = 1024


@overload
def query(
    sql: str,
    *,
    db: PathLike | None = None,
    url: str | None = None,
    token: str | None = None,
    frame: None = None,
) -> list[dict[str, Any]]: ...
@overload
def query(
    sql: str,
    *,
    db: PathLike | None = None,
    url: str | None = None,
    token: str | None = None,
    frame: Frame,
) -> Any: ...
def query(
    sql: str,
    *,
    db: PathLike | None = None,
    url: str | None = None,
    token: str | None = None,
    frame: Frame | None = None,
) -> Any:
    """All rows of one SELECT statement, as dicts, or as a "pandas" or "polars" data frame.

    `db` is a database file, by default spanscore.duckdb, whether or not a server holds it.
    `url` is a running collector, and `token` defaults to SPANSCORE_TOKEN.
    """
    location = Location.of(db, url, token)
    if frame not in (None, "pandas", "polars"):
        raise InputError(f'frame is "pandas" or "polars", not {frame!r}.')
    library = import_module(frame) if frame else None
    if url and is_trino(url):
        with location.queries() as run:
            table = run(sql)
        if table.note:
            raise InputError(table.note)
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        return library.DataFrame(rows) if library else rows
    with tempfile.TemporaryDirectory() as folder:
        # Parquet carries the types that JSON would lose.
        result = Path(folder, "result.parquet")
        request = validated(ExportRequest, {"sql": sql})
        with location.reader(_MEMORY_MB) as client, client.export(request) as files:
            save_joined(files, result)
        if library is None:
            return python_rows(result)
        return pandas_frame(result) if frame == "pandas" else arrow_frame(result, library.DataFrame)
