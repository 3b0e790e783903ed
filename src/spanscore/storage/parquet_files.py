"""Reads a Parquet file, apart from any database."""

import glob
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation as Relation

from spanscore.storage.errors import first_line
from spanscore.storage.quotes import quoted
from spanscore.util.errors import InputError

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
# JSON would drop a decimal's zeros, add digits to a float, and escape text that is stored as bytes.
_AS_TYPED = {
    "decimal": "{}::VARCHAR",
    "float": "{}::VARCHAR::DOUBLE",
    "blob": "coalesce(try(decode({0})), base64({0}))",
    **dict.fromkeys(
        ("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"),
        "replace({}::VARCHAR, ' 00:00:00', '')",
    ),
}


def json_rows(path: Path) -> Iterator[str]:
    """Each row as a JSON object."""
    with _opened(path) as (connection, file):
        members = ", ".join(
            f"${n}, " + _AS_TYPED.get(kind.id, "{}").format(f"#{n}")
            for n, kind in enumerate(file.types, 1)
        )
        rows = connection.execute(f"SELECT json_object({members}) FROM file", file.columns)
        while row := rows.fetchone():
            yield row[0]


def python_rows(path: Path) -> list[dict[str, Any]]:
    with _opened(path) as (connection, file):
        typed = _with_integers(connection, file)
        rows = [dict(zip(file.columns, row, strict=True)) for row in typed.fetchall()]
        for name in _json_columns(file):
            for row in rows:
                row[name] = _parsed(row[name])
        return rows


def pandas_frame(path: Path) -> Any:
    with _opened(path) as (connection, file):
        frame = _with_integers(connection, file).df()
        for name in _json_columns(file):
            frame[name] = frame[name].astype(object).map(_parsed, na_action="ignore")
        return frame


def arrow_frame(path: Path, build: Callable[[Any], Any]) -> Any:
    """`build` takes an object with Arrow's stream interface."""
    with _opened(path) as (connection, file):
        return build(_with_integers(connection, file))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[duckdb.DuckDBPyConnection, Relation]]:
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            file = connection.read_parquet(
                glob.escape(str(path.absolute())), hive_partitioning=False
            )
            file.create_view("file")
            yield connection, file
    except duckdb.Error as error:
        raise InputError(f"it is not a readable Parquet file: {first_line(error)}") from None


def _with_integers(connection: duckdb.DuckDBPyConnection, file: Relation) -> Relation:
    """Parquet has no integer wide enough for a sum, so an export holds one as a decimal."""
    columns = []
    for n, (name, kind) in enumerate(zip(file.columns, file.types, strict=True), 1):
        cast = ""
        if str(kind) == "DECIMAL(38,0)":
            is_wide = connection.execute(f"FROM file WHERE abs(#{n}) >= {2**63} LIMIT 1").fetchall()
            cast = "::HUGEINT" if is_wide else "::BIGINT"
        columns.append(f"#{n}{cast} AS {quoted(name)}")
    return file.project(", ".join(columns))


def _json_columns(file: Relation) -> list[str]:
    kinds = zip(file.columns, file.types, strict=True)
    return [name for name, kind in kinds if str(kind) in ("JSON", "JSON[]")]


def _parsed(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value and json.loads(value)
    return [_parsed(item) for item in value]
