"""Two runs, row beside row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from spanscore.comparisons.runs import Row, Run
from spanscore.comparisons.significance import LEVEL, interval, p_value
from spanscore.traces.jsontext import dumps
from spanscore.traces.outcomes import Failed, Score

Verdict = Literal["better", "worse", "no evidence of a change", "not comparable"]

_JSON = (str, int, float, list, dict, type(None))


class Pair(NamedTuple):
    """One row of the data, with its repeats in each run."""

    before: list[Row]
    after: list[Row]

    @property
    def has_new_target(self) -> bool:
        """Then a changed verdict says nothing about the agent."""
        before, after = self.before[0], self.after[0]
        if before.truth_key and after.truth_key:
            return before.truth_key != after.truth_key
        is_json = all(isinstance(row.target, _JSON) for row in (before, after))
        return is_json and dumps(before.target) != dumps(after.target)

    @property
    def fell_silent(self) -> bool:
        before, after = (fmean(row.is_unanswered for row in rows) for rows in self)
        return after > before


class Flip(NamedTuple):
    """A row that passes a score more often, or less, with the repeats that show it."""

    before: Row
    after: Row
    improved: bool


@dataclass(frozen=True)
class Difference:
    """One score, over the rows that have it in both runs. The figures are None without any."""

    rows: int
    before: float | None
    after: float | None
    interval: tuple[float, float] | None
    p_value: float | None
    flips: list[Flip]
    # Rows that had the score before, and now fail or are skipped.
    newly_failed: int
    newly_skipped: int

    @property
    def difference(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before

    @property
    def verdict(self) -> Verdict:
        if self.p_value is None or self.difference is None:
            return "not comparable"
        if self.p_value >= LEVEL:
            return "no evidence of a change"
        return "better" if self.difference > 0 else "worse"

    def __str__(self) -> str:
        counts = ((self.newly_failed, "newly failed"), (self.newly_skipped, "newly skipped"))
        lost = "".join(f", {count} {kind}" for count, kind in counts if count)
        if self.interval is None or self.p_value is None:
            return f"{self.verdict} (no row has this score in both runs{lost})"
        low, high = self.interval
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return (
            f"{self.verdict} ({self.before:.2f} to {self.after:.2f}, {self.difference:+.2f}, "
            f"95% interval {low:+.2f} to {high:+.2f}, {chance}, {self.rows} rows{lost})"
        )


@dataclass(frozen=True, repr=False)
class Comparison:
    before: Run
    after: Run
    pairs: list[Pair]
    # By score name, for the scores that both runs have.
    differences: dict[str, Difference]
    # How many rows of the data are in one run only.
    only_before: int
    only_after: int

    @property
    def new_targets(self) -> int:
        """How many pairs are left out of the tests, because their ground truth differs."""
        return sum(pair.has_new_target for pair in self.pairs)

    @property
    def regressions(self) -> list[str]:
        """Why the second run cannot be called as good as the first. Empty if it can."""
        found = [
            f"{name}: {difference}"
            for name, difference in self.differences.items()
            if difference.verdict == "worse"
            or difference.newly_failed
            or (difference.newly_skipped and not difference.rows)
        ]
        if silent := sum(pair.fell_silent for pair in self.pairs):
            found.append(f"The executor now returns None for {silent} of {len(self.pairs)} rows.")
        gone = {issue.issue_id for issue in self.before.issues if issue.state == "gone"}
        found += [
            f"An issue is back. {issue}."
            for issue in self.after.issues
            if issue.state == "reproduces" and issue.issue_id in gone
        ]
        if not any(difference.rows for difference in self.differences.values()):
            found.append("No row has the same score in both runs.")
        if self.after.status != "finished":
            found.append("The second run did not finish.")
        return found

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {difference}" for name, difference in self.differences.items())


def compare_runs(before: Run, after: Run) -> Comparison:
    """Rows are paired by their data, whatever their order."""
    earlier, later = _by_key(before), _by_key(after)
    pairs = [Pair(earlier[key], rows) for key, rows in later.items() if key in earlier]
    shared = (name for name in after.summaries if name in before.summaries)
    differences = {name: _difference(pairs, name) for name in shared}
    return Comparison(
        before, after, pairs, differences, len(earlier) - len(pairs), len(later) - len(pairs)
    )


def _by_key(run: Run) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in run.rows:
        rows[row.key].append(row)
    return rows


class _Scored(NamedTuple):
    row: Row
    score: float
    passed: bool


def _scored(rows: list[Row], name: str) -> list[_Scored]:
    outcomes = ((row, row.outcomes[name]) for row in rows)
    return [_Scored(row, o.score, o.passed) for row, o in outcomes if isinstance(o, Score)]


def _failures(rows: list[Row], name: str) -> float:
    return fmean(isinstance(row.outcomes[name], Failed) for row in rows)


def _difference(pairs: Sequence[Pair], name: str) -> Difference:
    both, newly_failed, newly_skipped = [], 0, 0
    for pair in pairs:
        before, after = _scored(pair.before, name), _scored(pair.after, name)
        if _failures(pair.after, name) > _failures(pair.before, name):
            newly_failed += 1
        elif before and not after and not pair.has_new_target:
            newly_skipped += 1
        if before and after and not pair.has_new_target:
            both.append((before, after))
    if not both:
        return Difference(0, None, None, None, None, [], newly_failed, newly_skipped)
    # A row's repeats are not independent, so their mean is the one observation.
    earlier = [fmean(each.score for each in before) for before, _ in both]
    later = [fmean(each.score for each in after) for _, after in both]
    changes = [b - a for a, b in zip(earlier, later, strict=True)]
    seen = {each.score for before, after in both for each in before + after}
    low, high = interval(changes, 1 if seen <= {0, 1} else max(seen) - min(seen))
    if (chance := p_value(changes)) >= LEVEL:
        # The interval is approximate, and must not claim what the exact test does not.
        low, high = min(low, 0), max(high, 0)
    flips = [flip for before, after in both if (flip := _flip(before, after))]
    means = fmean(earlier), fmean(later)
    return Difference(len(both), *means, (low, high), chance, flips, newly_failed, newly_skipped)


def _flip(before: list[_Scored], after: list[_Scored]) -> Flip | None:
    change = fmean(each.passed for each in after) - fmean(each.passed for each in before)
    if not change:
        return None
    improved = change > 0
    return Flip(
        next(each.row for each in before if each.passed != improved),
        next(each.row for each in after if each.passed == improved),
        improved,
    )
