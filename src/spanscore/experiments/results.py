"""What an offline evaluation found."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped


@dataclass(frozen=True, slots=True)
class Row:
    data: Any
    target: Any
    output: Any
    # By evaluator name. If the executor raised, each is that failure.
    outcomes: dict[str, Outcome]


@dataclass(frozen=True, slots=True)
class Summary:
    """One evaluator over all rows. The mean is of the scored rows, and None without any."""

    mean: float | None
    scored: int
    skipped: int
    failed: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Summary":
        scores = [outcome.score for outcome in outcomes if isinstance(outcome, Score)]
        return cls(
            fmean(scores) if scores else None,
            len(scores),
            sum(isinstance(outcome, Skipped) for outcome in outcomes),
            sum(isinstance(outcome, Failed) for outcome in outcomes),
        )

    def __str__(self) -> str:
        others = (("skipped", self.skipped), ("failed", self.failed))
        counts = [f"{self.scored} scored", *(f"{count} {kind}" for kind, count in others if count)]
        return f"{'no score' if self.mean is None else f'{self.mean:.2f}'} ({', '.join(counts)})"


@dataclass(frozen=True, slots=True, repr=False)
class Result:
    # In the order of the data.
    rows: list[Row]
    summaries: dict[str, Summary]

    @property
    def average_scores(self) -> dict[str, float | None]:
        return {name: summary.mean for name, summary in self.summaries.items()}

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {summary}" for name, summary in self.summaries.items())
