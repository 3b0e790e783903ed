"""Puts reviewers' labels beside the machine's result that they are about."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from spanscore.storage.labels.verdicts import DISMISSAL, Label, MachineResult

# Whether each of an evaluator's labels passes, by the label in lower case.
Meanings = Mapping[str, bool]


@dataclass
class Item:
    """A labelled trace, or one of its several scored spans."""

    trace_id: str
    span_id: str | None
    results: list[MachineResult]
    # One for each reviewer.
    labels: list[Label] = field(default_factory=list)

    @cached_property
    def support(self) -> float | None:
        """1 if most reviewers passed it, 0 if most failed it, and a half if they were split."""
        votes = [1 if label.passed else -1 for label in self.labels if label.passed is not None]
        return (0.5 if (lead := sum(votes)) == 0 else float(lead > 0)) if votes else None

    @property
    def people(self) -> bool | None:
        return None if (support := self.support) in (None, 0.5) else support == 1

    @cached_property
    def machine(self) -> bool | None:
        """As in every pass rate, a trace passes if all its scored spans do."""
        verdicts = [result.passed for result in self.results if result.passed is not None]
        return all(verdicts) if verdicts else None

    @cached_property
    def score(self) -> float | None:
        return min((r.score for r in self.results if r.score is not None), default=None)

    @property
    def deciding(self) -> MachineResult:
        """The result that speaks for the machine's verdict."""
        return min(self.results, key=lambda r: (r.passed is None, r.passed, r.score or 0))

    @cached_property
    def verdicts(self) -> tuple[bool, bool] | None:
        """The machine's and people's, if both gave one."""
        machine, people = self.machine, self.people
        return None if machine is None or people is None else (machine, people)

    @property
    def is_dismissal(self) -> bool:
        return self.labels[0].author == DISMISSAL

    @property
    def is_disagreement(self) -> bool:
        return self.verdicts in ((True, False), (False, True))

    @property
    def why_left_out(self) -> str:
        if self.people is None:
            return "no_verdict" if self.support is None else "split"
        statuses = {result.status for result in self.results}
        if "scored" in statuses:
            return "no_pass_mark"
        return min(statuses, default="not_scored")


def pair(
    labels: Iterable[Label], results: Iterable[MachineResult], meanings: Meanings
) -> list[Item]:
    """A label speaks for its trace, unless it is on one of several spans that have the score."""
    of_trace = defaultdict(list)
    for result in results:
        of_trace[result.trace_id].append(result)
    items: dict[tuple[str, str | None], Item] = {}
    for label in labels:
        found = of_trace[label.trace_id]
        own = [r for r in found if r.span_id == label.span_id] if len(found) > 1 else []
        key = label.trace_id, label.span_id if own else None
        if key not in items:
            items[key] = Item(*key, own or found)
        _add(items[key].labels, _understood(label, meanings))
    return list(items.values())


def wording(label: Label) -> str | None:
    return f"{label.score:g}" if label.label is None and label.score is not None else label.label


def _add(labels: list[Label], label: Label) -> None:
    """A reviewer who labelled several spans has one vote, which is a fail if any of them is."""
    for position, earlier in enumerate(labels):
        if earlier.author == label.author:
            if earlier.passed is None or label.passed is False:
                labels[position] = label
            return
    labels.append(label)


def _understood(label: Label, meanings: Meanings) -> Label:
    """People may answer in the evaluator's own words. On a scale of 1 to 5, a 1 is then a fail."""
    meant = meanings.get((wording(label) or "").strip().lower())
    is_grade = label.score is not None and wording(label) == f"{label.score:g}"
    if meant is not None and (label.passed is None or is_grade):
        return label._replace(passed=meant)
    return label
