"""A window's pass rates, tool errors, mis-chosen tools and worst traces."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from spanscore.storage.monitors.report import queries
from spanscore.storage.query.result import QueryResult
from spanscore.util.intervals import wilson

_OF_A_FAILURE = ("name", "score", "explanation", "fault", "subject", "uncertain")
_OF_A_TOOL = ("tool", "calls", "errors", "example", "example_trace_id")


def build_report(
    run: Callable[[str], QueryResult],
    start: datetime,
    end: datetime,
    service: str | None,
    top: int,
    *,
    lake: bool = False,
) -> dict[str, Any]:
    asked = queries(start, end, service, top, lake=lake)
    found = {topic: run(sql).rows for topic, sql in asked.items()}
    [[traces, errors, cost, with_tool_errors]] = found["totals"]
    worst: dict[str, dict[str, Any]] = {}
    for trace_id, sender, question, *values in found["worst"]:
        about = {"trace_id": trace_id, "service": sender, "input": question, "not_passed": []}
        fault = dict(zip(_OF_A_FAILURE, values, strict=True))
        worst.setdefault(trace_id, about)["not_passed"].append(fault)
    return {
        "start": start.isoformat(),
        "end": end.isoformat(),
        "traces": traces,
        "errors": errors,
        "traces_with_tool_errors": with_tool_errors,
        "cost": cost,
        "scores": [_score(*row) for row in found["scores"]],
        "tool_errors": [dict(zip(_OF_A_TOOL, row, strict=True)) for row in found["tool_errors"]],
        "mischosen_tools": [
            dict(zip(("called", "expected", "traces", "example_trace_id"), row, strict=True))
            for row in found["tools"]
        ],
        "worst_traces": list(worst.values()),
    }


def _score(
    name: str,
    version: str | None,
    passed: int,
    not_passed: int,
    without_verdict: int,
    skipped: int,
    failed: int,
    mean: float | None,
    uncertain: int,
    dismissed: int,
) -> dict[str, Any]:
    judged = passed + not_passed
    return {
        "name": name,
        "version": version,
        "scored": judged + without_verdict,
        "passed": passed,
        "pass_rate": passed / judged if judged else None,
        "interval": list(wilson(passed, judged)) if judged else None,
        "mean": mean,
        "uncertain": uncertain,
        "skipped": skipped,
        "failed": failed,
        "dismissed": dismissed,
    }
