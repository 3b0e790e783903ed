"""A query as the tree that DuckDB's own parser makes."""

import json
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

Node = dict[str, Any]


def parsed(cursor: Cursor, sql: str) -> Node:
    [(serialised,)] = cursor.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    tree: Node = json.loads(serialised)
    return tree


def nodes(tree: Node) -> Iterator[Node]:
    waiting: list[Any] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node
