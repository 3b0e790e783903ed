"""From the models' signals to a relevance between 0 and 1, where 0.5 is the line.

The cross-encoder leans on shared words. It overrates a passage that repeats the query without
answering it, and gives an everyday paraphrase the logit of an unrelated text. So its bar rises with
the words shared, and a passage that shares few may be relevant by its cosine alone.
"""

import math
import re
from typing import NamedTuple

from spanscore.evaluators.relevance.signals import Signals

MANY_WORDS = 3
# Bars for one model alone, set low: a guess should not raise an alarm.
LONE_LOGIT = -7.0

_PERSONAL = re.compile(r"\b(?:I|i|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?)\b")
_FACT_QUESTION = re.compile(r"\b(?:who|whom|when|where|what|which|how|why)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]")


class Blend(NamedTuple):
    """The defaults come from benchmarks/fitting/relevance.py."""

    cosine_weight: float = 6.0
    bar: float = 5.5
    relief_per_word: float = 1.5
    min_cosine: float = 0.33

    def relevance(self, query: str, signals: Signals) -> float:
        return 1 / (1 + math.exp(-self._margin(query, signals)))

    def _margin(self, query: str, signals: Signals) -> float:
        logit, cosine, shared = signals
        if cosine is None:
            return ((logit or 0) - LONE_LOGIT) / 4
        closeness = cosine - self.min_cosine
        if logit is None:
            return 8 * closeness
        bar = self.bar - self.relief_per_word * max(0, MANY_WORDS - shared)
        answers = (logit + self.cosine_weight * (closeness - 0.17) - bar) / 3
        if closeness > 0 and _may_be_paraphrase(query, shared):
            return max(answers, closeness)
        return answers


def _may_be_paraphrase(query: str, shared: int) -> bool:
    if _PERSONAL.search(query):
        return True
    # Any passage about a name is close to a question about it, whether or not it answers.
    return shared < MANY_WORDS and not (_FACT_QUESTION.search(query) and _NAME.search(query))
