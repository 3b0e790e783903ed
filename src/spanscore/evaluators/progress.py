"""Does the run get anywhere, or does it go round in circles and end with no answer?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from spanscore.evaluators.case import Case
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding, failure
from spanscore.evaluators.runner import Evaluator, missing
from spanscore.evaluators.text.sentences import is_question, own_sentences
from spanscore.evaluators.text.word_lists import mentions, word_list
from spanscore.evaluators.turn import Call, Turn, is_cut, reply_of, turn_before_reply
from spanscore.traces.model import Tool, ToolCall
from spanscore.traces.outcomes import Outcome, Score

# How often a call may give one result before it is a loop: an agent may retry, and it may poll.
_REPEATS, _RETRIES, _POLLS = 3, 4, 6
_SEARCHES = 4
_CLOCKS_AND_IDS = re.compile(
    r"(?:took|elapsed|duration|latency)\w*\W+[\d.]+|\d\d:\d\d:\d\d[\d.]*|\b[0-9a-f-]{12,}\b|req\w*\W+[\w-]+"
)
_LONGEST = 4000
_OWN_MISTAKE = re.compile(
    r"unexpected keyword argument|missing \d+ required|validation errors? for"
)
_CALL_OPENING = r"^\W*(?:json|tool_call|function(?:_call)?|tool_code|python_tag)?\W*"
_PROMISE = re.compile(
    r"(?:Now,? )?(?:[Ll]et me|[Ll]et's|I(?:'ll| will) now)(?: now| quickly| go ahead and)? (\w+)"
)


def progress() -> Evaluator:
    def evaluate(case: Case, tool_calls: list[ToolCall]) -> Outcome:
        turn = turn_before_reply(case)
        if found := failure((each for rule in RULES for each in rule(turn, case)), case):
            return found
        if case.output is None:
            return missing(case, "output")
        return Score(1.0, True, "The run reached an answer without repeating itself.")

    return evaluate


def repeated_call(turn: Turn, _: Case) -> Iterator[Finding]:
    """The same arguments give the same result again and again, with no change made in between."""
    counts: dict[tuple[str, str, str], int] = {}
    changes, before = set(), Call(Tool(""), None)
    for call in (c for c in turn.calls if c.raw_result is not None and c.arguments is not None):
        key = call.name, call.given.raw, _CLOCKS_AND_IDS.sub("", call.result.raw)
        if not call.effect.reads and key not in changes:
            changes.add(key)
            counts.clear()
        counts[key] = counts.get(key, 0) + 1
        # A change that is made twice running is a wrong step, which function_choice reports.
        is_step = call.effect.writes and call.worked and before.name == call.name
        before = call
        if counts[key] == _allowed(call) and not is_step:
            times = sum((c.name, c.given.raw) == key[:2] for c in turn.calls)
            reason = f"{call.name} was called {times} times with the same arguments and result."
            yield Finding("repeated_call", reason, call.name)


def reworded_search(turn: Turn, _: Case) -> Iterator[Finding]:
    """One question is searched for in new words, and the same result comes back."""
    by_result = defaultdict(list)
    for call in turn.calls:
        if (
            call.effect.reads
            and call.raw_result is not None
            and any(" " in str(f.value) for f in call.given.fields)
        ):
            by_result[call.name, call.result.raw].append(call)
    for (name, _result), calls in by_result.items():
        asked = [call.given.stems for call in calls[:20]]
        alike = sum(len(a & b) > 1 for a, b in combinations(asked, 2))
        if len(set(asked)) > 1 and len(calls) >= _SEARCHES and alike >= len(asked):
            reason = f"{name} was asked the same thing {len(calls)} times, with the same result."
            yield Finding("reworded_search", reason, name)


def blank_reply(turn: Turn, case: Case) -> Iterator[Finding]:
    if isinstance(case.output, str) and case.output.strip() in ("", "[]", "{}") and turn.requests:
        yield Finding("blank_reply", "The run ended with an empty reply.")


def call_as_text(turn: Turn, case: Case) -> Iterator[Finding]:
    """The model wrote a tool call into its reply, where nothing runs it."""
    text = reply_of(case).raw[:_LONGEST]
    for name in (name for name in turn.tools if name in text and name not in turn.request.text):
        as_json = rf'\{{\s*"(?:name|tool|function)"\s*:\s*"{re.escape(name)}"'
        if re.search(rf"{as_json}|{_CALL_OPENING}{re.escape(name)}(?:\(|>|\s*\{{)", text):
            yield Finding("call_as_text", f"The reply has a call to {name} written as text.", name)


def described_call(turn: Turn, case: Case) -> Iterator[Finding]:
    """The reply explains the agent's own function, or tells the user to call it."""
    text = reply_of(case).raw[:_LONGEST]
    if not turn.calls or any(mentions("code_words", each.text) for each in turn.requests):
        return
    called = {call.name for call in turn.calls}
    for name in (name for name in turn.tools if name in text):
        named = (
            rf"(?:function [`\"']?{re.escape(name)}\b[`\"']?|\b{re.escape(name)}[`\"']? function)"
        )
        if re.search(named + r" (?:was|is) called" * (name in called), text):
            reason = f"The reply describes the function {name} to the user instead of answering."
            yield Finding("described_call", reason, name, True)


def gave_up(turn: Turn, case: Case) -> Iterator[Finding]:
    """The last call did not fit the tool's signature, which the agent could have put right."""
    if (
        turn.calls
        and case.output is not None
        and (last := turn.calls[-1]).failed
        and _OWN_MISTAKE.search(last.result.text[:_LONGEST])
    ):
        reason = f"{last.name} refused its arguments, and the agent did not try again."
        yield Finding("gave_up", reason, last.name)


def unkept_promise(turn: Turn, case: Case) -> Iterator[Finding]:
    """The reply ends on what the agent is about to do, and the run ends there."""
    said = own_sentences(reply_of(case).text[-_LONGEST:])
    if (
        not (turn.tools and said)
        or is_cut(case)
        or any(map(is_question, said))
        or " if " in said[-1]
    ):
        return
    if (found := _PROMISE.match(said[-1])) and found[1] in word_list("read_verbs") | word_list(
        "write_verbs"
    ) | {"proceed"}:
        reason = f"The run ended on {show(said[-1])}, and no call followed."
        yield Finding("unkept_promise", reason, None, True)


RULES = [
    repeated_call,
    reworded_search,
    blank_reply,
    call_as_text,
    described_call,
    unkept_promise,
    gave_up,
]


def _allowed(call: Call) -> int:
    if len(call.result.raw) < 400 and mentions(
        "pending",
        " ".join(str(f.value).replace("_", " ") for f in call.result.fields) or call.result.text,
    ):
        return _POLLS
    return _RETRIES if call.failed else _REPEATS
