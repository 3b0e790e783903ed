"""Scores, queues and alerts for Prometheus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector

from spanscore.monitors.setup import MOST_TOOLS
from spanscore.monitors.watch import Watch
from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError
from spanscore.storage.monitors.feed import DURATION_BOUNDS, TOOL, TRACE, Total
from spanscore.storage.monitors.recent import recent_verdicts
from spanscore.storage.trace_filter import VERDICTS, TraceFilter

_SUMMED = ("values", "value_sum", "input_tokens", "output_tokens", "cost", "uncertain")
_OTHER_TOOLS = "(other)"


class ScoreCounters(Collector):
    """Only configured names and a limited number of tools become labels, whatever is sent."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(names)
        # By a figure's name and its labels.
        self._sums: defaultdict[tuple[object, ...], float] = defaultdict(float)
        # Each tool's calls and errors.
        self._tools: dict[str, tuple[int, int]] = {}

    def count(self, totals: Iterable[Total]) -> None:
        sums = self._sums
        for total in totals:
            name = total.name
            if name == TRACE or name in self._names:
                sums[name, _outcome(total)] += total.traces
                sums[name, "bucket", total.bucket] += total.traces
                for field in _SUMMED:
                    sums[name, field] += getattr(total, field)
            elif name.startswith(TOOL):
                tool = name.removeprefix(TOOL)
                if tool not in self._tools and len(self._tools) >= MOST_TOOLS:
                    tool = _OTHER_TOOLS
                calls, errors = self._tools.get(tool, (0, 0))
                self._tools[tool] = calls + total.calls, errors + total.errors

    def collect(self) -> Iterator[Metric]:
        sums = self._sums.copy()
        traces = _counter("traces", "Traces that were assembled.", "status")
        traces.add_metric(["ok"], sums[TRACE, "passed"])
        traces.add_metric(["error"], sums[TRACE, "not_passed"])
        spent = _counter("agent_cost_dollars", "What the traces cost.")
        spent.add_metric([], sums[TRACE, "cost"])
        bounds = [*(str(float(bound)) for bound in DURATION_BOUNDS), "+Inf"]
        within = accumulate(sums[TRACE, "bucket", n] for n in range(len(bounds)))
        durations = HistogramMetricFamily(
            "spanscore_trace_duration_seconds", "Of traces.", labels=[]
        )
        durations.add_metric([], list(zip(bounds, within, strict=True)), sums[TRACE, "value_sum"])
        outcomes = _counter("scores", "Traces, by score and outcome.", "score", "outcome")
        weak = _counter("uncertain_scores", "Traces that passed or not, but uncertainly.", "score")
        values = SummaryMetricFamily("spanscore_score_value", "Traces' scores.", labels=["score"])
        tokens = _counter("judge_tokens", "The judge's tokens.", "score", "direction")
        cost = _counter("judge_cost_dollars", "What the judge cost.", "score")
        for name in self._names:
            for outcome in VERDICTS:
                outcomes.add_metric([name, outcome], sums[name, outcome])
            weak.add_metric([name], sums[name, "uncertain"])
            values.add_metric([name], int(sums[name, "values"]), sums[name, "value_sum"])
            for direction in ("input", "output"):
                tokens.add_metric([name, direction], sums[name, f"{direction}_tokens"])
            cost.add_metric([name], sums[name, "cost"])
        calls = _counter("tool_calls", "Calls of each tool.", "tool")
        errors = _counter("tool_errors", "Calls that had an error.", "tool")
        for tool, (made, failed) in sorted(self._tools.copy().items()):
            calls.add_metric([tool], made)
            errors.add_metric([tool], failed)
        yield from (traces, spent, durations, outcomes, weak, values, tokens, cost, calls, errors)


class WatchGauges(Collector):
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def collect(self) -> Iterator[Metric]:
        queues, senders = self._watch.lag.queues, self._watch.senders.values()
        for name, meaning, field in (
            ("scoring_backlog_traces", "Traces that wait to be scored.", "traces"),
            ("scoring_lag_seconds", "How long the oldest of them has waited.", "seconds"),
            ("scoring_parked_traces", "Traces that wait for an unavailable model.", "parked"),
        ):
            family = GaugeMetricFamily(f"spanscore_{name}", meaning, labels=["score"])
            for score, queue in queues.items():
                family.add_metric([score], getattr(queue, field))
            yield family
        firing: Counter[tuple[str, str]] = Counter()
        for monitor in self._watch.monitors:
            firing[monitor.identity.name, monitor.identity.metric] += monitor.alert_id is not None
        family = GaugeMetricFamily("spanscore_alerts_open", "Alerts.", labels=["monitor", "metric"])
        for labels, count in firing.items():
            family.add_metric(labels, count)
        yield family
        unsent, failures = sum(len(c.queue) for c in senders), sum(c.failures for c in senders)
        yield GaugeMetricFamily("spanscore_webhook_backlog", "Announcements not yet taken.", unsent)
        yield CounterMetricFamily("spanscore_webhook_failures", "Attempts that failed.", failures)


class RecentScores(Collector):
    """Read from the database, since a counter cannot take back a failure that was dismissed."""

    def __init__(self, database: Database, names: Iterable[str]) -> None:
        self._database, self._names = database, sorted(names)

    def collect(self) -> Iterator[Metric]:
        meaning = "Traces of the last hour, by score and present outcome."
        family = GaugeMetricFamily("spanscore_recent_scores", meaning, labels=["score", "outcome"])
        with suppress(StorageError), self._database.cursor() as cursor:
            counts = recent_verdicts(cursor, TraceFilter(datetime.now(UTC) - timedelta(hours=1)))
            for name, outcome in product(self._names, VERDICTS):
                family.add_metric([name, outcome], counts[name, outcome])
        yield family


def _counter(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"spanscore_{name}", meaning, labels=labels)


def _outcome(total: Total) -> str:
    if total.status != "scored":
        return total.status
    return {True: "passed", False: "not_passed", None: "no_verdict"}[total.passed]
