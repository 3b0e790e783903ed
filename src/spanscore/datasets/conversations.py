"""The columns that hold a row's earlier turns, or a script of several."""

import re
from collections.abc import Sequence
from typing import Any

from spanscore.datasets.expectations import structured
from spanscore.datasets.fields import SCRIPTS, ColumnRoles, is_chat, spelling, text_of
from spanscore.datasets.records import Record
from spanscore.util.errors import InputError

# Under these names, other tools' files hold the question and its answer too.
_WHOLE_CHATS = ("messages", "conversation")
_HISTORIES = (*_WHOLE_CHATS, "history", "chathistory", "conversationhistory", "earlierturns")
_JSON_LIST = re.compile(r"""\s*\[\s*["'{\]]""")


def script_column(names: Sequence[str]) -> str | None:
    return next((name for name in names if spelling(name) in SCRIPTS), None)


def history_column(
    names: Sequence[str], records: Sequence[Record], fields: ColumnRoles
) -> str | None:
    """A column of chats, beside another that holds the question."""
    for name in (name for name in names if names_history(name) and not fields.chose(name)):
        others = [other for other in names if other != name]
        has_question = fields.plainly_asks(others) or "data" in others or script_column(others)
        cells = [record.values[name] for record in records if name in record.values]
        if has_question and (not cells or any(map(_looks_like_chat, cells))):
            return name
    return None


def names_history(name: str) -> bool:
    return spelling(name) in _HISTORIES


def history_in(record: Record, column: str, question: Any, *, is_own: bool) -> list[Any]:
    """`is_own` says that the row is in our own form, whose messages never hold its question."""
    try:
        messages = structured(record.values.get(column, []))
    except ValueError as error:
        raise InputError(f"{record.place}: {column!r} {error}.") from None
    if messages != [] and not is_chat(messages):
        raise InputError(
            f'{record.place}: {column!r} must be a list like [{{"role": "user", "content": "Hi"}}].'
        )
    if messages and question is not None and text_of(messages, "question") == question:
        may_hold_it = not is_own and spelling(column) in _WHOLE_CHATS
        if may_hold_it or messages[-1]["role"] == "user":
            return _before_question(messages)
    return list(messages)


def earlier_messages(row: dict[str, Any]) -> list[Any]:
    """A row's `messages`, or the start of a chat that is its question."""
    return row.get("messages") or (_before_question(row["data"]) if is_chat(row["data"]) else [])


def turns_in(value: Any) -> list[dict[str, Any]]:
    """Each turn as the cells of a row. A table's cell may have one on each line.

    Raises ValueError.
    """
    # A count of turns is no script, and "[urgent] Hello" is no JSON.
    if isinstance(value, str) and not value.isdigit() and not _JSON_LIST.match(value):
        value = [line.strip() for line in value.splitlines() if line.strip()]
    if not isinstance(value := structured(value), list) or not value:
        raise ValueError("must be a list of the user's messages")
    turns: list[dict[str, Any]] = []
    for item in value:
        if not is_chat([item]):
            turns.append(item if isinstance(item, dict) else {"question": item})
        elif item["role"] == "user":
            turns.append({"question": item.get("content")})
        elif item["role"] == "assistant" and turns:
            turns[-1]["answer"] = item.get("content")
    return turns


def _looks_like_chat(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell == "[]" or (cell.startswith("[") and "role" in cell)
    return cell == [] or is_chat(cell)


def _before_question(messages: list[Any]) -> list[Any]:
    asked = [n for n, message in enumerate(messages) if message["role"] == "user"]
    return messages[: asked[-1]] if asked else []
