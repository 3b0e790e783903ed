"""The time that another process has used, for limits that a busy machine must not trip."""

import time
from contextlib import suppress

import psutil

# A process that only wakes now and then to poll is charged at least this share of the time.
_LEAST_SHARE = 0.05


class WorkClock:
    """Counts CPU time while the process computes, and real time while it waits for something."""

    def __init__(self, pid: int, interval: float) -> None:
        """`interval` is how often `advance` will be called."""
        self._process, self._interval = psutil.Process(pid), interval
        self._at, self._cpu = time.monotonic(), 0.0
        self.seconds = 0.0

    def advance(self) -> float:
        now = time.monotonic()
        # A longer gap means that this process was held up too.
        elapsed, self._at = min(now - self._at, 2 * self._interval), now
        with suppress(psutil.Error):
            times = self._process.cpu_times()
            used, self._cpu = times.user + times.system - self._cpu, times.user + times.system
            if not used and not self._is_held_up():
                used = elapsed
            self.seconds += min(elapsed, max(used, _LEAST_SHARE * elapsed))
        return self.seconds

    def _is_held_up(self) -> bool:
        # macOS calls a sleeping process running.
        status = self._process.status()
        return status == psutil.STATUS_STOPPED or (psutil.LINUX and status == psutil.STATUS_RUNNING)
