"""Whether the documents and the tools' results bear out what the answer claims."""

from dataclasses import replace
from typing import Any

from spanscore.evaluators import lanes
from spanscore.evaluators.explanations import as_text, listing, show
from spanscore.evaluators.grounding.claims import Claim, Fault, find_claims, is_statement
from spanscore.evaluators.grounding.evidence import Evidence, TooLarge, values_in
from spanscore.evaluators.grounding.records import NEW_SHARE, NEW_WORDS, invention, record_faults
from spanscore.evaluators.grounding.review import find_faults, prose_supports
from spanscore.evaluators.grounding.support import (
    Support,
    chance_grounded,
    says_nothing_of,
    with_inference,
)
from spanscore.evaluators.models import Models
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.prose import is_english
from spanscore.evaluators.runner import Evaluator, ModelUnavailable
from spanscore.traces.model import Document, Message, ToolCall
from spanscore.traces.outcomes import Outcome, Score, Skipped

MOST_ANSWER_CHARACTERS = 20_000
CLOSE_CALL = 0.2


def groundedness(*, models: Models, threshold: float = 0.5, inference: bool = True) -> Evaluator:
    """A wrong figure, name, status or negation always fails; `threshold` is for loose wording.

    With `inference` off, wording is not judged, and no model is needed.
    """
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {threshold}")

    async def evaluate(
        output: Any,
        input: Any = None,
        messages: list[Message] | None = None,
        tool_calls: list[ToolCall] | None = None,
        documents: list[Document] | None = None,
    ) -> Outcome:
        if inference and any(document.content for document in documents or ()):
            # Nearly every answer from documents needs the model. Were the rules applied first,
            # they would run twice, and during a backlog only the failures would have scores.
            lanes.require(lanes.Lane.MODEL)
        try:
            evidence = Evidence(input, messages or [], tool_calls or [], documents or [])
        except TooLarge as error:
            return Skipped(str(error))
        if not evidence.exists:
            return Skipped("There is no document text or tool result to check the answer against.")
        answer = without_media(as_text(output)).strip()
        if not answer:
            return Skipped("The answer holds no text.")
        if len(answer) > MOST_ANSWER_CHARACTERS:
            return Skipped(
                f"Answers of over {MOST_ANSWER_CHARACTERS:,} characters are not checked."
            )
        claims = find_claims(answer)
        english = is_english(answer) and is_english(" ".join(evidence.prose[:20]))
        if faults := find_faults(claims, evidence, english=english):
            return _failure(faults, len(claims))
        if not english:
            return _figures_only(claims)
        if not inference:
            return _no_conflict(claims, evidence)
        try:
            return await _by_inference(models, claims, evidence, threshold)
        except ModelUnavailable as error:
            return _for_now(claims, evidence, error)

    return evaluate


async def _by_inference(
    models: Models, claims: list[Claim], evidence: Evidence, threshold: float
) -> Score:
    supports = await with_inference(models, prose_supports(claims, evidence))
    faults = [_contradiction(each) for each in supports if each.is_refuted]
    weighed = supports if evidence.is_reading_matter else []
    settled = {each.claim for each in weighed}
    free = [claim for claim in claims if claim not in settled]
    if faults := faults or await record_faults(models, free, evidence, claims):
        return _failure(faults, len(claims))
    return _by_wording(weighed, threshold) if weighed else _no_conflict(claims, evidence)


def _for_now(claims: list[Claim], evidence: Evidence, error: ModelUnavailable) -> Score:
    """With no model to excuse a paraphrase, it takes more new words to fail."""
    faults = list(filter(None, (invention(each, evidence, claims, slack=1) for each in claims)))
    if not faults and evidence.is_reading_matter:
        faults = [
            Fault(each.claim, says_nothing_of(each.claim, each.lacking))
            for each in prose_supports(claims, evidence)
            if is_statement(each.claim)
            and len(each.lacking) > max(NEW_WORDS, NEW_SHARE * len(each.claim.stems))
        ]
    verdict = _failure(faults, len(claims)) if faults else _no_conflict(claims, evidence)
    explanation = f"{verdict.explanation} Only its words were compared for now. {error}"
    return replace(verdict, explanation=explanation, uncertain=True, retry=True)


def _failure(faults: list[Fault], claims: int) -> Score:
    """Under a half, and the lower the more of the claims are at fault."""
    reasons = (f"{show(fault.claim.text, 120)}: {fault.reason}" for fault in faults)
    score = max(0.0, 1 - len(faults) / claims) / 4
    return Score(score, False, f"Unsupported claim {listing(reasons, 3, '; also ')}.")


def _contradiction(support: Support) -> Fault:
    return Fault(support.claim, f"the evidence says {show(support.closest.text, 120)}")


def _figures_only(claims: list[Claim]) -> Outcome:
    if not any(values_in(claim.text) for claim in claims):
        return Skipped(
            "Outside English only figures are checked, and the answer has none. "
            "A judge can read the rest.",
            uncertain=True,
        )
    explanation = "The answer's figures are in the evidence. Outside English no more is checked."
    return Score(1.0, True, explanation, uncertain=True)


def _no_conflict(claims: list[Claim], evidence: Evidence) -> Score:
    stated = [claim for claim in claims if not claim.figures_only]
    if not stated:
        return Score(1.0, True, "The answer makes no claim that needs a source.")
    loose = any(len(claim.stems - evidence.stems) * 2 > len(claim.stems) > 2 for claim in stated)
    explanation = "No figure, name or status in the answer departs from the evidence."
    return Score(1.0, True, explanation, uncertain=loose)


def _by_wording(supports: list[Support], threshold: float) -> Score:
    chance = chance_grounded(supports)
    weakest = max(supports, key=lambda each: each.unsupported_words + 2 * each.contradicted)
    claim = show(weakest.claim.text, 120)
    if chance >= threshold:
        explanation = "The evidence bears out the answer"
        if weakest.unsupported_words >= 2:
            explanation += f" on the whole; it does least for {claim}"
    elif weakest.contradicted > 0.5 or not weakest.lacking:
        explanation = f"Unsupported claim {claim}: {_contradiction(weakest).reason}"
    else:
        reason = says_nothing_of(weakest.claim, weakest.lacking)
        explanation = f"Unsupported claim {claim}: {reason}"
    uncertain = abs(chance - threshold) < CLOSE_CALL
    return Score(chance, chance >= threshold, f"{explanation}.", uncertain=uncertain)
