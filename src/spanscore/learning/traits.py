"""What a learned score can see of a step, a turn or a conversation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spanscore.evaluators.case import Case, Scope
from spanscore.evaluators.explanations import as_text, shorten
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.turn import (
    Call,
    later_calls,
    reply_of,
    turn_before_reply,
    turn_before_step,
)

_MOST_CALLS, _MOST_FIELDS, _LONGEST_VALUE = 30, 30, 24
_COUNTS = (1, 2, 4, 8, 16)
_AMOUNTS = [digit * 10**power for power in range(5) for digit in (1, 2, 5)]
# The embedder's cost grows with a text's length, and that of counting words hardly does.
_EMBEDDED_CHARS, _WORDED_CHARS = 400, 4000


class Description(NamedTuple):
    """Each list holds phrases that an explanation can quote, such as "calls refund"."""

    traits: list[str]
    arguments: list[str]
    # Each call with what the call before it returned.
    circumstances: list[str]
    # What the agent called or said, and what the user wrote: to embed, and at greater length.
    gist: tuple[str, str]
    wording: tuple[str, str]


def describe(case: Case, scope: Scope) -> Description:
    reply = reply_of(case).text
    if scope == "router":
        turn = turn_before_step(case)
        before = [*turn.earlier_calls, *turn.calls]
        calls = list(map(turn.call, case.tool_calls or ()))
        traits = list(_at_least(len(turn.calls), "follows {} or more calls in its turn"))
        traits += [] if later_calls(case) else ["no call comes after it"]
        acts = [f"{call.name} {as_text(call.arguments)}" for call in calls] or [reply]
    else:
        turn = turn_before_reply(case)
        before, calls, traits, acts = turn.earlier_calls, turn.calls, [], [reply]
    asked, turns = [turn.request.text], len(turn.requests)
    if scope == "conversation":
        # The end of a conversation shows best how it went, so it comes first.
        said = [message for message in case.messages or () if message.text][::-1]
        acts, asked = ([m.text for m in said if m.role == role] for role in ("assistant", "user"))
        before, turns = [], len(asked)
    traits += _at_least(turns - 1, "follows {} or more turns")
    traits += _at_least(len(calls), "makes {} or more calls") if calls else ["makes no call"]
    traits += ["asks a question"] if "?" in reply else [] if reply else ["says nothing"]
    traits += [f"follows {shorten(before[-1].name)}"] if before else []
    traits += ["follows an error"] if before and before[-1].failed else []
    arguments, circumstances, made = [], [], [*before, *calls]
    for at in range(len(before), len(made))[-_MOST_CALLS:]:
        does = f"calls {shorten(made[at].name)}"
        traits += _of_call(does, made[at], made[:at])
        arguments += [f"{does} with {fact}" for fact in _facts(made[at].given)]
        if at:
            circumstances += [f"{does} after {fact}" for fact in _facts(made[at - 1].result)]
    act, request = (" ".join(texts)[:_WORDED_CHARS] for texts in (acts, asked))
    gist = act[:_EMBEDDED_CHARS], request[:_EMBEDDED_CHARS]
    return Description(traits, arguments, circumstances, gist, (act, request))


def _of_call(does: str, call: Call, before: Sequence[Call]) -> Iterator[str]:
    yield does
    yield f"{does} after {shorten(before[-1].name)}" if before else f"{does} first"
    if call.effect.writes:
        yield "makes a change"
    if call.failed:
        yield "a call fails"
    if same := [other for other in before if other.name == call.name]:
        yield f"{does} again"
    if any(other.arguments == call.arguments for other in same):
        yield "repeats a call"


def _facts(source: Source) -> Iterator[str]:
    for field in source.fields[:_MOST_FIELDS]:
        name = shorten(field.name, 40)
        if (number := field.number) is not None:
            yield from (f"{name} of {least:,} or more" for least in _AMOUNTS if number >= least)
        elif len(value := as_text(field.value)) <= _LONGEST_VALUE:
            yield f"{name} = {value}"


def _at_least(count: int, phrase: str) -> Iterator[str]:
    return (phrase.format(least) for least in _COUNTS if count >= least)
