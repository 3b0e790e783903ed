"""Copies an open database into a new file, while it is being written.

The large tables are copied first with no snapshot held. Rounds of catching up follow, each from one
snapshot, and each leaves the copy equal to the database as it then was. Nothing but derived rows
may be deleted meanwhile.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.database import ATTACH_OPTIONS, Database
from spanscore.storage.db_file import replace_file
from spanscore.storage.errors import StorageError
from spanscore.storage.quotes import literal, quoted
from spanscore.storage.upkeep import retention

# Only ever appended to, in the order of this column.
_GROWING = {"private.spans": "seq", "private.logs": "seq", "private.journal": "position"}
# Changed a trace at a time, with an entry in the journal.
_DERIVED = {
    f"private.{table}" for table in ("traces", "tool_calls", "model_calls", "documents", "scores")
}
# Whole row groups, so that they go to disk as they fill.
_ROWS_AT_ONCE = 4 * 16_384


class _Table(NamedTuple):
    name: str
    quoted: str


class Snapshot:
    def __init__(self, database: Database, path: Path) -> None:
        self._database, self.path = database, path
        self._through = dict.fromkeys(_GROWING, 0)
        with database.cursor() as cursor:
            needed = retention.usage(cursor, database.path).live
            if (free := shutil.disk_usage(path.parent).free) < needed:
                raise StorageError(
                    f"The copy needs about {needed // 2**20:,} MiB beside {database.path}, and "
                    f"{free // 2**20:,} MiB are free. Nothing was changed."
                )
            cursor.execute(f"ATTACH {literal(path)} AS twin (TYPE duckdb, {ATTACH_OPTIONS})")

    def fill(self) -> None:
        with self._database.cursor() as cursor:
            cursor.execute("COPY FROM DATABASE store TO twin (SCHEMA)")
            self._noted_through = journal.last_position(cursor)
            for table in _tables(cursor):
                if table.name in _GROWING:
                    self._append(cursor, table.name)
                elif table.name in _DERIVED:
                    cursor.execute(f"INSERT INTO twin.{table.name} FROM store.{table.name}")

    def catch_up(self) -> int:
        """Returns how many spans, log records and journal entries were new."""
        changed = (
            f"SELECT trace_key FROM store.private.journal WHERE position > {self._noted_through}"
        )
        added = 0
        with self._database.cursor() as cursor:
            cursor.begin()
            self._noted_through = journal.last_position(cursor)
            for table in _tables(cursor):
                if table.name in _GROWING:
                    added += self._append(cursor, table.name)
                elif table.name in _DERIVED:
                    _replace(cursor, table, f"trace_key IN ({changed})")
                else:
                    _replace(cursor, table, "true")
                if _count(cursor, "store", table) != _count(cursor, "twin", table):
                    _replace(cursor, table, "true")
            cursor.execute("""
                SELECT setval('twin.private.positions', greatest(last_value, start_value))
                FROM duckdb_sequences()
                WHERE database_name = 'store' AND sequence_name = 'positions'""").fetchall()
            cursor.commit()
        return added

    def checkpoint(self) -> None:
        with self._database.cursor() as cursor:
            cursor.execute("CHECKPOINT twin")

    def detach(self) -> None:
        with self._database.cursor() as cursor:
            cursor.execute("DETACH DATABASE IF EXISTS twin")

    def _append(self, cursor: Cursor, table: str) -> int:
        column, added = _GROWING[table], 0
        after = f"FROM store.{table} WHERE {column} > ?"
        [(last,)] = cursor.execute(f"SELECT max({column}) FROM store.{table}").fetchall()
        while self._through[table] < (last or 0):
            done = self._through[table]
            [(first,)] = cursor.execute(f"SELECT min({column}) {after}", [done]).fetchall()
            self._through[table] = min(last, first + _ROWS_AT_ONCE - 1)
            [(rows,)] = cursor.execute(
                f"INSERT INTO twin.{table} {after} AND {column} <= ?", [done, self._through[table]]
            ).fetchall()
            added += rows
        return added


@contextmanager
def copy_of(database: Database, folder: Path) -> Iterator[Snapshot]:
    """Filled and caught up once. Its file is complete when it has been detached."""
    copy = Snapshot(database, folder / "copy.duckdb")
    try:
        copy.fill()
        copy.catch_up()
        yield copy
    finally:
        with suppress(StorageError):
            copy.detach()


def take_over(database: Database, copy: Snapshot) -> None:
    """Put an up-to-date copy in the file's place. Raises `Busy` if the file is in use."""
    copy.checkpoint()
    with database.file_released():
        replace_file(database.path, copy.path)


def _tables(cursor: Cursor) -> list[_Table]:
    """With any that a user made in the file."""
    rows = cursor.execute(
        "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = 'store'"
    ).fetchall()
    return [_Table(".".join(names), ".".join(map(quoted, names))) for names in rows]


def _replace(cursor: Cursor, table: _Table, condition: str) -> None:
    cursor.execute(f"DELETE FROM twin.{table.quoted} WHERE {condition}")
    cursor.execute(f"INSERT INTO twin.{table.quoted} FROM store.{table.quoted} WHERE {condition}")


def _count(cursor: Cursor, database: str, table: _Table) -> int:
    [(count,)] = cursor.execute(f"SELECT count(*) FROM {database}.{table.quoted}").fetchall()
    return int(count)


def verified_totals(cursor: Cursor) -> tuple[int, int]:
    """The numbers of spans and traces. Each value is read, so DuckDB checks each block's sum."""
    tables = cursor.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'private'")
    counts = {}
    for (table,) in tables.fetchall():
        query = f"SELECT count(*), max(hash(COLUMNS(*))) FROM private.{table}"
        [(counts[table], *_)] = cursor.execute(query).fetchall()
    return counts["spans"], counts["traces"]
