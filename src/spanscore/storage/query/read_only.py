"""Decides whether a user's SQL only reads, from the tree that DuckDB's own parser makes."""

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.errors import QueryError
from spanscore.storage.query.syntax import Node, nodes, parsed

MAX_SQL_CHARACTERS = 1_000_000
# A statement inside a CTE, such as COPY or INSERT, has a node type of its own.
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "json_each", "json_tree"),
    *("duckdb_columns", "duckdb_views", "duckdb_tables", "duckdb_functions", "pragma_version"),
}
_ACTING_FUNCTIONS = {
    *("nextval", "setval", "setseed", "write_log", "getenv", "json_serialize_plan"),
    *("sleep_ms", "pg_sleep"),
}
_ONLY_SELECT = "Only one SELECT statement is allowed: the database is read-only."


def check(cursor: Cursor, sql: str) -> None:
    if len(sql) > MAX_SQL_CHARACTERS:
        raise QueryError(f"The query is longer than {MAX_SQL_CHARACTERS:,} characters.")
    if "\0" in sql:
        raise QueryError("The query holds a NUL character. Write it as chr(0).")
    try:
        tree = parsed(cursor, sql)
    except RecursionError:
        raise QueryError("The query is nested too deeply.") from None
    if tree["error"] and tree["error_type"] != "not implemented":
        raise QueryError(f"The query cannot be parsed: {_with_position(cursor, sql, tree)}")
    if tree["error"] and sql.lstrip().lower().startswith("explain"):
        raise QueryError("EXPLAIN is not supported, since a query is rewritten before it runs.")
    if not tree["error"] and not tree["statements"]:
        raise QueryError("The query is empty.")
    if tree["error"] and "pivot" in sql.lower():
        raise QueryError(f"{_ONLY_SELECT} A PIVOT must list its columns: ON name IN ('a', 'b').")
    if tree["error"] or len(tree["statements"]) != 1:
        raise QueryError(_ONLY_SELECT)
    for node in nodes(tree):
        _check_node(node)


def _with_position(cursor: Cursor, sql: str, tree: Node) -> str:
    try:
        if tree["error_type"] == "parser":
            cursor.extract_statements(sql)
    except duckdb.ParserException as error:
        return str(error).removeprefix("Parser Error: ")
    return str(tree["error_message"])


def _check_node(node: dict[str, object]) -> None:
    kind, function = str(node.get("type")), node.get("function")
    if kind.endswith("_NODE") and kind not in _READING_NODES:
        raise QueryError(_ONLY_SELECT)
    if kind == "TABLE_FUNCTION":
        name = str(function.get("function_name")).lower() if isinstance(function, dict) else "?"
        if name not in _TABLE_FUNCTIONS:
            raise QueryError(f"{name}() is not allowed: a query can read only this database.")
    if (name := str(node.get("function_name")).lower()) in _ACTING_FUNCTIONS:
        raise QueryError(f"{name}() is not allowed: a query can only read.")
