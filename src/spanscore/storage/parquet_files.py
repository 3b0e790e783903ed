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
            file = connection.read_parquet(
                glob.escape(str(path.absolute())), hive_partitioning=False
            )
            members = (
                f"{duckdb.ConstantExpression(name)}, {_AS_TYPED.get(kind.id, '{}').format(f'#{n}')}"
                for n, (name, kind) in enumerate(zip(file.columns, file.types, strict=True), 1)
            )
            rows = file.project(f"json_object({', '.join(members)})")
            while row := rows.fetchone():
                yield row[0]
    except duckdb.Error as error:
        raise InputError(f"it is not a readable Parquet file: {first_line(error)}") from None
