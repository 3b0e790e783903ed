"""The live issues that a row was made from, and whether its run shows them again."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from spanscore.comparisons.issues import IssueState, Unchecked
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import Failed, Outcome, Score


class KnownIssue(BaseModel):
    issue_id: str
    title: str
    # None for a tool's errors.
    score: str | None = None
    fault: str | None = None
    subject: str | None = None

    def result(self, outcomes: Sequence[Outcome], traces: Sequence[Trace]) -> dict[str, str]:
        """`outcomes` are those of the issue's score, on every span of the row."""
        if self.score is None:
            calls = [call for t in traces for call in t.tool_calls if call.name == self.subject]
            shown = [call.error is not None for call in calls]
        else:
            shown = [self._is(outcome) for outcome in outcomes if isinstance(outcome, Score)]
        state: IssueState = "reproduces" if any(shown) else "gone" if shown else "not checked"
        result = {"issue_id": self.issue_id, "title": self.title, "state": state}
        return result if shown else result | {"reason": self._why_unchecked(outcomes)}

    def _why_unchecked(self, outcomes: Sequence[Outcome]) -> Unchecked:
        if self.score is None:
            return "the tool was not called"
        if any(isinstance(outcome, Failed) for outcome in outcomes):
            return "the row failed"
        return "its score was skipped" if outcomes else "its score did not run"

    def _is(self, score: Score) -> bool:
        """Given ground truth, a score has other names for the same fault."""
        is_alike = score.fault in (None, self.fault) and score.subject in (None, self.subject)
        return not score.passed and (is_alike or score.with_reference)


_LIST = TypeAdapter(list[KnownIssue])


def known_issues(metadata: Mapping[str, Any]) -> list[KnownIssue]:
    """A column of the user's own may have the same name."""
    try:
        return _LIST.validate_python(decode(metadata.get("issues", [])))
    except ValidationError:
        return []
