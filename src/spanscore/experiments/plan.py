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
from spanscore.experiments.known_issues import KnownIssue, known_issues
from spanscore.experiments.values import plain, plain_members
from spanscore.traces.expected import PARSERS
from spanscore.traces.history import read_history
from spanscore.traces.jsontext import as_text, decode
from spanscore.traces.model import Message
from spanscore.traces.shapes.messages import read_messages
from spanscore.util.errors import InputError

Data = Iterable[Any] | str | PathLike[str]

_FIELDS = ("data", "target", "metadata")
_NEXT_MESSAGES = ("nextmessages", "nextmessage", "nextusermessage")


class Turn(NamedTuple):
    """One call of the executor."""

    data: Any
    target: Any
    # Ground truth for the trace: `answer`, `tool_calls` and `documents`.
    expected: dict[str, Any]
    # `data` as JSON, from before the executor could change it.
    input: Any


class Task(NamedTuple):
    """One repeat of one row."""

    index: int  # type: ignore[assignment]
    repeat: int
    key: str
    truth_key: str
    # Several only in a script.
    turns: list[Turn]
    is_script: bool
    # The conversation before the first turn. None where the row does not say.
    messages: list[dict[str, Any]] | None
    metadata: Mapping[str, Any]
    # `input`, `target`, `metadata` and `messages` as JSON.
    stored: dict[str, Any]
    next_messages: list[Message] | None
    issues: list[KnownIssue]

    @property
    def data(self) -> Any:
        return [turn.data for turn in self.turns] if self.is_script else self.turns[0].data

    @property
    def target(self) -> Any:
        return self.turns[-1].target


def plan(data: Data, repeats: int) -> list[Task]:
    rows = load_dataset(data) if isinstance(data, str | PathLike) else data
    tasks, seen = [], Counter[str]()
    for index, given in enumerate(rows):
        task = _task(index, _as_mapping(index, given))
        key = f"{task.key}-{seen[task.key]}" if seen[task.key] else task.key
        seen[task.key] += 1
        tasks.append(task := task._replace(key=key))
        for repeat in range(1, repeats):
            turns = [turn._replace(data=_copy(turn.data)) for turn in task.turns]
            tasks.append(task._replace(repeat=repeat, turns=turns))
    return tasks


def fingerprint(tasks: Iterable[Task], evaluators: Iterable[str]) -> str:
    rows = [(t.key, t.stored["target"], *(turn.expected for turn in t.turns)) for t in tasks]
    return _digest([rows, list(evaluators)])


def _task(index: int, row: Mapping[str, Any]) -> Task:
    metadata, is_script = row.get("metadata") or {}, "data" not in row
    if not isinstance(metadata, Mapping):
        raise InputError(f"data[{index}]: metadata must be a dict, not {show(metadata)}")
    turns = [_turn(index, turn) for turn in (_script(index, row) if is_script else [row])]
    messages = plain(row.get("messages"))
    try:
        read_history(messages or [])
    except ValueError as error:
        raise InputError(f"data[{index}]: {error}") from None
    stored = {
        "input": [turn.input for turn in turns] if is_script else turns[0].input,
        "target": plain(turns[-1].target),
        "metadata": plain_members(metadata),
        "messages": messages or None,
    }
    key = _digest([messages, stored["input"]] if messages else stored["input"])
    truth_key = _digest([(plain(turn.target), turn.expected) for turn in turns])
    following, issues = _next_messages(index, row, metadata), known_issues(metadata)
    return Task(
        index, 0, key, truth_key, turns, is_script, messages, metadata, stored, following, issues
    )


def _script(index: int, row: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The row's own ground truth is that of its last turn."""
    given = row["turns"] if isinstance(row["turns"], list | tuple) else []
    turns = [{"data": turn} if isinstance(turn, str) else turn for turn in given]
    if not turns or not all(isinstance(turn, Mapping) and "data" in turn for turn in turns):
        raise InputError(
            f'data[{index}]: turns must list the user\'s messages, each as text or as {{"data": '
            f'..., "target": ...}}, not {show(row["turns"])}'
        )
    own = {key: row[key] for key in ("target", "expected") if row.get(key) not in (None, {})}
    return [*turns[:-1], {**turns[-1], **own}]


def _turn(index: int, given: Mapping[str, Any]) -> Turn:
    expected = _expected(index, given.get("expected"), plain(given.get("target")))
    return Turn(given["data"], given.get("target"), expected, plain(given["data"]))


def _as_mapping(index: int, row: Any) -> Mapping[str, Any]:
    if isinstance(row, Mapping) and ("data" in row or "turns" in row):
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
