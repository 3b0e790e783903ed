"""Runs the monitors for a collector, and fills its registry of metrics."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from prometheus_client import Gauge, ProcessCollector
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector as MetricSource

from spanscore.background import Repeating
from spanscore.collector.core import Collector
from spanscore.collector.intake import Intake
from spanscore.monitors.figures import ScoreCounters, WatchGauges
from spanscore.monitors.lag import Lag
from spanscore.monitors.roster import Roster
from spanscore.monitors.watch import Watch

_CHECK_SECONDS = 1
_DELIVERY_SECONDS = 0.25
_INGEST = {
    "spans": ("spans_received", "Spans that were acknowledged, copies included."),
    "logs": ("logs_received", "Log records that were acknowledged, copies included."),
    "rejected": ("records_rejected", "Spans and log records that were left out as invalid."),
    "refused": ("requests_refused", "Requests that were malformed or too large."),
    "unavailable": ("requests_deferred", "Requests whose sender was asked to try again."),
}


@contextmanager
def monitoring(collector: Collector, url: str) -> Iterator[None]:
    settings, registry = collector.settings, collector.metrics
    versions = {rule.name: rule.version for rule in collector.rules}
    roster = Roster(settings.monitor, settings.alerts, versions)
    watch = Watch(
        collector.database,
        collector.writer,
        roster,
        Lag(list(versions), collector.scoring.unassembled, settings.alerts.max_backlog),
        settings.alerts.public_url or url,
        ScoreCounters([*versions, *roster.reported], registry).count,
    )
    checking = Repeating("Monitoring", watch.step, _CHECK_SECONDS)
    sending = [Repeating("A webhook", c.step, _DELIVERY_SECONDS) for c in watch.couriers.values()]
    registry.register(_IngestCounters(collector.intake))
    registry.register(WatchGauges(watch))
    ProcessCollector(registry=registry)
    stuck = Gauge("spanscore_monitors_stuck", "1 while monitors cannot run.", registry=registry)
    stuck.set_function(lambda: checking.fault is not None)
    with ExitStack() as parts:
        for job in (*sending, checking):
            job.start()
            parts.callback(job.close)
        yield


class _IngestCounters(MetricSource):
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def collect(self) -> Iterator[Metric]:
        for key, (name, meaning) in _INGEST.items():
            yield CounterMetricFamily(f"spanscore_{name}", meaning, self._intake.tally[key])
