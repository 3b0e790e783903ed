"""When a trace ran, although a sender's clock may be wrong."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple, Protocol

_FURTHEST_NS = 30 * 86_400 * 10**9
_MOST_AHEAD_NS = 300 * 10**9
STRAY_TIME = (
    "A span has a time of 0, or one that is over 30 days from the rest of its trace. The trace's "
    "start and duration leave it out. Check the sender's clock."
)
CLOCK_AHEAD = (
    "The trace ended over 5 minutes after it arrived, so the sender's clock is ahead. It is listed "
    "at its time of arrival."
)


class Timed(Protocol):
    @property
    def start_ns(self) -> int: ...

    @property
    def end_ns(self) -> int: ...


class Extent(NamedTuple):
    start_ns: int
    end_ns: int
    notes: tuple[str, ...] = ()


def extent(spans: Iterable[Timed], arrived_ns: int) -> Extent:
    """By the sender's clock, from the largest group of times that lie near each other."""
    stated = sorted(time for span in spans for time in (span.start_ns, span.end_ns))
    if stated[0] and stated[-1] - stated[0] <= _FURTHEST_NS:
        return Extent(stated[0], stated[-1])
    times = [time for time in stated if time] or [arrived_ns]

    def near(time: int) -> range:
        low, high = time - _FURTHEST_NS, time + _FURTHEST_NS
        return range(bisect_left(times, low), bisect_right(times, high))

    kept = near(max(times, key=lambda time: (len(near(time)), -abs(time - arrived_ns))))
    return Extent(times[kept[0]], times[kept[-1]], (STRAY_TIME,))


def listed_extent(spans: Iterable[Timed], arrived_ns: int) -> Extent:
    """A trace from the future is moved back, to end when it arrived."""
    start, end, notes = extent(spans, arrived_ns)
    if (ahead := end - arrived_ns) <= _MOST_AHEAD_NS:
        return Extent(start, end, notes)
    return Extent(start - ahead, arrived_ns, (*notes, CLOCK_AHEAD))
