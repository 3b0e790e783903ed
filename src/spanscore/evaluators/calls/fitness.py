"""Weighs the signals of a first step. benchmarks/fitting/function_choice.py fits the weights."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spanscore.evaluators.calls.request import Request
from spanscore.evaluators.calls.signals import MOST_CALLS, Signals, call_signals, silence_signals
from spanscore.evaluators.calls.talk import asks_or_declines, is_remark
from spanscore.evaluators.calls.terms import is_english, terms
from spanscore.traces.model import ToolCall

# Log-odds of a wrong step, shifted so that 0 is the threshold.
CALL_WEIGHTS = {
    "bias": -1.57,
    "better_tool": 5.02,
    "few_shared_words": 3.05,
    "unsourced": 4.68,
    "unasked_action": 3.67,
    "ignored_value": 1.22,
    "invented_url": 3.11,
    "acts_unseen": 1.9,
    "enquiry": 1.44,
    "close_rival": 1.46,
}
SILENCE_WEIGHTS = {
    "bias": -2.88,
    "named": 2.57,
    "shared_words": 2.23,
    "specific": 1.86,
    "lacks_identifier": -1.2,
}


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
        ranked = sorted((pair for pair in weighed if pair[1]), reverse=True)[:3]
        return [reason for weight, reason in ranked if weight >= min(ranked[0][0], 0.3)]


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
    if later or is_remark(request.text) or asks_or_declines(reply):
        return []
    if _answers_from_prompt(request, reply):
        return []
    best = max(request.tools, key=lambda name: request.strength(name, loosely=True))
    # A question about how something is done does not ask for it to be done.
    unasked = request.is_boilerplate(best) or (request.enquires and request.profiles[best].action)
    due = request.shared_words(best) and not unasked
    return [Evidence(None, silence_signals(request, best))] if due else []


def _answers_from_prompt(request: Request, reply: str) -> bool:
    """What the reply adds to the question was already in front of the model."""
    passages = request.conversation.passages
    prompt = " ".join(p.text for p in passages if p.role != "user" or len(p.text) > 400)
    news = terms(reply[:2000]) - (request.terms if len(request.text) <= 400 else set())
    return len(news) > 1 and len(news & terms(prompt[:20_000])) >= 0.7 * len(news)
