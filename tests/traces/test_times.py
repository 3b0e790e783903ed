from types import SimpleNamespace

import pytest

from spanscore.traces.times import CLOCK_AHEAD, STRAY_TIME, listed_extent

YEAR = 365 * 86_400 * 10**9
NOW = 56 * YEAR


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([(-9, -5), (-10, 0)], (-10, 0, ())),
        ([(-YEAR - 9, -YEAR)], (-YEAR - 9, -YEAR, ())),
        ([(-NOW, -5), (-10, 0)], (-10, 0, (STRAY_TIME,))),
        ([(-YEAR, -YEAR + 1), (-10, 0)], (-10, 0, (STRAY_TIME,))),
        ([(-9, YEAR), (-10, -1)], (-10, -1, (STRAY_TIME,))),
        ([(-NOW, -NOW)], (0, 0, (STRAY_TIME,))),
        ([(YEAR, YEAR + 7)], (-7, 0, (CLOCK_AHEAD,))),
    ],
    ids=["sound", "old", "zero", "wrong year", "wrong end", "no times", "future"],
)
def test_a_wrong_time_does_not_move_or_stretch_a_trace(times, expected):
    spans = [SimpleNamespace(start_ns=NOW + start, end_ns=NOW + end) for start, end in times]
    start, end, notes = listed_extent(spans, NOW)
    assert (start - NOW, end - NOW, notes) == expected
