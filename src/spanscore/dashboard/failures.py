"""Anything that went wrong in a trace, in the one form that `templates/failures.html` renders."""

from collections.abc import Iterable
from typing import Literal, NamedTuple


class Failure(NamedTuple):
    # A score that did not pass, one that could not be computed, or an error of a tool or a span.
    kind: Literal["not_passed", "failed", "tool", "span"]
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

    @property
    def raised_at(self) -> str | None:
        """Python lists the raising frame last, and JavaScript, Java and .NET list it first."""
        lines = [line.strip() for line in (self.stack or "").splitlines()]
        frames = [line for line in reversed(lines) if line.startswith('File "')]
        return next(iter(frames or [line for line in lines if line.startswith("at ")]), None)


def alike(failures: Iterable[Failure]) -> list[list[Failure]]:
    """Grouped by cause, in the order of each cause's first failure."""
    groups: dict[object, list[Failure]] = {}
    for it in failures:
        groups.setdefault((it.kind, it.name, it.fault, it.subject), []).append(it)
    return list(groups.values())
