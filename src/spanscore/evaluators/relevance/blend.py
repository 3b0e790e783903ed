"""From the models' signals to a relevance between 0 and 1, where 0.5 is the line.

The cross-encoder leans on shared words. It overrates a passage that repeats the query without
answering it, and gives an everyday paraphrase the logit of an unrelated text. So its bar rises with
the words shared and with the passage's length, and a passage that shares few words may be relevant
by its cosine alone.
"""

import math
import re
from typing import NamedTuple

from spanscore.evaluators.relevance.signals import Signals

COSINE_WEIGHT = 6.0
MANY_WORDS = 3
SENTENCE_WORDS, PARAGRAPH_WORDS = 30, 45
# A passage whose cosine trails the best one's by more is on a neighbouring subject.
FAR_BEHIND = 0.2
TYPICAL_CLOSENESS = 0.17
# The bar for the cross-encoder alone, set low: a guess should not raise an alarm.
LONE_LOGIT = -7.0

_PERSONAL = re.compile(r"\b(?:I|i|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?)\b")
_FACT_QUESTION = re.compile(r"\b(?:who|whom|when|where|what|which|how|why)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]")


class Blend(NamedTuple):
    """The defaults come from benchmarks/fitting/relevance.py."""

    bar: float = 6.5
    relief_per_word: float = 2.0
    relief_if_short: float = 1.0
    min_cosine: float = 0.3

    def relevance(self, query: str, signals: Signals, best_cosine: float = 0.0) -> float:
        """`best_cosine` is the highest among the documents that were retrieved together."""
        return 1 / (1 + math.exp(-self._margin(query, signals, best_cosine)))

    def is_unrelated(self, signals: Signals, best_cosine: float) -> bool:
        """Whether the cosine and the words leave the cross-encoder nothing to decide."""
        bar = min(self.min_cosine, best_cosine - FAR_BEHIND)
        return signals.cosine is not None and signals.cosine < bar and signals.shared_words <= 1

    def _margin(self, query: str, signals: Signals, best_cosine: float) -> float:
        logit, cosine, shared, length = signals
        if cosine is None:
            return ((logit or 0) - LONE_LOGIT) / 4
        closeness = cosine - self.min_cosine
        behind = best_cosine - cosine - FAR_BEHIND
        if logit is None:
            return 8 * min(closeness, -behind)
        bar = self.bar - self.relief_per_word * max(0, MANY_WORDS - shared)
        bar -= self.relief_if_short * _ramp(length, PARAGRAPH_WORDS, SENTENCE_WORDS)
        answers = (logit + COSINE_WEIGHT * (closeness - TYPICAL_CLOSENESS) - bar) / 3
        if closeness > 0 > behind and _may_be_paraphrase(query, shared):
            return max(answers, closeness)
        return answers


def _ramp(value: float, at_zero: float, at_one: float) -> float:
    return min(1.0, max(0.0, (value - at_zero) / (at_one - at_zero)))


def _may_be_paraphrase(query: str, shared: int) -> bool:
    if _PERSONAL.search(query):
        return True
    # Any passage about a name is close to a question about it, whether or not it answers.
    return shared < MANY_WORDS and not (_FACT_QUESTION.search(query) and _NAME.search(query))
