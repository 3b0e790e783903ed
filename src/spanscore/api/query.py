"""Users' SQL."""

from typing import Any, NotRequired, TypedDict

from spanscore.api import operation
from spanscore.service.reader import Reader
from spanscore.storage.dashboard.query import schema
from spanscore.storage.query.result import MAX_ROWS
from spanscore.util.errors import InputError


class Rows(TypedDict):
    columns: list[str]
    rows: list[list[Any]]
    truncated: NotRequired[bool]
    note: NotRequired[str]


@operation("sql")
def sql(reader: Reader, given: Any) -> Rows:
    if not isinstance(given, dict) or not isinstance(given.get("sql"), str):
        raise InputError('Send {"sql": "SELECT ..."}.')
    if type(limit := given.get("limit", MAX_ROWS)) is not int or not 0 < limit <= MAX_ROWS:
        raise InputError(f"limit must be a whole number from 1 to {MAX_ROWS:,}.")
    result = reader.queries.run(given["sql"], limit, as_json=True)
    reply = Rows(columns=result.columns, rows=result.rows)
    return {**reply, "truncated": True, "note": result.note} if result.note else reply


@operation("views")
def views(reader: Reader, _: Any) -> dict[str, dict[str, str]]:
    """Each view's columns, with their types."""
    with reader.database.cursor() as cursor:
        return {view: dict(columns) for view, columns in schema(cursor).items()}
