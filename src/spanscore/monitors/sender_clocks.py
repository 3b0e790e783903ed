"""Tells a sender whose clock is slow from one that sends old traces."""

from dataclasses import dataclass

from spanscore.storage.monitors.feed import MonitoredResult

# A tracer's batching delays a span by up to this, so a smaller lag is no sign of anything.
_JITTER_SECONDS = 15
_SHORTEST_RUN_SECONDS = 3
_MOST_SERVICES = 1000


@dataclass(slots=True)
class _Run:
    """Traces in a row that all arrived about equally long after they ended."""

    began: float
    latest: float
    least: float
    most: float

    @property
    def is_steady(self) -> bool:
        """The sender's time keeps pace with ours, as that of a backlog or a replay does not."""
        return self.latest - self.began >= max(_SHORTEST_RUN_SECONDS, 2 * (self.most - self.least))

    def fits(self, lag: float) -> bool:
        return max(lag, self.most) - min(lag, self.least) <= _JITTER_SECONDS


class SenderClocks:
    def __init__(self) -> None:
        self._runs: dict[str | None, _Run] = {}

    @property
    def slowest(self) -> float:
        """The most seconds by which a clock is known to be slow."""
        return max((run.most for run in self._runs.values() if run.is_steady), default=0)

    def corrected(self, results: list[MonitoredResult]) -> list[MonitoredResult]:
        """Those of a slow clock are moved to the time of their arrival."""
        for result in results:
            if result.arrived_at and (lag := _lag(result)) > _JITTER_SECONDS:
                self._note(result.service, result.arrived_at, lag)
        return list(map(self._moved, results)) if self.slowest else results

    def _note(self, service: str | None, arrived_at: float, lag: float) -> None:
        run = self._runs.get(service)
        if run and run.fits(lag):
            run.latest = max(run.latest, arrived_at)
            run.least, run.most = min(run.least, lag), max(run.most, lag)
        elif arrived_at >= run.latest if run else len(self._runs) < _MOST_SERVICES:
            self._runs[service] = _Run(arrived_at, arrived_at, lag, lag)

    def _moved(self, result: MonitoredResult) -> MonitoredResult:
        run, lag = self._runs.get(result.service), _lag(result)
        if not (run and run.is_steady and run.fits(lag)):
            return result
        shift = int(lag * 1e9)
        return result._replace(start_ns=result.start_ns + shift, end_ns=result.end_ns + shift)


def _lag(result: MonitoredResult) -> float:
    return result.arrived_at - result.end_ns / 1e9 if result.arrived_at else 0
