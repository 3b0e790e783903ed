"""How far prose bears out the wording of claims: by shared words, and then by inference."""

import asyncio
import heapq
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.grounding.claims import Claim
from spanscore.evaluators.grounding.evidence import Evidence, Passage, wording_of
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.prose import stem
from spanscore.evaluators.values import words

MOST_INFERENCES = 8
SHORT_ANSWER = 3
PREMISE_CHARACTERS = 450
# A claim with this share of its words in one statement of the user's repeats that statement.
RESTATED = 0.75
SURE_CONTRADICTION = 0.98
SETTLED = 0.9

# A logistic model of whether an answer is grounded, from benchmarks/fitting/groundedness.py.
WEIGHTS = {
    "bias": -1.21,
    "unsupported": -1.27,
    "weakest": -3.22,
    "length": 1.13,
    "contradiction": -0.74,
    "personal": -1.96,
}

_PERSONAL = re.compile(r"\b(?:i|my|me)\b", re.IGNORECASE)


class Support(NamedTuple):
    claim: Claim
    # The stems of the claim that no document or result holds.
    lacking: frozenset[str]
    closest: Passage
    premise: str
    entailed: float = 0.0
    contradicted: float = 0.0

    @property
    def unsupported_words(self) -> float:
        return len(self.lacking) * (1 - self.entailed)

    @property
    def is_refuted(self) -> bool:
        """The model also calls unrelated sentences contradictions, so they must share words."""
        shared = len(self.closest.stems & self.claim.stems)
        return self.contradicted > SURE_CONTRADICTION and shared * 2 >= len(self.claim.stems)


def lexical_support(claim: Claim, evidence: Evidence) -> Support:
    lacking = wording_of(claim) - evidence.passage_stems - evidence.field_stems
    # What the user said helps only where it holds words that the documents lack.
    passages = evidence.passages + [each for each in evidence.statements if each.stems & lacking]
    closest, premise = premise_for(claim, passages)
    if len(claim.stems & closest.stems) >= RESTATED * len(claim.stems) > 1.5:
        lacking -= closest.stems
    return Support(claim, lacking, closest, premise)


def premise_for(claim: Claim, passages: Sequence[Passage]) -> tuple[Passage, str]:
    """The sentence that shares most words with the claim, and it with others that add most."""
    ranked = heapq.nlargest(
        12, range(len(passages)), key=lambda at: len(passages[at].stems & claim.stems)
    )
    chosen: list[int] = []
    uncovered, room = set(claim.stems), PREMISE_CHARACTERS
    while ranked and room > 0:
        best = max(ranked, key=lambda at: len(passages[at].stems & uncovered))
        if chosen and len(passages[best].text) > room:
            break
        ranked.remove(best)
        chosen.append(best)
        uncovered -= passages[best].stems
        room -= len(passages[best].text)
    return passages[chosen[0]], " ".join(passages[at].text for at in sorted(chosen))


def says_nothing_of(claim: Claim, lacking: frozenset[str]) -> str:
    absent = dict.fromkeys(word for word in words(claim.text) if stem(word) in lacking)
    return f"the evidence says nothing of {listing(map(show, absent))}"


async def with_inference(models: Models, supports: Sequence[Support]) -> list[Support]:
    """The model reads the most doubtful claims. The others keep the support of their words."""
    result = list(supports)
    doubtful = [at for at, each in enumerate(supports) if not _is_quoted(each)]
    doubtful = sorted(doubtful, key=lambda at: -len(supports[at].lacking))[:MOST_INFERENCES]
    inferred = await asyncio.gather(
        *(_infer(models, supports[at], again=len(supports) <= SHORT_ANSWER) for at in doubtful)
    )
    for at, support in zip(doubtful, inferred, strict=True):
        result[at] = support
    return result


async def _infer(models: Models, support: Support, *, again: bool) -> Support:
    claim = support.claim.text
    try:
        # One sentence with all the claim's words mostly settles it, at a third of the cost.
        if wording_of(support.claim) <= support.closest.stems:
            entailed, contradicted = (await models.inference([(support.closest.text, claim)]))[0]
            if entailed > SETTLED:
                return support._replace(entailed=float(entailed), contradicted=float(contradicted))
        entailed, contradicted = (await models.inference([(support.premise, claim)]))[0]
        # Other sentences can distract the model, and in a short answer one miss decides.
        # Entailment only excuses words that the evidence lacks.
        undecided = support.lacking and max(entailed, contradicted) < SETTLED
        if again and undecided and support.premise != support.closest.text:
            entailed = max(entailed, (await models.entailment([(support.closest.text, claim)]))[0])
    except UnreadableText:
        return support
    return support._replace(entailed=float(entailed), contradicted=float(contradicted))


def features(supports: Sequence[Support]) -> dict[str, float]:
    """A long answer is allowed more words of its own, as it needs them to join its facts."""
    personal = any(_PERSONAL.search(each.claim.text) and each.lacking for each in supports)
    return {
        "bias": 1.0,
        "unsupported": math.log1p(sum(each.unsupported_words for each in supports)),
        "weakest": max(each.unsupported_words / (len(each.claim.stems) + 1) for each in supports),
        "length": math.log(2 + sum(len(each.claim.stems) for each in supports)),
        "contradiction": sum(each.contradicted for each in supports) / len(supports),
        # An assistant's own experiences and opinions are in no document.
        "personal": float(personal),
    }


def is_in_doubt(supports: Sequence[Support]) -> bool:
    return any(each.lacking or each.contradicted > 0.5 for each in supports)


def chance_grounded(supports: Sequence[Support]) -> float:
    if not is_in_doubt(supports):
        return 1.0
    odds = sum(WEIGHTS[name] * value for name, value in features(supports).items())
    return 1 / (1 + math.exp(-odds))


def _is_quoted(support: Support) -> bool:
    return support.claim.text.lower().strip(" .!") in support.closest.text.lower()
