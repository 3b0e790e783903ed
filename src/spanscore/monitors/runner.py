"""Runs the monitors for a collector, and fills its registry of metrics."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector as MetricSource

from spanscore.collector.intake import Intake
from spanscore.config.file import ConfigFile
from spanscore.monitors.issue_notices import IssueNotices
from spanscore.monitors.lag import Lag
from spanscore.monitors.prometheus import RecentScores, ScoreCounters, WatchGauges
from spanscore.monitors.setup import MonitorSet, webhook_key
from spanscore.monitors.watch import Watch
from spanscore.service.collector import Collector
from spanscore.util.background import PeriodicTask

_CHECK_SECONDS = 2
_POLL_SECONDS = 0.1
_SCRAPE_PATIENCE_SECONDS = 2
_DELIVERY_SECONDS = 0.25
_INGEST = {
    "spans": ("spans_received", "Spans that were acknowledged, copies included."),
    "logs": ("logs_received", "Log records that were acknowledged, copies included."),
    "rejected": ("records_rejected", "Spans and log records that were left out as invalid."),
    "refused": ("requests_refused", "Requests that were malformed or too large."),
    "unavailable": ("requests_deferred", "Requests whose sender was asked to try again."),
}


@contextmanager
def run_monitors(collector: Collector, url: str) -> Iterator[None]:
    registry = collector.metrics
    # It is registered first, so that a scrape reaches it before the figures that it refreshes.
    registry.register(pace := _Pace())
    watch = watch_of(collector, collector.settings, url, registry)
    checking = PeriodicTask("Monitoring", partial(pace.step, watch), _POLL_SECONDS)
    sending = [PeriodicTask("A webhook", c.step, _DELIVERY_SECONDS) for c in watch.senders.values()]
    if notices := notices_of(collector, collector.settings, watch):
        sending.append(PeriodicTask("Announcing issues", notices.paced_step, _DELIVERY_SECONDS))
    registry.register(_IngestCounters(collector.intake))
    ProcessCollector(registry=registry)
    stuck = Gauge("spanscore_monitors_stuck", "1 while monitors cannot run.", registry=registry)
    stuck.set_function(lambda: checking.fault is not None)
    with ExitStack() as parts:
        for job in (*sending, checking):
            job.start()
            parts.callback(job.close)
        yield


def watch_of(
    collector: Collector, config: ConfigFile, url: str, registry: CollectorRegistry
) -> Watch:
    versions = collector.versions
    monitor_set = MonitorSet(config.monitor, config.alerts, versions)
    counters = ScoreCounters(names := [*versions, *monitor_set.reported])
    watch = Watch(
        collector.database,
        collector.writer,
        monitor_set,
        Lag(list(versions), collector.scoring.unassembled, config.alerts.max_backlog),
        config.alerts.public_url or url,
        counters.count,
    )
    registry.register(counters)
    registry.register(RecentScores(collector.database, names))
    registry.register(WatchGauges(watch))
    return watch


def notices_of(collector: Collector, config: ConfigFile, watch: Watch) -> IssueNotices | None:
    if not (config.alerts.webhook and config.alerts.issues):
        return None
    key = webhook_key(config.alerts.webhook)
    return IssueNotices(collector.database, collector.writer, key, watch.senders[key].add)


class _Pace(MetricSource):
    """Checks every few seconds, and at once for a scrape, which then shows all that was scored."""

    def __init__(self) -> None:
        self._due_at = 0.0
        self._asked: threading.Event | None = None
        self._lock = threading.Lock()

    def step(self, watch: Watch) -> bool:
        with self._lock:
            asked, self._asked = self._asked, None
        if asked is None and time.monotonic() < self._due_at:
            return False
        self._due_at = time.monotonic() + _CHECK_SECONDS
        try:
            if more := watch.step():
                self._due_at = 0
        finally:
            if asked:
                asked.set()
        return more

    def collect(self) -> Iterable[Metric]:
        with self._lock:
            asked = self._asked = self._asked or threading.Event()
        asked.wait(_SCRAPE_PATIENCE_SECONDS)
        return ()


class _IngestCounters(MetricSource):
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def collect(self) -> Iterator[Metric]:
        for key, (name, meaning) in _INGEST.items():
            yield CounterMetricFamily(f"spanscore_{name}", meaning, self._intake.tally[key])
