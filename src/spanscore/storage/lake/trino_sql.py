"""What is said to Trino. A schema's name must be a plain word."""

import re

from spanscore.storage.errors import QueryError
from spanscore.storage.lake.schema import TABLE, view_statements
from spanscore.storage.quotes import literal

FIND_TABLE = f"SHOW TABLES LIKE '{TABLE}'"

_BEFORE_THE_VERB = re.compile(
    r"(?:\s|\(|--[^\r\n]*|/\*.*?\*/|explain\b|analyze\b|verbose\b)*+(\w*)", re.I | re.S
)
_READING = {"select", "with", "values", "table", "show", "describe", "desc", "type", "format"}


def create_schema(schema: str) -> str:
    return f'CREATE SCHEMA IF NOT EXISTS "{schema}"'


def register(schema: str, location: str, *, again: bool) -> list[str]:
    """To be run in that schema."""
    names = f"'{schema}', '{TABLE}'"
    return [
        *([f"CALL system.unregister_table({names})"] if again else []),
        f"CALL system.register_table({names}, {literal(location)})",
        *view_statements("json_parse"),
    ]


def read_only(sql: str) -> str:
    """Guards against a slip. What a user may do is for Trino's own access control to say."""
    found = _BEFORE_THE_VERB.match(sql)
    if not found or found[1].lower() not in _READING:
        raise QueryError("Only one SELECT statement is allowed: only collectors change the lake.")
    return sql.strip().removesuffix(";")
