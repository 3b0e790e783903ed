"""A whole session as one list of messages."""

from collections.abc import Iterable, Iterator

from spanscore.traces.history import given_messages
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import EarlierTurn, Message, Trace

NO_CONVERSATION = (
    "The trace has no session id, so it is part of no conversation. "
    "Set the attribute session.id on a span of each turn."
)
# A metric of each score of a whole conversation, which also tells such scores from others.
SESSION_TURNS = "session_turns"


def transcript(trace: Trace) -> list[Message]:
    """The system prompt, and each turn's question, calls, results and answer. `trace` is last."""
    calls = [call for call in trace.model_calls if call.messages and not call.incidental]
    seen = calls[0].messages if calls else given_messages(trace)
    turns = [*trace.earlier_turns, EarlierTurn(trace.input, trace.output, trace.tool_calls)]
    messages = [message for message in seen if message.role == "system"]
    asked = [n for n, message in enumerate(seen) if message.role == "user" and message.text]
    if len(asked) > len(turns) and not trace.turns_left_out:
        # The model was sent turns that were never traced, or have expired.
        messages, turns = seen[: asked[-1]], turns[-1:]
    elif trace.turns_left_out:
        left_out = f"[{trace.turns_left_out:,} earlier turns left out]"
        messages.append(Message("user", left_out, cut=True))
    return messages + messages_of(turns)


def messages_of(turns: Iterable[EarlierTurn]) -> list[Message]:
    messages: list[Message] = []
    unanswered = None
    for turn in turns:
        # A run that is resumed repeats the question of the trace that paused.
        if turn.input and turn.input != unanswered:
            messages.append(Message("user", turn.input))
        messages += _work_of(turn)
        unanswered = None if turn.output else turn.input or unanswered
    return messages


def _work_of(turn: EarlierTurn) -> Iterator[Message]:
    for call in turn.tool_calls:
        yield Message("assistant", tool_calls=[call])
        if call.error is not None:
            yield Message("tool", f"Failed: {call.error}", [], call.id, failed=True)
        elif call.result is not None:
            yield Message("tool", as_text(call.result), [], call.id, cut=call.cut)
    if turn.output is not None:
        yield Message("assistant", turn.output, blank=not turn.output)
