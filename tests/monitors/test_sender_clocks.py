import pytest

from spanscore.monitors.monitor import is_live
from spanscore.monitors.sender_clocks import SenderClocks
from spanscore.storage.monitors.feed import MonitoredResult

NOW = 1_800_000_000


def result(ended, arrived):
    times = int((ended - 1) * 1e9), int(ended * 1e9)
    head = "t", "a", "1", "scored", False, 0, None, "shop", 1, 1
    return MonitoredResult(*head, *times, False, False, arrived_at=arrived)


@pytest.mark.parametrize(
    ("ended", "is_imported", "live"),
    [
        (lambda second: second - second % 5, False, True),
        (lambda second: 0, False, False),
        (lambda second: 60 * second, False, False),
        (lambda second: second, True, False),
    ],
    ids=["slow clock", "one old moment", "backlog", "import"],
)
def test_only_a_slow_clocks_traces_are_moved_to_their_arrival(ended, is_imported, live):
    clocks = SenderClocks()
    for second in range(12):
        arrived = None if is_imported else NOW + second
        [seen] = clocks.corrected([result(NOW - 7200 + ended(second), arrived)])
    assert is_live(seen, 900, NOW + 12) is live
