"""Whether the issues that a dataset's rows were made from still happen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from spanscore.util.plurals import counted

IssueState = Literal["reproduces", "not checked", "gone"]
Unchecked = Literal[
    "the tool was not called", "its score did not run", "its score was skipped", "the row failed"
]


class IssueResult(NamedTuple):
    issue_id: str
    title: str
    state: IssueState
    # Each repeat of a row counts.
    rows: int
    reproduced: int
    unchecked: int
    # Why the last of those was not checked.
    reason: Unchecked | None

    def sentence(self) -> str:
        unchecked = f", and {self.unchecked:,} could not be checked ({self.reason})"
        unchecked *= bool(self.unchecked)
        if self.state == "reproduces":
            return (
                f"still reproduces in {self.reproduced:,} of {counted(self.rows, 'row')}{unchecked}"
            )
        if self.state == "gone":
            return f"does not reproduce in {counted(self.rows - self.unchecked, 'row')}{unchecked}"
        return f"could not be checked in {counted(self.rows, 'row')} ({self.reason})"

    def __str__(self) -> str:
        return f"{self.title} ({self.issue_id}): {self.sentence()}"


def issue_results(of_rows: Iterable[Mapping[str, Any]]) -> list[IssueResult]:
    states: dict[str, Counter[str]] = defaultdict(Counter)
    titles, reasons = {}, {}
    for issue in of_rows:
        states[issue["issue_id"]][issue["state"]] += 1
        titles[issue["issue_id"]] = issue["title"]
        if issue.get("reason") in get_args(Unchecked):
            reasons[issue["issue_id"]] = issue["reason"]
    results = [
        IssueResult(
            key,
            titles[key],
            _state(n),
            n.total(),
            n["reproduces"],
            n["not checked"],
            reasons.get(key),
        )
        for key, n in states.items()
    ]
    return sorted(results, key=lambda result: get_args(IssueState).index(result.state))


def _state(rows: Counter[str]) -> IssueState:
    return "reproduces" if rows["reproduces"] else "gone" if rows["gone"] else "not checked"
