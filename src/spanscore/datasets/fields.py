"""Which column holds what."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from spanscore.util.errors import InputError

# For each field, ranks of names. A column of a later rank yields to one of an earlier rank.
_NAMES = {
    "question": (
        "question, question text, user question, user input, user query, user prompt, user message",
        "input, input text, query, prompt, instruction, utterance, problem",
        "data, request, message, task, text, q",
        "turns, user turns, script",
    ),
    "answer": (
        "expected answer, expected output, expected response, expected result, ground truth,"
        "ground truth answer, reference answer, reference output, correct answer, right answer,"
        "gold answer, golden answer, ideal answer, accepted answer, true answer, target answer",
        "expected, target, ideal, gold, truth, gt",
        "answer, answer text, reference",
        # These may hold what some model said.
        "output, response, completion, solution, label, a",
    ),
    "tool_calls": (
        "expected tool call, expected function call, expected call, reference tool call,"
        "expected tool use, expected trajectory",
        "tool call, function call",
    ),
    "tool": (
        "expected tool, expected tool name, expected function, expected function name",
        "tool name, function name",
        "tool, function",
    ),
    "arguments": (
        "expected argument, expected arg, expected parameter, expected param,"
        "expected tool argument, expected tool arg, expected tool input",
        "argument, arg, parameter, param, tool argument, tool arg, tool parameter, tool input,"
        "function argument, function arg",
    ),
    "documents": (
        "expected document, expected document id, expected doc, expected doc id, relevant document,"
        "relevant document id, relevant doc, relevant doc id, relevant id, reference context id,"
        "gold document id, gold doc id",
        "document id, doc id",
    ),
}
FIELDS = tuple(_NAMES)
# A row with no question may have a script of several, under one of these names.
SCRIPTS = ("turns", "userturns", "script")
# In the plural these list what the agent is offered, not what it should call.
_OFFERED = ("tools", "functions")
_LONGEST_NAME = 200
_REMARK = re.compile(r"[(\[].*[)\]]\W*$")


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """The same for `Ground Truth`, `ground_truth` and `groundTruth`."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", plain) or plain


_RANKS = {
    spelling(name): (field, rank)
    for field, ranks in _NAMES.items()
    for rank, names in enumerate(ranks)
    for name in names.split(",")
}
_GUESSES = (_RANKS["text"], _RANKS["turns"], _RANKS["output"])


class ColumnRoles:
    """Recognises columns by their usual names, and by those that the user chose."""

    def __init__(self, chosen: Mapping[str, str] | None = None) -> None:
        self._chosen = dict(chosen or {})
        if unknown := self._chosen.keys() - set(FIELDS):
            raise InputError(
                f"{min(unknown)!r} is not a field. Map one of {', '.join(FIELDS)} to a column, "
                "as in question=Frage."
            )
        self._by_name = {spelling(name): field for field, name in self._chosen.items() if name}

    def among(self, names: Iterable[Any]) -> set[str]:
        """The fields that these would name, if they were a header."""
        short = (name for name in names if isinstance(name, str) and len(name) <= _LONGEST_NAME)
        return {found[0] for name in short if (found := self._ranked(name))}

    def plainly_asks(self, names: Iterable[Any]) -> bool:
        """Whether one names the question by more than an everyday word, such as "text"."""
        return any(self.among([name]) == {"question"} and not self.is_guess(name) for name in names)

    def columns(self, names: Sequence[str]) -> dict[str, str]:
        """Each field's column."""
        ranked = [(name, *found) for name in names if (found := self._ranked(name))]
        columns = {}
        for field in FIELDS:
            ranks = {name: rank for name, its_field, rank in ranked if its_field == field}
            best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
            if self._chosen.get(field) in best:
                best = [self._chosen[field]]
            if len(best) > 1:
                raise InputError(
                    f"the columns {listed(best)} could each be the {field}. "
                    f"Choose one with --column {field}=NAME."
                )
            if best:
                columns[field] = best[0]
            elif field == "question" or self.is_chosen(field):
                raise self.missing(names, field)
        if "tool" not in columns and not self.is_chosen("arguments"):
            columns.pop("arguments", None)
        return columns

    def is_chosen(self, field: str) -> bool:
        return bool(self._chosen.get(field))

    def chose(self, name: str) -> bool:
        return spelling(name) in self._by_name

    def is_guess(self, name: str) -> bool:
        """Whether the column would be the question or the answer only for want of a better one."""
        return not self.chose(name) and _usual(name) in _GUESSES

    def missing(self, names: Sequence[Any], field: str = "question") -> InputError:
        found = f"Found {listed([name for name in names if name])}."
        if name := self._chosen.get(field):
            return InputError(f"there is no column {name!r} for the {field}. {found}")
        return InputError(
            f"no column is named question, input, query or prompt. {found} "
            "Add a row of names, or choose a column with --column question=NAME."
        )

    def _ranked(self, name: str) -> tuple[str, float] | None:
        if field := self._by_name.get(spelling(name)):
            return field, 0
        found = _usual(name)
        return None if found is None or found[0] in self._chosen else found


def text_of(value: Any, field: str) -> Any:
    """The question or the answer in an object: under a usual name, or as its only value.

    The question in a list of chat messages is the user's last.
    """
    if field == "question" and is_chat(value):
        asked = [message.get("content") for message in value if message["role"] == "user"]
        return asked[-1] if asked else None
    if not isinstance(value, dict):
        return value
    usual = {key: found[1] for key in value if (found := _usual(str(key))) and found[0] == field}
    if not usual and len(value) != 1:
        return value.get("text")
    return text_of(value[min(usual or value, key=lambda key: usual.get(key, 0))], field)


def is_chat(value: Any) -> bool:
    messages = value if isinstance(value, list) else []
    return bool(messages) and all(isinstance(m, dict) and "role" in m for m in messages)


def listed(names: Sequence[Any]) -> str:
    return ", ".join(repr(str(name)[:40]) for name in names[:20]) + " ..." * (len(names) > 20)


def _usual(name: str) -> tuple[str, float] | None:
    if found := _listed_as(name):
        return found
    # "Answer (exact)" yields to "Answer", and "Response (ms)" is no answer at all.
    found = _listed_as(_REMARK.sub("", name[:_LONGEST_NAME]))
    return (found[0], found[1] + 0.5) if found and found not in _GUESSES else None


def _listed_as(name: str) -> tuple[str, int] | None:
    plain = spelling(name)
    if plain in _OFFERED:
        return None
    return _RANKS.get(plain) or (_RANKS.get(plain.removesuffix("s")) if len(plain) > 3 else None)
