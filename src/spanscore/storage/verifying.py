"""Proves that a file can be read to its end."""

from duckdb import DuckDBPyConnection as Cursor


def verified_totals(cursor: Cursor) -> tuple[int, int]:
    """The numbers of spans and traces. Each value is read, so DuckDB checks each block's sum."""
    tables = cursor.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'private'")
    counts = {}
    for (table,) in tables.fetchall():
        query = f"SELECT count(*), max(hash(COLUMNS(*))) FROM private.{table}"
        [(counts[table], *_)] = cursor.execute(query).fetchall()
    return counts["spans"], counts["traces"]
