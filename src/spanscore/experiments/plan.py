"""The rows to run. Mistakes in them are raised before any is."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import cycle
from os import PathLike
from typing import Any, NamedTuple

import orjson

from spanscore.datasets import load_dataset
from spanscore.datasets.fields import spelling
from spanscore.evaluators.calls.matchers import check_expected
from spanscore.evaluators.explanations import show
from spanscore.experiments.answers import expected_answer
from spanscore.experiments.values import plain, plain_members
from spanscore.traces.expected import PARSERS
from spanscore.traces.jsontext import as_text, decode
from spanscore.traces.model import Message
from spanscore.traces.shapes.messages import read_messages
from spanscore.util.errors import InputError

Data = Iterable[Any] | str | PathLike[str]

_FIELDS = ("data", "target", "metadata")
_NEXT_MESSAGES = ("nextmessages", "nextmessage", "nextusermessage")


class Task(NamedTuple):
    """One repeat of one row."""

    index: int  # type: ignore[assignment]
    repeat: int
    key: str
    data: Any
    target: Any
    metadata: Mapping[str, Any]
    # Ground truth for the trace: `answer`, `tool_calls` and `documents`.
    expected: dict[str, Any]
    # `input`, `target` and `metadata` as JSON, from before the executor could change them.
    stored: dict[str, Any]
    next_messages: list[Message] | None


def plan(data: Data, repeats: int) -> list[Task]:
    rows = load_dataset(data) if isinstance(data, str | PathLike) else data
    tasks, seen = [], Counter[str]()
    for index, given in enumerate(rows):
        row = _as_mapping(index, given)
        target, metadata = row.get("target"), row.get("metadata") or {}
        if not isinstance(metadata, Mapping):
            raise InputError(f"data[{index}]: metadata must be a dict, not {show(metadata)}")
        stored = {"input": plain(row["data"]), "target": plain(target)}
        stored["metadata"] = plain_members(metadata)
        expected = _expected(index, row.get("expected"), stored["target"])
        following = _next_messages(index, row, metadata)
        digest = _digest(stored["input"])
        key = f"{digest}-{seen[digest]}" if seen[digest] else digest
        seen[digest] += 1
        for repeat in range(repeats):
            own = _copy(row["data"]) if repeat else row["data"]
            tasks.append(
                Task(index, repeat, key, own, target, metadata, expected, stored, following)
            )
    return tasks


def fingerprint(tasks: Iterable[Task], evaluators: Iterable[str]) -> str:
    rows = [(task.key, task.stored["target"], task.expected) for task in tasks]
    return _digest([rows, list(evaluators)])


def _as_mapping(index: int, row: Any) -> Mapping[str, Any]:
    if isinstance(row, Mapping) and "data" in row:
        return row
    # Laminar's datasets yield objects.
    if not isinstance(row, Mapping) and hasattr(row, "data") and hasattr(row, "target"):
        return {field: getattr(row, field, None) for field in _FIELDS}
    raise InputError(f'data[{index}] must be {{"data": ..., "target": ...}}, not {show(row)}')


def _expected(index: int, given: Any, target: Any) -> dict[str, Any]:
    """A target may be anything, so only what fits is taken from it."""
    expected = {}
    implied = (target if isinstance(target, dict) else {}) | {"answer": expected_answer(target)}
    for name, parse in PARSERS.items():
        with suppress(ValueError):
            if implied.get(name) is not None:
                expected[name] = parse(implied[name])
    given = plain(given) if isinstance(given, Mapping) else {"answer": plain(given)}
    if not isinstance(given, dict) or given.keys() - PARSERS.keys():
        raise InputError(f"data[{index}]: expected takes the keys {', '.join(PARSERS)}")
    for name, value in given.items():
        try:
            if value is not None:
                expected[name] = PARSERS[name](value)
                for call in expected[name] if name == "tool_calls" else ():
                    check_expected(call.get("arguments"))
        except ValueError as error:
            raise InputError(f"data[{index}]: expected {name}: {error}") from None
    return expected


def _next_messages(
    index: int, row: Mapping[str, Any], metadata: Mapping[str, Any]
) -> list[Message] | None:
    """A file's column of that name arrives among the metadata."""
    named = (v for k, v in {**metadata, **row}.items() if spelling(str(k)) in _NEXT_MESSAGES)
    given = decode(plain(next(named, None)))
    if given in (None, "", []):
        return None
    if isinstance(given, list) and all(isinstance(text, str) for text in given):
        found = list(map(Message, cycle(("user", "assistant")), given))
    else:
        found = read_messages(given if isinstance(given, list | dict) else as_text(given))
    if not found or found[0].role != "user":
        raise InputError(
            f"data[{index}]: next_messages must be the user's next message, or a list of "
            f"messages that starts with it, not {show(given)}"
        )
    return found


def _copy(data: Any) -> Any:
    """An agent may append to the messages that it is given, which the next repeat must not see."""
    if isinstance(data, dict | list):
        with suppress(Exception):
            return copy.deepcopy(data)
    return data


def _digest(value: Any) -> str:
    text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(text, digest_size=12).hexdigest()
