"""An answer that restates documents, and adds statements that they do not bear out."""

import asyncio
import heapq
import math
import re
from typing import NamedTuple

from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.odds import chance_right
from spanscore.evaluators.text.sentences import is_question
from spanscore.evaluators.text.speech_acts import speech_acts
from spanscore.evaluators.text.stems import content_words, stem, stems
from spanscore.evaluators.text.word_lists import mentions, word_list

MOST_INFERENCES = 6
_FREE_WORDS = 1.3
_SHORT_REPLY = 3
PREMISE_CHARACTERS = 450
# A logistic model of whether an answer is grounded, from benchmarks/fitting/groundedness.py.
WEIGHTS = {
    "bias": 0.12,
    "unsupported": 1.36,
    "weakest": 2.41,
    "length": -1.04,
    "contradiction": 0.84,
    "personal": 1.3,
}
_ADVICE = re.compile(r"(?:Please|Make sure|Remember|Be sure|Keep|Ask|Use|Check|Try|Just|Don.t) ")
_ATTRIBUTION = re.compile(r"^According to (?:our|the) [\w ]{1,30}, ")
_PERSONAL = re.compile(r"\b(?:i|my|me)\b", re.IGNORECASE)


class Support(NamedTuple):
    claim: str
    # Its words that no source holds.
    lacking: list[str]
    entailed: float = 0.0
    contradicted: float = 0.0

    @property
    def unsupported_words(self) -> float:
        return len(self.lacking) * (1 - self.entailed)


async def supports(evidence: Evidence, models: Models) -> list[Support]:
    """The model reads only the claims with most new words. The others keep their words' support."""
    known = frozenset().union(
        *(each.stems for each, _ in evidence.found), *(p.stems for p in evidence.turn.prompts)
    )
    known |= set(map(stem, word_list("answer_words")))
    # The rules have compared the figures, which may be spelled otherwise.
    stated = (v for values in evidence.said.values() for v in values if evidence.states(v))
    known |= stems(" ".join(value.text for value in stated))
    found = [
        Support(
            claim, [word for word in dict.fromkeys(content_words(claim)) if stem(word) not in known]
        )
        for claim in (_ATTRIBUTION.sub("", sentence) for sentence in evidence.sentences)
        if _is_statement(claim)
    ]
    found = await _without_advice(found, models)
    doubtful = sorted((each for each in found if each.lacking), key=lambda each: -len(each.lacking))
    lines = (
        [(line, stems(line)) for each, _ in evidence.found for line in each.lines]
        if doubtful
        else []
    )
    inferred = await asyncio.gather(
        *(_infer(each, lines, models) for each in doubtful[:MOST_INFERENCES])
    )
    return [*inferred, *(each for each in found if each not in doubtful[:MOST_INFERENCES])]


async def _without_advice(found: list[Support], models: Models) -> list[Support]:
    """A short reply's advice is the agent's own. In a long one, the steps are the answer."""
    if not 1 < len(found) <= _SHORT_REPLY or not any(each.lacking for each in found):
        return found
    acts = await speech_acts(models, "agent", [each.claim for each in found])
    return [
        each
        for each, act in zip(found, acts, strict=True)
        if act["advice"] < 0.6 or not _ADVICE.match(each.claim)
    ]


def signals(found: list[Support]) -> dict[str, float]:
    """A long answer is allowed more words of its own, as it needs them to join its facts."""
    return {
        "unsupported": math.log1p(sum(each.unsupported_words for each in found)),
        "weakest": max(each.unsupported_words / (len(stems(each.claim)) + 1) for each in found),
        "length": math.log(2 + sum(len(stems(each.claim)) for each in found)),
        "contradiction": sum(each.contradicted for each in found) / len(found),
        # An assistant's own experiences and opinions are in no document.
        "personal": any(_PERSONAL.search(each.claim) and each.lacking for each in found),
    }


def is_in_doubt(found: list[Support]) -> bool:
    """A word or two of the answer's own are a paraphrase."""
    is_personal = signals(found)["personal"] if found else False
    return bool(is_personal) or sum(each.unsupported_words for each in found) > _FREE_WORDS


def chance_grounded(found: list[Support]) -> float:
    if not is_in_doubt(found):
        return 1.0
    return chance_right(signals(found), WEIGHTS)


def _is_statement(sentence: str) -> bool:
    is_talk = any(mentions(name, sentence) for name in ("courtesies", "not_found_words"))
    return bool(stems(sentence)) and not (
        is_talk or is_question(sentence) or sentence.endswith(":")
    )


async def _infer(
    support: Support, lines: list[tuple[str, frozenset[str]]], models: Models
) -> Support:
    try:
        [(entailed, contradicted)] = await models.inference(
            [(_premise(support.claim, lines), support.claim)]
        )
    except UnreadableText:
        return support
    return support._replace(entailed=float(entailed), contradicted=float(contradicted))


def _premise(claim: str, lines: list[tuple[str, frozenset[str]]]) -> str:
    """The sentence that shares most words with the claim, and others that add most."""
    uncovered, room = set(stems(claim)), PREMISE_CHARACTERS
    ranked = heapq.nlargest(12, range(len(lines)), key=lambda at: len(lines[at][1] & uncovered))
    chosen: list[int] = []
    while ranked and room > 0:
        best = max(ranked, key=lambda at: len(lines[at][1] & uncovered))
        if chosen and (len(lines[best][0]) > room or not lines[best][1] & uncovered):
            break
        ranked.remove(best)
        chosen.append(best)
        uncovered -= lines[best][1]
        room -= len(lines[best][0])
    return " ".join(lines[at][0] for at in sorted(chosen))
