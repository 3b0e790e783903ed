"""The file's format version. Each file in `migrations/` takes it one version further."""

from importlib.resources import files
from pathlib import Path

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.errors import StorageError

_HERE = files(__package__)


def _scripts(folder: str) -> list[str]:
    ordered = sorted((_HERE / folder).iterdir(), key=lambda script: script.name)
    return [script.read_text("utf-8") for script in ordered]


MIGRATIONS = _scripts("migrations")


def stored_version(cursor: Cursor, path: Path) -> int:
    """0 for an empty file. Refuses one that is newer, or not ours."""
    tables = cursor.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall()
    if not tables:
        return 0
    if ("private", "format") not in tables:
        raise foreign(path)
    [(version,)] = cursor.execute("SELECT max(version) FROM private.format").fetchall()
    if version > len(MIGRATIONS):
        raise StorageError(
            f"{path} has format version {version}, and this spanscore reads up to "
            f"{len(MIGRATIONS)}. Upgrade spanscore; the file was not changed."
        )
    return int(version)


def foreign(path: Path) -> StorageError:
    return StorageError(f"{path} is not a spanscore database. Choose another file with --db.")


def migrate(cursor: Cursor, version: int) -> None:
    """All steps commit together, so a file is never left between versions."""
    cursor.begin()
    for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
        cursor.execute(script)
        cursor.execute("INSERT INTO private.format VALUES (?)", [number])
    # Views hold no data, so they are made anew each time the file is opened for writing.
    for script in _scripts("views"):
        cursor.execute(script)
    cursor.commit()


def salt(cursor: Cursor) -> bytes:
    """Random bytes that stay with the file."""
    [(value,)] = cursor.execute("SELECT value::VARCHAR FROM private.salt").fetchall()
    return str(value).encode()
