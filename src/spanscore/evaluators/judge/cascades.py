"""A local evaluator decides the clear cases, and the judge the close ones."""

from dataclasses import replace

from spanscore.evaluators.case import Case
from spanscore.evaluators.runner import Evaluator, run, run_unexcused
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

RUBRIC_FOR = {
    "function_choice": "function_choice",
    "parameter_extraction": "parameter_extraction",
    "retrieval_relevance": "document_relevance",
    "answer_correctness": "answer_correctness",
    "groundedness": "hallucination",
}


def cascade(local: Evaluator, judge: Evaluator) -> Evaluator:
    """One outcome, whose `source` tells who decided."""

    async def evaluate(case: Case) -> Outcome:
        first = await run_unexcused(local, case)
        if isinstance(first, Failed) or not first.uncertain:
            return first
        # The judge would only find the ignored fault again, without its code.
        if isinstance(first, Score) and first.fault in case.ignored_faults:
            return first
        second = await run(judge, case)
        if isinstance(second, Score):
            # Where the judge overrules, the local fault and subject are not what it decided on.
            if isinstance(first, Score) and first.passed == second.passed:
                return replace(second, fault=first.fault, subject=first.subject)
            return second
        why = second.error if isinstance(second, Failed) else second.reason
        first = replace(first, retry=first.retry or second.retry)
        if isinstance(first, Skipped):
            return replace(first, reason=f"{first.reason} The judge gave no verdict either: {why}")
        note = f"This close call stands, as the judge gave no verdict: {why}"
        usage = second.usage if isinstance(second, Failed) else None
        return replace(first, explanation=f"{first.explanation} {note}".strip(), usage=usage)

    vars(evaluate).update(
        parts=(local, judge),
        scope=getattr(local, "scope", None) or getattr(judge, "scope", "response"),
        fingerprint=getattr(local, "fingerprint", "") + getattr(judge, "fingerprint", ""),
    )
    return evaluate
