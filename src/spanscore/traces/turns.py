"""Which trace holds the next turn of a session."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from spanscore.traces.expected import question_key
from spanscore.traces.model import Message, Trace

# How many earlier questions a turn remembers, and how many later traces can decide its next turn.
REACH = 8
# Why a trace has no next turn.
AWAITED, CONTINUED, MISSING = "awaited", "continued", "missing"
NO_NEXT_TURN = {
    AWAITED: "The user has sent no next message yet. This is scored when it comes.",
    CONTINUED: "The turn goes on in a later trace of the session, and is scored there.",
    MISSING: "The session's next turn was deleted, or was not sent to this collector.",
}
NO_SESSION = (
    "The trace has no session id, so the user's next message cannot be found. "
    "Set the attribute session.id on a span of each turn."
)
_KEY_DIGITS = 8


class Turn(NamedTuple):
    trace_id: str
    first_seq: int
    # As `question_keys` gives them. None stands for a trace that was deleted.
    questions: str | None
    answer_key: str | None

    @property
    def key(self) -> str:
        """Its id, and then what changes if its question or its answer does."""
        return f"{self.trace_id} {_own(self)} {self.answer_key or ''}"


def question_keys(trace: Trace) -> str | None:
    """Of the answered questions in its history, and then of its own. None if it is no turn."""
    if not trace.session_id or trace.experiment_id or not (trace.input or trace.output):
        return None
    if not trace.input:
        return ""
    history = trace.model_calls[0].messages if trace.model_calls else []
    asked = [*_answered(history)[-REACH:], trace.input]
    return " ".join(question_key(question)[:_KEY_DIGITS] for question in asked)


def answer_key(answer: str | None) -> str | None:
    if not answer:
        return None
    return hashlib.md5(answer.encode(), usedforsecurity=False).hexdigest()[:_KEY_DIGITS]


def next_turn(turn: Turn, later: Sequence[Turn]) -> Turn | str:
    """`later` are the session's next traces. Text is a key of `NO_NEXT_TURN`."""
    if not later:
        return AWAITED
    first = later[0]
    if first.questions is None:
        return MISSING
    if _continues(first, turn):
        return CONTINUED
    # Its history shows that the user said something else in between.
    earlier = first.questions.split()[:-1]
    if _own(turn) in earlier and _own(turn) != earlier[-1]:
        return MISSING
    resumed = takewhile(lambda each: each.questions == first.questions, later[:REACH])
    return next((each for each in resumed if each.answer_key), first)


def _continues(later: Turn, turn: Turn) -> bool:
    """A resumed run has no question, or the same. A user's repeat has the first in its history."""
    return later.questions in ("", turn.questions)


def _own(turn: Turn) -> str:
    return (turn.questions or "")[-_KEY_DIGITS:]


def _answered(messages: list[Message]) -> list[str]:
    """The user's messages that the agent replied to, before the user's last."""
    answered, asked, has_reply = [], "", False
    for message in messages:
        if message.role == "user" and message.text:
            if asked and has_reply:
                answered.append(asked)
            asked, has_reply = message.text, False
        elif message.role == "assistant" and message.text and not message.tool_calls:
            has_reply = True
    return answered
