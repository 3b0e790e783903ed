"""What each kind of monitor takes from a result, and how its figures are put in words."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from spanscore.config.monitors import MonitorSettings
from spanscore.monitors.detector import Norm
from spanscore.monitors.formats import dollars, duration, number, plain
from spanscore.storage.monitors.feed import MonitoredResult

TOOL_ERRORS = "tool_errors"
# Keeps sums of squares finite, whatever a sender reports.
_LARGEST_LOSS = 1e12


@dataclass(frozen=True)
class Measure:
    metric: str
    subject: str
    norm: Norm
    # None for a result that says nothing either way.
    read: Callable[[MonitoredResult], float | None]
    show: Callable[[float], str] = "{:.1%}".format
    # For a figure that is better when higher: its top, from which the loss is counted down.
    best: float | None = None
    # The status of the results that explain a high loss.
    telling_status: str = "scored"

    def loss(self, result: MonitoredResult) -> float | None:
        figure = self.read(result)
        return None if figure is None else min(max(0, self.flipped(figure)), _LARGEST_LOSS)

    def flipped(self, number: float) -> float:
        """From a figure to its loss, or back."""
        return float(number if self.best is None else self.best - number)


def measure_of(monitor: MonitorSettings) -> Measure:
    share = Norm(None, monitor.window, monitor.baseline)
    amount = replace(share, binary=False, scale=None)
    match monitor.watched:
        case "pass_rate":
            limit = None if monitor.min_pass_rate is None else 1 - monitor.min_pass_rate
            subject = f"The pass rate of {monitor.score}"
            return Measure("pass_rate", subject, replace(share, limit=limit), _passed, best=1)
        case "mean":
            best = monitor.best_score
            limit = None if monitor.min_mean is None else best - monitor.min_mean
            norm = replace(amount, limit=limit, scale=best)
            return Measure("mean", f"The mean of {monitor.score}", norm, _score, number, best)
        case "error_rate":
            norm = replace(share, limit=monitor.max_error_rate)
            if monitor.tool:
                subject = f"The error rate of the tool {plain(monitor.tool, 100)}"
                return Measure(TOOL_ERRORS, subject, norm, _erred)
            return Measure("error_rate", "The error rate", norm, _erred)
        case "cost":
            norm = replace(amount, limit=monitor.max_cost)
            return Measure("cost", "The mean cost of a trace", norm, lambda r: r.cost, dollars)
    if (longest := monitor.max_latency) is None:
        return Measure("latency", "The mean duration of a trace", amount, _seconds, duration)
    subject = f"The share of traces that take over {duration(longest)}"
    norm = replace(share, limit=1 - monitor.percentile / 100)
    return Measure("latency", subject, norm, lambda result: _seconds(result) > longest)


def failures_of(score: str, limit: float, window: float) -> Measure:
    return Measure(
        "evaluator_failures",
        f"The share of traces on which the evaluator {score} breaks",
        Norm(limit, window),
        lambda result: {"scored": False, "dismissed": False, "failed": True}.get(result.status),
        telling_status="failed",
    )


def _passed(result: MonitoredResult) -> bool | None:
    return result.passed if result.status == "scored" else None


def _erred(result: MonitoredResult) -> bool:
    return not result.passed


def _score(result: MonitoredResult) -> float | None:
    return result.score if result.status == "scored" else None


def _seconds(result: MonitoredResult) -> float:
    return (result.end_ns - result.start_ns) / 1e9
