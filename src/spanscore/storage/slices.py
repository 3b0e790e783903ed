"""Cuts a view that merges scores into its rows into slices, each of which fits in memory.

A filter on such a view does not reach the aggregate inside it, which would gather every score
again for each slice. So the view's own SQL is run over tables that hold only the slice's traces.
"""

import re
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

SLICE_BYTES = 48 * 2**20
# These views have a row for each row of the private table of their name, of about this size.
ROW_BYTES = {"spans": "coalesce(size, 0) + 1000", "documents": "500"}
_ROWS_A_STEP = 16
_IN_SLICE = "trace_id IN (SELECT trace_id FROM slice)"
_RELATION = re.compile(r'\b((?:FROM|JOIN) \(*)(?:(private|main)\.)?"?(\w+)"?')


class Slice(NamedTuple):
    sql: str
    rows: int


def slices(cursor: Cursor, view: str, condition: str) -> list[Slice]:
    """`condition` is on the view's table. There is always a slice, if only an empty one."""
    edges = cursor.execute(f"""
        SELECT min(low), max(high), sum(records) FROM (
            SELECT *, sum(bytes) OVER (ORDER BY low) // {SLICE_BYTES} AS slice FROM (
                SELECT min(rowid) AS low, max(rowid) AS high, count(*) AS records,
                    sum({ROW_BYTES[view]}) AS bytes
                FROM private.{view} WHERE {condition} GROUP BY rowid // {_ROWS_A_STEP}
            )
        ) GROUP BY slice ORDER BY slice""").fetchall()
    inlined = _inlined(cursor, view)
    return [
        Slice(
            f"WITH slice AS NOT MATERIALIZED (SELECT *, rowid FROM private.{view} "
            f"WHERE rowid BETWEEN {low} AND {high} AND {condition}), {inlined}",
            rows,
        )
        for low, high, rows in edges or [(1, 0, 0)]
    ]


def _inlined(cursor: Cursor, view: str) -> str:
    """The rest of a query that begins by defining `slice`."""
    relations = cursor.execute("""
        SELECT schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal
        UNION ALL
        SELECT schema_name, table_name, NULL FROM duckdb_columns()
        SEMI JOIN duckdb_tables() USING (table_oid) WHERE column_name = 'trace_id'""").fetchall()
    definitions = {(schema, name): sql for schema, name, sql in relations}
    parts = {f"private_{view}": "FROM slice"}

    def redirected(found: re.Match[str]) -> str:
        keyword, schema, name = found[1], found[2] or "main", found[3]
        if (schema, name) not in definitions:
            return found[0]
        if (part := f"{schema}_{name}") not in parts:
            if sql := definitions[schema, name]:
                parts[part] = _RELATION.sub(redirected, sql.partition(" AS ")[2].rstrip(";\n "))
            else:
                parts[part] = f"SELECT *, rowid FROM {schema}.{name} WHERE {_IN_SLICE}"
        return keyword + part

    query = _RELATION.sub(redirected, f"FROM {view}")
    named = (f"{part} AS NOT MATERIALIZED ({sql})" for part, sql in parts.items())
    return f"{', '.join(named)} {query}"
