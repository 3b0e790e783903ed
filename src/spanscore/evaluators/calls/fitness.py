"""Weighs the signals of a first step. benchmarks/fitting/function_choice.py fits the weights."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spanscore.evaluators.calls.request import Request
from spanscore.evaluators.calls.signals import MOST_CALLS, Signals, call_signals, silence_signals
from spanscore.evaluators.calls.terms import is_english, terms
from spanscore.traces.model import ToolCall

# Log-odds of a wrong step, shifted so that 0 is the threshold.
CALL_WEIGHTS = {
    "bias": -1.63,
    "better_tool": 4.97,
    "few_shared_words": 1.98,
    "unexplained": 1.83,
    "unsourced": 4.47,
    "placeholder": 2.13,
    "unasked_action": 3.31,
    "ignored_value": 1.42,
    "invented_url": 2.87,
    "acts_unseen": 2.21,
    "detailed": -1.07,
    "enquiry": 0.83,
    "close_rival": 0.69,
    "only_tool": 1.2,
}
SILENCE_WEIGHTS = {
    "bias": -2.82,
    "named": 2.56,
    "shared_words": 2.5,
    "specific": 1.86,
    "lacks_identifier": -1.2,
}

_REMARK = re.compile(r"\b(?:thanks?|love\w*|great|nice|perfect|awesome|glad|bye|goodbye)\b", re.I)
_TAG_QUESTION = re.compile(r", (?:\w+n['’]t \w+|right)\?", re.I)
_WISH = re.compile(
    r"\?|\b(?:please|want|need|like to|love to|can|could|now|also|find|get|show|tell|give)\b", re.I
)
_CLOSING = re.compile(r"\b(?:anything|something) else\b|\bfurther\b|\bother questions\b", re.I)
_ASKS_OR_DECLINES = re.compile(
    r"[?？]|\b(?:please|sorry|unfortunately|afraid|apolog\w+|unable|cannot|can only|not able"
    r"|(?:ca|wo|do|could)n['’]t|do not|need (?:you|your|the|a|to)"
    r"|once (?:i|you)|(?:let|tell|send|give) me)\b",
    re.I,
)


class Evidence(NamedTuple):
    # None where nothing was called.
    call: ToolCall | None
    signals: Signals

    @property
    def weights(self) -> Mapping[str, float]:
        return CALL_WEIGHTS if self.call else SILENCE_WEIGHTS

    @property
    def score(self) -> float:
        """Below one half, the step is taken to be wrong."""
        odds = sum(self.weights[name] * s.strength for name, s in self.signals.items())
        return 1 / (1 + math.exp(self.weights["bias"] + odds))

    @property
    def reasons(self) -> list[str]:
        weighed = [(self.weights[name] * s.strength, s.reason) for name, s in self.signals.items()]
        return [reason for weight, reason in sorted(weighed)[::-1] if reason and weight > 0.3][:3]


def gather(
    request: Request,
    calls: Sequence[ToolCall],
    later: Sequence[ToolCall] = (),
    reply: str = "",
    answer: str = "",
) -> list[Evidence]:
    """Empty where words say nothing. `reply` is the router's text, and `answer` the run's."""
    definitions = " ".join(tool.description[:100] for tool in list(request.tools.values())[:10])
    keywords = any(len(request.shared_words(name)) > 1 for name in request.tools)
    if not is_english(request.text, presumed=keywords) or not is_english(
        definitions, presumed=True
    ):
        return []
    if calls:
        # A look-up may come before asking to go ahead, or show that the action is impossible.
        waits = asks_or_declines(answer)
        return [
            Evidence(call, call_signals(request, call, calls, later, may_act_later=waits))
            for call in calls[:MOST_CALLS]
        ]
    if later or _is_remark(request.text) or asks_or_declines(reply):
        return []
    if _answers_from_prompt(request, reply):
        return []
    best = max(request.tools, key=lambda name: request.strength(name, loosely=True))
    due = request.shared_words(best) and not request.is_boilerplate(best)
    return [Evidence(None, silence_signals(request, best))] if due else []


def asks_or_declines(reply: str) -> bool:
    sentences = re.split(r"(?<=[.!?])\s", reply[:4000])
    return any(_ASKS_OR_DECLINES.search(s) and not _CLOSING.search(s) for s in sentences)


def _is_remark(text: str) -> bool:
    """Thanks, praise or chat, which may name a tool's subject and ask for nothing."""
    return bool(_REMARK.search(text)) and not _WISH.search(_TAG_QUESTION.sub("", text))


def _answers_from_prompt(request: Request, reply: str) -> bool:
    """What the reply adds to the question was already in front of the model."""
    passages = request.conversation.passages
    prompt = " ".join(p.text for p in passages if p.role != "user" or len(p.text) > 400)
    news = terms(reply[:2000]) - (request.terms if len(request.text) <= 400 else set())
    return len(news) > 1 and len(news & terms(prompt[:20_000])) >= 0.7 * len(news)
