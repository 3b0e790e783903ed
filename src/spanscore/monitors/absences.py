"""Monitors on what fails to come: traces, or their scores."""

from collections import deque
from dataclasses import dataclass

from pydantic import TypeAdapter

from spanscore.monitors.formats import duration
from spanscore.monitors.measures import Measure
from spanscore.monitors.monitor import Breach, Identity, Monitor, is_live
from spanscore.storage.monitors.feed import MonitoredResult

_FEWEST_SKIPPED = 20
# Where scores are rare, as with ground truth, a gap must be this many times the usual one.
_UNUSUAL_GAP = 15


class SilenceMonitor(Monitor):
    """Time in which the collector was down is not silence."""

    def __init__(self, identity: Identity, longest: float, window: float, now: float) -> None:
        super().__init__(identity)
        self._longest, self._window = longest, max(window, longest)
        self._heard_at, self._is_broken = now, False

    def take(self, results: list[MonitoredResult], now: float) -> None:
        if any(not r.is_repeat and is_live(r, self._window, now) for r in results):
            self._heard_at, self._is_broken = now, True

    def breach(self, now: float) -> Breach | None:
        if (seconds := now - self._heard_at) <= self._longest:
            return None
        self._is_broken = False
        details = {"value": round(seconds), "limit": self._longest}
        return Breach(f"No trace has come for over {duration(self._longest)}", details)

    def recovery(self, now: float) -> str | None:
        return "Traces have recovered: they are coming again." if self._is_broken else None


@dataclass
class _Gap:
    """The traces with no verdict since the last that had one, and the counts of those before."""

    length: int = 0
    since: float = 0
    scored: int = 0
    skipped: int = 0


_GAP = TypeAdapter(_Gap)


class SkipMonitor(Monitor):
    """Says that `watcher` has been blind for a window, unless it has an alert open already."""

    def __init__(self, identity: Identity, watcher: Monitor, measure: Measure) -> None:
        super().__init__(identity)
        self._watcher, self._measure, self._window = watcher, measure, measure.norm.window
        self._gap = _Gap()
        self._latest: deque[MonitoredResult] = deque(maxlen=100)

    def take(self, results: list[MonitoredResult], now: float) -> None:
        gap = self._gap
        for result in results:
            if result.is_repeat or result.is_backfill or not is_live(result, self._window, now):
                continue
            if self._measure.read(result) is not None:
                gap.length, gap.scored, gap.skipped = 0, gap.scored + 1, gap.skipped + gap.length
                self._latest.clear()
            elif result.status in ("skipped", "scored"):
                gap.length, gap.since = gap.length + 1, gap.since if gap.length else now
                self._latest.appendleft(result)

    def breach(self, now: float) -> Breach | None:
        gap = self._gap
        unusual = max(_FEWEST_SKIPPED, _UNUSUAL_GAP * gap.skipped / max(1, gap.scored))
        if self._watcher.alert_id or gap.length < unusual or now - gap.since < self._window:
            return None
        statement = (
            f"{self.identity.score} has given no verdict on all {gap.length:,} traces of the last "
            f"{duration(now - gap.since)}, so its monitor sees nothing"
        )
        # An outage says nothing of how rare scores usually are.
        gap.skipped -= gap.length
        return Breach(statement, {"skipped": gap.length}, list(self._latest), (), "skipped")

    def recovery(self, now: float) -> str | None:
        scores_again = f"{self.identity.score} has recovered: it scores traces again."
        return None if self._gap.length else scores_again

    def state(self) -> bytes:
        return _GAP.dump_json(self._gap)

    def restore(self, state: bytes, taken: list[MonitoredResult], now: float) -> None:
        self._gap = _GAP.validate_json(state)
