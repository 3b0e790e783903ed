"""Anything that went wrong in a trace, in the one form that `templates/failures.html` renders."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from spanscore.storage.dashboard.trace_lists import ListedTrace
from spanscore.storage.issues.detail import Occurrence
from spanscore.storage.issues.listing import Issue
from spanscore.storage.slices.tools import ErrorKind

ENDED_IN_ERROR = "The run ended in an error"


class Failure(NamedTuple):
    # A score that did not pass, one that could not be computed, or an error of a tool or a span.
    kind: Literal["not_passed", "dismissed", "failed", "tool", "span"]
    # Of the score, the tool or the span.
    name: str
    text: str | None
    trace_id: str
    span_id: str | None = None
    uncertain: bool = False
    fault: str | None = None
    subject: str | None = None
    # Short facts about a score, such as its value and version.
    notes: tuple[str, ...] = ()
    stack: str | None = None
    # An experiment's failures make no issue, and cannot be dismissed.
    is_live: bool = True

    @property
    def raised_at(self) -> str | None:
        """Python lists the raising frame last, and JavaScript, Java and .NET list it first."""
        lines = [line.strip() for line in (self.stack or "").splitlines()]
        frames = [line for line in reversed(lines) if line.startswith('File "')]
        return next(iter(frames or [line for line in lines if line.startswith("at ")]), None)


def of_listed(trace: ListedTrace) -> list[Failure]:
    """One for each score and each tool, the gravest first."""
    trace_id = trace.trace_id
    ended = Failure("span", ENDED_IN_ERROR, trace.status_message, trace_id, trace.root_span_id)

    def scores(kind: Literal["not_passed", "failed"]) -> list[Failure]:
        return [
            Failure(
                kind,
                it.name,
                it.explanation,
                trace_id,
                it.span_id,
                it.uncertain,
                it.fault,
                it.subject,
            )
            for it in trace.scores
            if it.verdict == kind
        ]

    return [
        *([ended] if trace.status == "error" else []),
        *scores("not_passed"),
        *(Failure("tool", it.name, it.error, trace_id, it.span_id) for it in trace.tool_errors),
        *scores("failed"),
    ]


def of_error_kinds(kinds: list[ErrorKind]) -> list[tuple[Failure, int]]:
    """An example of each kind, with how many calls had one like it."""
    return [(Failure("tool", it.tool, it.example, it.trace_id), it.calls) for it in kinds]


def of_occurrence(issue: Issue, it: Occurrence) -> Failure:
    if issue.score is None:
        return Failure("tool", issue.subject or "", it.reason, it.trace_id)
    kind: Literal["dismissed", "not_passed"] = "dismissed" if it.dismissed else "not_passed"
    return Failure(kind, issue.score, it.reason, it.trace_id, it.span_id, it.uncertain)


def alike(failures: Iterable[Failure]) -> list[list[Failure]]:
    """Grouped by cause, in the order of each cause's first failure."""
    groups: dict[object, list[Failure]] = {}
    for it in failures:
        groups.setdefault((it.kind, it.name, it.fault, it.subject), []).append(it)
    return list(groups.values())
