"""Users' SQL."""

from typing import Any, NotRequired, TypedDict

from spanscore.api import operation
from spanscore.service.reader import Reader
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
    result = reader.queries.run(given["sql"], as_json=True)
    reply = Rows(columns=result.columns, rows=result.rows)
    return {**reply, "truncated": True, "note": result.note} if result.note else reply
