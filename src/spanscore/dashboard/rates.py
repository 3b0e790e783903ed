"""Pass rates, as tiles over time and as the columns of a table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spanscore.storage.slices.verdicts import Series
from spanscore.util.intervals import wilson

_MOST_COLUMNS = 16


class Rate(NamedTuple):
    series: Series
    # None if no trace passed or did not pass.
    share: float | None
    interval: tuple[float, float]
    over_time: dict[int, float]
    # Which of the score's versions in the time range this is, from 1, and how many there are.
    place: int
    versions: int

    @property
    def is_idle(self) -> bool:
        return self.series.total["skipped"] == self.series.total.total()


def by_name(found: list[Series]) -> dict[str, Counter[str]]:
    """The verdicts of all of each score's versions."""
    counts: dict[str, Counter[str]] = {}
    for series in found:
        counts.setdefault(series.name, Counter()).update(series.total)
    return counts


def score_columns(rows: Iterable[Mapping[str, Counter[str]]]) -> list[str]:
    """The scores that were not always skipped, those with the most failures first."""
    totals: dict[str, Counter[str]] = {}
    for row in rows:
        for name, counts in row.items():
            totals.setdefault(name, Counter()).update(counts)
    ran = (
        name for name, counts in totals.items() if _share(counts) is not None or counts["failed"]
    )
    return sorted(ran, key=lambda name: (-totals[name]["not_passed"], name))[:_MOST_COLUMNS]


def rates(found: list[Series]) -> list[Rate]:
    """The worst score first, with its versions together and the latest of them first."""
    by_name: dict[str, list[Series]] = {}
    for series in sorted(found, key=lambda it: (max(it.buckets), min(it.buckets), it.version)):
        by_name.setdefault(series.name, []).append(series)
    groups = [
        [_rate(series, place, len(versions)) for place, series in enumerate(versions, 1)][::-1]
        for versions in by_name.values()
    ]
    groups.sort(key=lambda versions: _badness(versions[0]))
    return [rate for versions in groups for rate in versions]


def _badness(rate: Rate) -> tuple[float, str]:
    """An evaluator that only breaks comes first, and one that is always skipped comes last."""
    undecided = -1 if rate.series.total["failed"] else 2
    return undecided if rate.share is None else rate.share, rate.series.name


def _rate(series: Series, place: int, versions: int) -> Rate:
    passed, wrong = series.total["passed"], series.total["not_passed"]
    shares = {bucket: _share(counts) for bucket, counts in series.buckets.items()}
    over_time = {bucket: share for bucket, share in shares.items() if share is not None}
    interval = wilson(passed, passed + wrong)
    return Rate(series, _share(series.total), interval, over_time, place, versions)


def _share(counts: Counter[str]) -> float | None:
    decided = counts["passed"] + counts["not_passed"]
    return counts["passed"] / decided if decided else None
