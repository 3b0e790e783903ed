"""Things that a reply adds to a record or to a tool's short report: a gift, a fee, an action.

A reply puts a record into words of its own and comments on it, and the NLI model confirms few such
paraphrases. So new words count only where the wording itself brings in something new.
"""

import asyncio
import re
from collections.abc import Sequence

from spanscore.evaluators.grounding.claims import Claim, Fault, is_statement
from spanscore.evaluators.grounding.evidence import Evidence, values_in, wording_of
from spanscore.evaluators.grounding.support import (
    MOST_INFERENCES,
    SHORT_ANSWER,
    premise_for,
    says_nothing_of,
)
from spanscore.evaluators.models import Models, UnreadableText

# An addition is foreign to the evidence with so many new words, making so much of it.
NEW_WORDS = 3
NEW_SHARE = 0.8
# The model gives an invention next to no chance.
ENTAILED = 0.02

_ADDITION = re.compile(
    r"\b(?:(?:comes?|came) with|includ(?:es|ed|ing)|features|entitle[sd]|qualif(?:y|ies) for"
    r"|(?:has|have|there(?:'s| is| are)) (?=(?:an?|free|complimentary|unlimited) )"
    r"|also (?=\w+ed\b|ha(?:s|ve)\b)|and \w+ed (?=an? ))"
    r"|^(?=an? (?:(?!of\b)\w+ ){1,3}(?:is|was|has been) (?!\w+ing\b|on (?:its|the) way))",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[;:—]|, (?:and|so) | (?:to(?! your| the)|but|which|that) ")
_DENIAL = re.compile(r"\b(?:no|not|nothing)\b|n't\b", re.IGNORECASE)


def invention(
    claim: Claim, evidence: Evidence, answer: Sequence[Claim], slack: int = 0
) -> Fault | None:
    """An addition that is made of new words. A denial invents nothing."""
    # A long answer sums up, and needs more words of its own for that.
    least = NEW_WORDS + slack + max(0, len(answer) - SHORT_ANSWER)
    for cue in _ADDITION.finditer(claim.text) if is_statement(claim) else ():
        added = Claim.of(_CLAUSE_END.split(claim.text[cue.end() :])[0])
        new = evidence.lacking(added)
        foreign = len(new) >= max(least, NEW_SHARE * len(wording_of(added)))
        denies = _DENIAL.search(claim.text[: cue.end()] + added.text)
        # Figures have been checked, so a phrase that holds one speaks of the record.
        if foreign and not denies and not values_in(added.text):
            return Fault(claim, says_nothing_of(added, new))
    return None


async def record_faults(
    models: Models, claims: Sequence[Claim], evidence: Evidence, answer: Sequence[Claim]
) -> list[Fault]:
    """The inventions, less those that the model takes for paraphrases."""
    found = list(filter(None, (invention(claim, evidence, answer) for claim in claims)))
    found = found[:MOST_INFERENCES]
    excused = await asyncio.gather(*(_may_follow(models, each.claim, evidence) for each in found))
    return [fault for fault, follows in zip(found, excused, strict=True) if not follows]


async def _may_follow(models: Models, claim: Claim, evidence: Evidence) -> bool:
    if not evidence.accounts:
        return False
    premise = premise_for(claim, evidence.accounts)[1]
    try:
        return bool((await models.entailment([(premise, claim.text)]))[0] > ENTAILED)
    except UnreadableText:
        return True
