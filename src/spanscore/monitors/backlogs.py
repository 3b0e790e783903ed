"""Monitors on scoring that does not get done."""

from collections.abc import Iterable, Mapping

from spanscore.monitors.formats import duration
from spanscore.monitors.lag import Lag
from spanscore.monitors.monitor import Breach, Identity, Monitor
from spanscore.storage.monitors.feed import MonitoredResult

_FEWEST_PARKED = 20


class _OnQueues(Monitor):
    def __init__(
        self, identity: Identity, lag: Lag, routes: Mapping[str, tuple[str, ...]], now: float
    ) -> None:
        """`routes` are the webhooks of the monitors that depend on each queue."""
        super().__init__(identity)
        self._lag, self._routes, self._started_at = lag, routes, now

    def take(self, results: list[MonitoredResult], now: float) -> None:
        """It reads the queues instead."""

    def _concerned(self, queues: Iterable[str]) -> tuple[str, ...]:
        return (*self.identity.webhooks, *(w for name in queues for w in self._routes[name]))


class BacklogMonitor(_OnQueues):
    def audience(self) -> tuple[str, ...]:
        return self._concerned(self._lag.overdue)

    def breach(self, now: float) -> Breach | None:
        if not (overdue := self._lag.overdue):
            return None
        seconds = max(overdue.values())
        waiting = {name: self._lag.queues[name].traces for name in overdue}
        return Breach(
            f"Scoring has a backlog of {duration(seconds)}, so monitors miss traces that still "
            f"wait: {_listed(waiting)}",
            {"value": round(seconds), "limit": self._lag.longest, "waiting": waiting},
        )

    def recovery(self, now: float) -> str | None:
        seconds = max(queue.seconds for queue in self._lag.queues.values())
        # A restart forgets how long work has waited.
        has_caught_up = (
            seconds < self._lag.longest / 2 and now - self._started_at > self._lag.longest
        )
        return "Scoring has recovered: it has caught up." if has_caught_up else None


class MissingModel(_OnQueues):
    _parked_since: float | None = None

    def audience(self) -> tuple[str, ...]:
        return self._concerned(self._parked())

    def breach(self, now: float) -> Breach | None:
        parked = self._parked()
        self._parked_since = (self._parked_since or now) if parked else None
        if not self._parked_since or now - self._parked_since <= self._lag.longest:
            return None
        if max(parked.values()) < _FEWEST_PARKED:
            return None
        statement = f"A model is unavailable, and traces wait for it: {_listed(parked)}"
        return Breach(statement, {"waiting": parked})

    def recovery(self, now: float) -> str | None:
        return None if self._parked() else "Scoring has recovered: no trace waits for a model."

    def _parked(self) -> dict[str, int]:
        return {name: queue.parked for name, queue in self._lag.queues.items() if queue.parked}


def _listed(waiting: Mapping[str, int]) -> str:
    return ", ".join(f"{traces:,} for {name}" for name, traces in waiting.items())
