"""Tells when senders are held up by the collector, so that scoring can make way for them."""

import math

_WINDOW_SECONDS = 0.4
# Assembly cannot follow this many records a second for long, however it is run.
_RECORDS_A_SECOND = 3000
# Decoding takes about as long as storing, so beyond this a sender is waiting most of the time.
_STORING_SHARE = 0.3
# A checkpoint looks like a lull. Assembly would then slow the senders enough to hide the load.
_LULL_SECONDS = 1.5


class Backpressure:
    def __init__(self, now: float, seq: int) -> None:
        self._last = now, seq, 0.0
        self._seen_at = -math.inf
        self.is_on = False

    def note(self, now: float, seq: int, seconds_storing: float) -> None:
        then, seq_then, storing_then = self._last
        if (seconds := now - then) >= _WINDOW_SECONDS:
            if (
                seq - seq_then >= _RECORDS_A_SECOND * seconds
                and seconds_storing - storing_then >= _STORING_SHARE * seconds
            ):
                self._seen_at = now
            self.is_on = now - self._seen_at < _LULL_SECONDS
            self._last = now, seq, seconds_storing
