"""A local evaluator decides the clear cases, and the judge the close ones."""

from dataclasses import replace

from spanscore.evaluators.case import Case
from spanscore.evaluators.runner import Evaluator, is_excused, run
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

RUBRIC_FOR = {
    **{name: name for name in ("function_choice", "parameter_extraction", "answer_correctness")},
    **{name: name for name in ("action_claims", "progress", "data_leak", "user_reaction")},
    "retrieval_relevance": "document_relevance",
    "groundedness": "hallucination",
}
_STANDS = " This close call stands, as the judge gave no verdict: "


def cascade(local: Evaluator, judge: Evaluator) -> Evaluator:
    """Both in one call, as offline. A collector takes two steps: see scoring/cascade.py."""

    async def evaluate(case: Case) -> Outcome:
        first = await run(local, case)
        return decided(first, await run(judge, case)) if is_doubtful(first) else first

    return evaluate


def is_doubtful(first: Outcome) -> bool:
    # The judge would only find an ignored fault again, without its code.
    return not isinstance(first, Failed) and first.uncertain and not is_excused(first)


def decided(first: Outcome, second: Outcome) -> Outcome:
    """One outcome, whose `source` tells who decided."""
    if isinstance(second, Score):
        # Where the judge overrules, the local fault and subject are not what it decided on.
        if isinstance(first, Score) and first.passed == second.passed:
            return replace(second, fault=first.fault, subject=first.subject)
        return second
    why, usage = (
        (second.error, second.usage) if isinstance(second, Failed) else (second.reason, None)
    )
    if isinstance(first, Score):
        said = first.explanation.partition(_STANDS)[0] + _STANDS + why
        return replace(first, explanation=said, usage=usage, retry=second.retry)
    if isinstance(first, Skipped):
        said = first.reason.partition(_STANDS)[0] + _STANDS + why
        return replace(first, reason=said, retry=second.retry)
    return first
