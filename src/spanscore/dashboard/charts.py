"""Figures over time, laid out for SVG in hundredths of a chart's width and height."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from spanscore.storage.slices.groups import Release
from spanscore.storage.trace_filter import TraceFilter, microseconds, time_at

_MOST_BUCKETS = 40
_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
_MINUTE = 60 * 10**6
_DAY = 1440 * _MINUTE
# So that the first few traces do not fill a chart's whole width.
_FEWEST_BUCKETS = 12
# So that one fault among thousands still shows.
_LOWEST_BAR = 4
# About what a character of a release's name takes in the narrowest chart.
_CHARACTER_WIDTH = 2.6
_LONGEST_LABEL = 10


class Slot(NamedTuple):
    """One bucket's place in a chart, and the time range that it counts."""

    bucket: int
    x: float
    since: datetime
    until: datetime

    @property
    def label(self) -> str:
        return f"{self.since:%b %d %H:%M} to {self.until:%H:%M}" if self._is_short else self._days

    @property
    def _is_short(self) -> bool:
        return (self.until - self.since).days < 1

    @property
    def _days(self) -> str:
        return f"{self.since:%Y-%m-%d} to {self.until:%Y-%m-%d}"


class Mark(NamedTuple):
    """Where a release began."""

    x: float
    release: Release
    # Empty if a later mark's label takes the room.
    label: str
    label_is_left: bool


@dataclass(frozen=True)
class Axis:
    # In microseconds.
    step: int
    slots: dict[int, Slot]
    # Oldest first.
    releases: Sequence[Release]

    @classmethod
    def over(
        cls, first: int, last: int, selection: TraceFilter, releases: Sequence[Release]
    ) -> "Axis":
        least = (last - first) // _MOST_BUCKETS + 1
        steps = (minutes * _MINUTE for minutes in _MINUTES)
        step = next((step for step in steps if step >= least), -(-least // _DAY) * _DAY)
        end = last // step + 1
        buckets = range(min(first // step, end - _FEWEST_BUCKETS), end)
        since = selection.since or datetime.min.replace(tzinfo=UTC)
        until = selection.until or datetime.max.replace(tzinfo=UTC)
        slots = (
            Slot(
                bucket,
                round(100 * place / len(buckets), 2),
                max(time_at(bucket * step), since),
                min(time_at((bucket + 1) * step), until),
            )
            for place, bucket in enumerate(buckets)
        )
        return cls(step, {slot.bucket: slot for slot in slots}, releases)

    @property
    def width(self) -> float:
        return round(100 / len(self.slots), 2)

    @property
    def ends(self) -> list[str]:
        times = [time_at(b * self.step) for b in (min(self.slots), max(self.slots) + 1)]
        if self.step >= _DAY:
            return [f"{time:%Y-%m-%d}" for time in times]
        form = "%H:%M" if times[0].date() == times[1].date() else "%b %d %H:%M"
        return [time.strftime(form) for time in times]

    @cached_property
    def marks(self) -> list[Mark]:
        marks: list[Mark] = []
        free_until = 100.0
        for release in reversed(self.releases):
            x = 100 * (microseconds(release.began) / self.step - min(self.slots)) / len(self.slots)
            if not 0 <= x <= 100:
                continue
            label = release.version[:_LONGEST_LABEL]
            width = _CHARACTER_WIDTH * (len(label) + 1)
            is_left = x + width > free_until
            fits = not is_left or width <= x <= free_until
            marks.append(Mark(round(x, 2), release, label if fits else "", is_left))
            free_until = min(free_until, x - width if fits and is_left else x)
        return marks

    def began_in(self, bucket: int) -> list[str]:
        begun = (it for it in self.releases if microseconds(it.began) // self.step == bucket)
        return list(dict.fromkeys(release.version for release in begun))

    def points(self, shares: Mapping[int, float]) -> list[tuple[float, float]]:
        """Of a line through shares from 0 to 1, by bucket."""
        return [
            (round(self.slots[bucket].x + self.width / 2, 2), round(100 - 100 * share, 1))
            for bucket, share in sorted(shares.items())
        ]


def height(value: float | None, highest: float | None) -> float:
    if not value or not highest or value < 0 or highest < 0:
        return 0
    return round(max(_LOWEST_BAR, 100 * value / highest), 1)
