"""Does the evidence contradict the answer, or lack what the answer claims to take from it?"""

from dataclasses import replace
from typing import Any

from spanscore.evaluators import lanes
from spanscore.evaluators.action_claims import claim_without_call
from spanscore.evaluators.case import Case
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding, are_heeded, failure
from spanscore.evaluators.grounding import fields, figures, passages, states, wording
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.grounding.novelty import is_specific, novel_values
from spanscore.evaluators.models import Models
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.text.sentences import is_english
from spanscore.evaluators.turn import is_cut, reply_of, turn_before_reply
from spanscore.traces.outcomes import Outcome, Score, Skipped

MOST_ANSWER_CHARACTERS = 20_000
_CLOSE_CALL = 0.2
RULES = [
    figures.wrong_figure,
    figures.wrong_code,
    figures.unsourced_fact,
    states.wrong_flag,
    states.denied_flag,
    states.wrong_status,
    figures.added_fact,
    fields.swapped_field,
    passages.misplaced_figure,
]
MODEL_RULES = [passages.reversed_statement]


def groundedness(*, models: Models, threshold: float = 0.5, inference: bool = True) -> Evaluator:
    """A contradicted figure or status always fails. `threshold` is for wording beyond documents.

    With `inference` off, wording is not judged, and no model is needed.
    """
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {threshold}")

    async def evaluate(case: Case, output: Any) -> Outcome:
        turn, reply = turn_before_reply(case), reply_of(case)
        if not reply.text:
            return Skipped("The answer holds no text.")
        if len(reply.text) > MOST_ANSWER_CHARACTERS:
            return Skipped(
                f"Answers of over {MOST_ANSWER_CHARACTERS:,} characters are not checked."
            )
        # Or, while the models are behind, only the failures would have been counted.
        if inference and turn.documents:
            lanes.require(lanes.Lane.MODEL)
        evidence = Evidence(turn, reply)
        if not turn.has_results:
            return Skipped("A tool's result or a document is unrecorded or cut short.")
        findings = [each for rule in RULES for each in rule(evidence)]
        may_infer = inference and is_english(reply.text)
        for rule in MODEL_RULES if may_infer and not are_heeded(findings, case) else ():
            findings += [each async for each in rule(evidence, models)]
        found = failure(findings, case)
        if (
            found
            and found.fault == "unsourced_fact"
            and await claim_without_call(turn, reply, models)
        ):
            return Skipped("The answer claims an action; see action_claims.")
        if found:
            return found
        if not evidence.found and not turn.earlier_calls:
            return Skipped("There is no document text or tool result to check the answer against.")
        if may_infer and turn.documents and not turn.calls:
            score = await _by_wording(evidence, case, models, threshold)
        else:
            score = _passed(evidence)
        return replace(score, uncertain=score.uncertain or is_cut(case))

    return evaluate


async def _by_wording(evidence: Evidence, case: Case, models: Models, threshold: float) -> Score:
    if not (supports := await wording.supports(evidence, models)):
        return _passed(evidence)
    chance = wording.chance_grounded(supports)
    is_close = abs(chance - threshold) < _CLOSE_CALL
    weakest = max(supports, key=lambda each: each.unsupported_words + 2 * each.contradicted)
    reason = f"The documents do not bear out {show(weakest.claim, 120)}."
    found = [Finding("unsupported_statement", reason, None, is_close)] * (chance < threshold)
    passed = Score(chance, True, "The documents bear out the answer.", uncertain=is_close)
    return failure(found, case, chance) or passed


def _passed(evidence: Evidence) -> Score:
    if novel := novel_values(evidence):
        explanation = f"Nothing contradicts the answer, but {show(novel[0][1].text)} has no source."
        return Score(0.5, True, explanation, uncertain=True)
    # A small count is not traced to a source, so it agrees only if one states it.
    said = [value for claim in evidence.claims for value in evidence.said[claim]]
    if said and all(is_specific(value) or evidence.states(value) for value in said):
        return Score(1.0, True, "The answer's figures agree with the evidence.")
    return Score(1.0, True, "Nothing in the evidence contradicts the answer.", uncertain=True)
