"""Reads a user's Parquet file, apart from any database."""

import glob
from collections.abc import Iterator
from pathlib import Path

import duckdb

from spanscore.errors import InputError
from spanscore.storage.errors import first_line

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
_FILE = "FROM read_parquet($1, hive_partitioning = false)"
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
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            parameters = [glob.escape(str(path.absolute()))]
            columns = connection.execute(f"{_FILE} LIMIT 0", parameters).description
            members = ", ".join(
                f"${n + 1}, " + _AS_TYPED.get(kind.id, "{}").format(f"#{n}")
                for n, (_, kind, *_) in enumerate(columns, 1)
            )
            parameters += (name for name, *_ in columns)
            rows = connection.execute(f"SELECT json_object({members}) {_FILE}", parameters)
            while row := rows.fetchone():
                yield row[0]
    except duckdb.Error as error:
        raise InputError(f"it is not a readable Parquet file: {first_line(error)}") from None
