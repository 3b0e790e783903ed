"""A query's result as Python values."""

import os
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, overload

from spanscore.collector.exporting import Plan
from spanscore.errors import InputError
from spanscore.exports.fetching import fetched
from spanscore.exports.saving import save_joined
from spanscore.lake.trino import is_trino
from spanscore.mistakes import validated
from spanscore.places import reader
from spanscore.storage.parquet_files import arrow_frame, pandas_frame, python_rows

Frame = Literal["pandas", "polars"]
PathLike = str | os.PathLike[str]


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
    if db and url:
        raise InputError("Give db or url, not both.")
    if frame not in (None, "pandas", "polars"):
        raise InputError(f'frame is "pandas" or "polars", not {frame!r}.')
    library = import_module(frame) if frame else None
    place = Path(db or "spanscore.duckdb").expanduser()
    token = token or os.environ.get("SPANSCORE_TOKEN")
    if url and is_trino(url):
        with reader(place, url, token) as run:
            table = run(sql)
        if table.note:
            raise InputError(table.note)
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        return library.DataFrame(rows) if library else rows
    with tempfile.TemporaryDirectory() as folder:
        # Parquet carries the types that JSON would lose.
        result = Path(folder, "result.parquet")
        with fetched(validated(Plan, {"sql": sql}), place, url, token) as files:
            save_joined(files, result)
        if library is None:
            return python_rows(result)
        return pandas_frame(result) if frame == "pandas" else arrow_frame(result, library.DataFrame)
