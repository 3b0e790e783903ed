"""Scores, queues and alerts for Prometheus. A scrape reads memory, and never the database."""

from collections import Counter as Counts
from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Summary
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from spanscore.monitors.watch import Watch
from spanscore.storage.monitoring.feed import TRACE, WAITING, Result

_OUTCOMES = ("passed", "not_passed", "no_verdict", "skipped", "failed")
_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class ScoreCounters:
    """Only configured names become labels, so no sender can add a series."""

    def __init__(self, names: Iterable[str], registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"spanscore_{name}", meaning, labels, registry=registry)

        self._names = set(names)
        self._traces = counter("traces", "Live traces that were assembled.", "status")
        self._spent = counter("agent_cost_dollars", "What live traces cost.")
        self._durations = Histogram(
            "spanscore_trace_duration_seconds",
            "Of live traces.",
            registry=registry,
            buckets=_SECONDS,
        )
        self._outcomes = counter("scores", "Traces, by score and outcome.", "score", "outcome")
        self._values = Summary(
            "spanscore_score_value", "Traces' mean scores.", ["score"], registry=registry
        )
        self._tokens = counter("judge_tokens", "The judge's tokens.", "score", "direction")
        self._cost = counter("judge_cost_dollars", "What the judge cost.", "score")
        for status in ("ok", "error"):
            self._traces.labels(status)
        for name in self._names:
            self._bill(name, 0, 0, 0)
            for outcome in _OUTCOMES:
                self._outcomes.labels(name, outcome)

    def count(self, results: list[Result]) -> None:
        outcomes: Counts[tuple[str, str]] = Counts()
        for result in results:
            name = result.name
            if name == TRACE and not result.is_repeat:
                self._traces.labels("ok" if result.passed else "error").inc()
                self._spent.inc(max(0, result.cost or 0))
                self._durations.observe(max(0, result.end_ns - result.start_ns) / 1e9)
            elif name in self._names and result.status != WAITING:
                if result.input_tokens and not result.is_billed:
                    self._bill(
                        name, result.input_tokens, result.output_tokens or 0, result.cost or 0
                    )
                if not result.is_repeat and not result.is_backfill:
                    outcomes[name, _outcome(result)] += 1
                    if result.status == "scored" and result.score is not None:
                        self._values.labels(name).observe(result.score)
        for labels, traces in outcomes.items():
            self._outcomes.labels(*labels).inc(traces)

    def _bill(self, name: str, input_tokens: int, output_tokens: int, cost: float) -> None:
        self._tokens.labels(name, "input").inc(input_tokens)
        self._tokens.labels(name, "output").inc(output_tokens)
        self._cost.labels(name).inc(max(0, cost))


class WatchGauges(Collector):
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def collect(self) -> Iterator[Metric]:
        queues, couriers = self._watch.lag.queues, self._watch.couriers.values()
        for name, meaning, field in (
            ("scoring_backlog_traces", "Traces that wait to be scored.", "traces"),
            ("scoring_lag_seconds", "How long the oldest of them has waited.", "seconds"),
            ("scoring_parked_traces", "Traces that wait for a model to be had.", "parked"),
        ):
            family = GaugeMetricFamily(f"spanscore_{name}", meaning, labels=["score"])
            for score, queue in queues.items():
                family.add_metric([score], getattr(queue, field))
            yield family
        firing: Counts[tuple[str, str]] = Counts()
        for monitor in self._watch.monitors:
            firing[monitor.identity.name, monitor.identity.metric] += monitor.alert_id is not None
        family = GaugeMetricFamily("spanscore_alerts_open", "Alerts.", labels=["monitor", "metric"])
        for labels, count in firing.items():
            family.add_metric(labels, count)
        yield family
        unsent, failures = sum(len(c.queue) for c in couriers), sum(c.failures for c in couriers)
        yield GaugeMetricFamily("spanscore_webhook_backlog", "Announcements not yet taken.", unsent)
        yield CounterMetricFamily("spanscore_webhook_failures", "Attempts that failed.", failures)


def _outcome(result: Result) -> str:
    if result.status != "scored":
        return result.status
    return {True: "passed", False: "not_passed", None: "no_verdict"}[result.passed]
