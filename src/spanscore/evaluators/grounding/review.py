"""Sets each claim of an answer against the evidence, as far as that needs no model."""

from collections.abc import Iterator
from itertools import chain

from spanscore.evaluators.grounding.alternatives import Alternatives
from spanscore.evaluators.grounding.claims import Claim, Fault
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.grounding.figures import Figures
from spanscore.evaluators.grounding.flags import Flags
from spanscore.evaluators.grounding.mixups import Mixups
from spanscore.evaluators.grounding.names import Names
from spanscore.evaluators.grounding.negations import negation_faults
from spanscore.evaluators.grounding.statuses import Statuses
from spanscore.evaluators.grounding.support import Support, lexical_support

# Enough to act on, and it bounds the work on an answer that is wrong throughout.
MOST_FAULTS = 10


def find_faults(claims: list[Claim], evidence: Evidence, *, english: bool) -> list[Fault]:
    figures, names = Figures(evidence, claims), Names(evidence)
    statuses, flags, mixups = Statuses(evidence), Flags(evidence), Mixups(evidence)
    alternatives = Alternatives(evidence, claims)
    faults = []
    for claim in claims:
        checks: list[Iterator[str]] = [figures.faults(claim)]
        if english and not claim.figures_only:
            checks += [check.faults(claim) for check in (statuses, flags, alternatives, names)]
            checks += [negation_faults(claim, evidence), mixups.faults(claim)]
        if reason := next(chain(*checks), None):
            faults.append(Fault(claim, reason))
            if len(faults) == MOST_FAULTS:
                break
    return faults


def prose_supports(claims: list[Claim], evidence: Evidence) -> list[Support]:
    """For the claims that ought to rest on prose. One about a record is worded freely."""
    if not evidence.prose or not evidence.passages:
        return []
    supports = []
    for claim in claims:
        about_record = bool(claim.stems & evidence.field_stems - evidence.prose_stems)
        # A tool's short report settles only the claims that speak of the same thing.
        covered = evidence.is_reading_matter or len(claim.stems & evidence.prose_stems) >= 2
        if claim.stems and covered and not claim.figures_only and not about_record:
            supports.append(lexical_support(claim, evidence))
    return supports
