"""Trino's results in the form that a collector gives its own."""

import json
import math
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from spanscore.storage.query.result import MAX_BYTES, MAX_ROWS, QueryResult, cut_note


def as_table(cursor: Any) -> QueryResult:
    described = cursor.description or []
    table, room = QueryResult([column.name for column in described]), MAX_BYTES
    while (row := cursor.fetchone()) is not None:
        if (room := room - len(str(row))) < 0 or len(table.rows) == MAX_ROWS:
            table.note = cut_note(len(table.rows))
            break
        cells = zip(row, described, strict=True)
        table.rows.append([_parsed(v) if c.type_code == "json" else _plain(v) for v, c in cells])
    return table


def _parsed(text: str | None) -> Any:
    with suppress(ValueError, RecursionError):
        return text and json.loads(text, parse_constant=str)
    return text


def _plain(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case None | bool() | int() | float() | str():
            return value
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case datetime():
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return f"{moment.isoformat(timespec='microseconds')}Z"
        case bytes():
            return b64encode(value).decode()
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
    return str(value)
