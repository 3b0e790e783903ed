"""An offline run's rows, and their summaries."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal
from unicodedata import normalize

from spanscore.comparisons.issues import IssueResult, issue_results
from spanscore.traces.jsontext import as_text
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped
from spanscore.util.intervals import wilson

RowStatus = Literal["passed", "wrong", "failed", "skipped"]

NO_VALUE = "(none)"
NO_OUTPUT = "The executor returned None."


@dataclass(frozen=True, slots=True)
class Row:
    data: Any
    target: Any
    output: Any
    # By score name. If the executor raised, each is that failure.
    outcomes: dict[str, Outcome]
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False)
    # The row's place in the data, and which of its repeats this is. Both count from 0.
    index: int = field(default=0, compare=False)
    repeat: int = field(default=0, compare=False)
    # The same for the same data in any run.
    key: str = field(default="", compare=False)
    trace_id: str = field(default="", compare=False)
    # Why the executor gave no output.
    error: str | None = field(default=None, compare=False)
    duration_ms: float = field(default=0, compare=False)
    # The same for the same ground truth. None in the runs of an earlier release.
    truth_key: str | None = field(default=None, compare=False)
    # The conversation before the row, in OpenAI's form.
    messages: list[dict[str, Any]] | None = field(default=None, compare=False)
    # Of a script: the `input`, `output` and `trace_id` of each turn that was played.
    turns: list[dict[str, Any]] | None = field(default=None, compare=False)
    # The `issue_id`, `title` and `state` of each issue that the row was made from.
    issues: list[dict[str, Any]] | None = field(default=None, compare=False)

    @property
    def status(self) -> RowStatus:
        outcomes = self.outcomes.values()
        if any(isinstance(outcome, Failed) for outcome in outcomes):
            return "failed"
        verdicts = [outcome.passed for outcome in outcomes if isinstance(outcome, Score)]
        return "skipped" if not verdicts else "passed" if all(verdicts) else "wrong"

    @property
    def is_unanswered(self) -> bool:
        """Such a row is skipped, which must not be a way to raise a mean."""
        return self.output is None and Skipped(NO_OUTPUT) in self.outcomes.values()


@dataclass(frozen=True, slots=True)
class Summary:
    """One score over all rows. The mean is of the scored rows, and None without any."""

    mean: float | None
    scored: int
    skipped: int
    failed: int
    passed: int = field(default=0, compare=False)
    # The 95% interval of the pass rate.
    interval: tuple[float, float] = field(default=(0.0, 1.0), compare=False)
    # Of the scored rows.
    uncertain: int = field(default=0, compare=False)

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], keys: Iterable[Hashable] = ()) -> "Summary":
        """Outcomes with equal `keys` are repeats of one row, and count once in the interval."""
        keyed = zip(list(keys) or range(len(outcomes)), outcomes, strict=True)
        scores = [(key, outcome) for key, outcome in keyed if isinstance(outcome, Score)]
        passed = sum(score.passed for _, score in scores)
        rows = len({key for key, _ in scores})
        return cls(
            fmean(score.score for _, score in scores) if scores else None,
            len(scores),
            sum(isinstance(outcome, Skipped) for outcome in outcomes),
            sum(isinstance(outcome, Failed) for outcome in outcomes),
            passed,
            wilson(passed / (len(scores) or 1) * rows, rows),
            sum(score.uncertain for _, score in scores),
        )

    def sentence(self) -> str:
        """As in "92% correct (46/50, 95% interval 81–97), 0 failed"."""
        parts = ["no score"]
        if self.mean is not None:
            rate, (low, high) = self.passed / self.scored, self.interval
            parts = [
                f"{_percent(rate)}% correct ({self.passed}/{self.scored}, "
                f"95% interval {low * 100:.0f}–{high * 100:.0f})"
            ]
        if self.uncertain:
            parts.append(f"{self.uncertain} uncertain")
        parts.append(f"{self.failed} failed")
        if self.skipped:
            parts.append(f"{self.skipped} skipped")
        if self.mean is not None and self.mean != self.passed / self.scored:
            parts.append(f"mean {self.mean:.2f}")
        return ", ".join(parts)

    def __str__(self) -> str:
        others = (("uncertain", self.uncertain), ("skipped", self.skipped), ("failed", self.failed))
        counts = [f"{self.scored} scored", *(f"{count} {kind}" for kind, count in others if count)]
        return f"{'no score' if self.mean is None else f'{self.mean:.2f}'} ({', '.join(counts)})"


@dataclass(frozen=True, repr=False)
class Run:
    # In the order of the data, with a row's repeats together.
    rows: list[Row]
    summaries: dict[str, Summary]
    experiment_id: str = field(default="", compare=False)
    name: str = field(default="", compare=False)
    group_name: str | None = field(default=None, compare=False)
    # `running`, `interrupted` or `finished`.
    status: str = field(default="finished", compare=False)
    started_at: str = field(default="", compare=False)
    repeats: int = field(default=1, compare=False)
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def average_scores(self) -> dict[str, float | None]:
        return {name: summary.mean for name, summary in self.summaries.items()}

    @property
    def issues(self) -> list[IssueResult]:
        """Those that the rows were made from. The ones that still reproduce come first."""
        return issue_results(issue for row in self.rows for issue in row.issues or ())

    def by(self, column: str) -> dict[str, dict[str, Summary]]:
        """The summaries for each value of a metadata column, whatever its letter case."""
        groups: dict[str, list[Row]] = defaultdict(list)
        spellings: dict[str, str] = {}
        for row in self.rows:
            name = column_named(column, row.metadata)
            value = None if name is None else row.metadata[name]
            text = NO_VALUE if value is None else as_text(value)
            groups[spellings.setdefault(_folded(text), text)].append(row)
        return {value: summarise(groups[value], self.summaries) for value in sorted(groups)}

    def __repr__(self) -> str:
        scores = (f"{name}: {summary}" for name, summary in self.summaries.items())
        return "\n".join((*scores, *map(str, self.issues)))


def column_named(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if _folded(str(name)) == _folded(str(wanted))), None)


def tabulate(
    rows: Iterable[Row], evaluators: Mapping[str, Sequence[str]]
) -> tuple[list[Row], dict[str, Summary]]:
    """The rows in order, each with an outcome for every score, and their summaries.

    `evaluators` gives the names of each one's scores. Where one that returns several scores
    failed or was skipped as a whole, that counts against each of them.
    """
    owners = {name: owner for owner, names in evaluators.items() for name in names or [owner]}

    def complete(row: Row) -> Row:
        if row.outcomes.keys() == owners.keys():
            return row
        return replace(row, outcomes={n: _outcome(row, n, owner) for n, owner in owners.items()})

    ordered = sorted(map(complete, rows), key=lambda row: (row.index, row.repeat))
    return ordered, summarise(ordered, owners)


def summarise(rows: Sequence[Row], names: Iterable[str]) -> dict[str, Summary]:
    keys = [row.index for row in rows]
    return {name: Summary.of([row.outcomes[name] for row in rows], keys) for name in names}


def explanation_of(outcome: Outcome) -> str:
    if isinstance(outcome, Score):
        return str(outcome.explanation)
    return str(outcome.reason if isinstance(outcome, Skipped) else outcome.error)


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


def _outcome(row: Row, name: str, owner: str) -> Outcome:
    if name in row.outcomes:
        return row.outcomes[name]
    whole = row.outcomes.get(owner)
    if isinstance(whole, Skipped | Failed):
        return whole
    return Skipped(f"The evaluator returned no {name!r}.")


def _percent(rate: float) -> int:
    """Only all is 100, and only none is 0."""
    return round(rate * 100) if rate in (0, 1) else min(99, max(1, round(rate * 100)))
