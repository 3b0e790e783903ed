"""What a rule reports, and how findings become a score."""

from collections.abc import Iterable
from typing import NamedTuple

from spanscore.evaluators.case import Case
from spanscore.traces.outcomes import Score


class Finding(NamedTuple):
    # A short, stable code for the kind of fault.
    fault: str
    # One sentence that a person can act on.
    reason: str
    # The tool or `tool.parameter` concerned.
    subject: str | None = None
    uncertain: bool = False


def failure(findings: Iterable[Finding], case: Case, score: float = 0.0) -> Score | None:
    """The first sure finding, or else the first uncertain one.

    One that the rule ignores comes last of all, and the runner then turns it into a pass.
    """
    ignored = case.ignored_faults
    if not (found := min(findings, key=lambda f: (f.fault in ignored, f.uncertain), default=None)):
        return None
    fault, reason, subject, uncertain = found
    return Score(score, False, reason, uncertain=uncertain, fault=fault, subject=subject)


def are_heeded(findings: Iterable[Finding], case: Case) -> bool:
    """Whether the score fails already, so that slower rules need not run."""
    return any(finding.fault not in case.ignored_faults for finding in findings)
