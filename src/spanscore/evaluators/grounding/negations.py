"""Claims that repeat the evidence, but with a negation added or dropped."""

from collections.abc import Iterator

from spanscore.evaluators.explanations import show
from spanscore.evaluators.grounding.claims import Claim, is_hypothetical
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.prose import clauses, is_negated, stems

_NEGATING = stems("never none without non")


def negation_faults(claim: Claim, evidence: Evidence) -> Iterator[str]:
    for clause in clauses(claim.text):
        said = stems(clause) - _NEGATING
        if len(said) < 2 or is_hypothetical(clause.replace("will", "")):
            continue
        alike = [
            other
            for passage in evidence.passages
            if said <= passage.stems
            for other in clauses(passage.text)
            if said <= stems(other) and not other.endswith("?")
        ]
        if alike and all(is_negated(other) != is_negated(clause) for other in alike):
            other = min(alike, key=len)
            # In a clause that says much more, the negation may belong to the rest.
            if len(stems(other) - _NEGATING) <= len(said) + 1:
                yield f"the evidence says {show(other, 120)}"
