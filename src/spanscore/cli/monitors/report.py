"""Prints `spanscore report`."""

from collections import Counter
from typing import Any

from spanscore.cli.tables import print_table
from spanscore.monitors.formats import plain
from spanscore.storage.query.result import QueryResult
from spanscore.util.plurals import counted


def print_report(report: dict[str, Any]) -> None:
    start, end = (report[edge][:19].replace("T", " ") for edge in ("start", "end"))
    if not report["traces"]:
        print(f"No trace started from {start} to {end} UTC. Try a longer --window.")
        return
    cost = "" if report["cost"] is None else f", cost ${report['cost']:,.4f}"
    print(f"{start} to {end} UTC: {report['traces']:,} traces, {report['errors']:,} errors{cost}")
    if report["scores"]:
        print()
        print_table(_scores(report["scores"]))
    if tools := report["tool_errors"]:
        print(f"\nTool errors, in {counted(report['traces_with_tool_errors'], 'trace')}")
        print_table(_tool_errors(tools))
    if tools := report["mischosen_tools"]:
        print("\nTools most often mis-chosen")
        rows = [
            [
                plain(t["called"] or "(no tool)"),
                plain(t["expected"] or "-"),
                t["traces"],
                t["example_trace_id"],
            ]
            for t in tools
        ]
        print_table(QueryResult(["called", "expected", "traces", "example"], rows))
    if report["worst_traces"]:
        print("\nWorst traces")
    for trace in report["worst_traces"]:
        question = plain(trace["input"] or "", 100)
        print(f"{trace['trace_id']}  {plain(trace['service'] or '-')}  {question}")
        for fault in trace["not_passed"]:
            name = plain(fault["name"]) + " (uncertain)" * fault["uncertain"]
            print(f"  {name}: {plain(fault['explanation'] or '', 300)}")


def _tool_errors(tools: list[dict[str, Any]]) -> QueryResult:
    table = QueryResult(["tool", "calls", "errors", "rate", "example", "its error"])
    for tool in tools:
        name, calls, errors, error, trace_id = tool.values()
        rate = f"{errors / calls:.1%}"
        table.rows.append([plain(name), calls, errors, rate, trace_id, plain(error)])
    return table


def _scores(scores: list[dict[str, Any]]) -> QueryResult:
    versions = Counter(score["name"] for score in scores)
    counts = ["scored", "uncertain", "skipped", "failed"]
    counts += ["dismissed"] * any(score["dismissed"] for score in scores)
    table = QueryResult(["score", "pass rate", "95% interval", "mean", *counts])
    for score in scores:
        name, interval = plain(score["name"]), score["interval"]
        table.rows.append(
            [
                f"{name} ({score['version'] or 'no version'})"
                if versions[score["name"]] > 1
                else name,
                f"{score['pass_rate']:.1%}" if interval else "-",
                f"{interval[0]:.1%} to {interval[1]:.1%}" if interval else "-",
                "-" if score["mean"] is None else f"{score['mean']:.3f}",
                *(score[count] for count in counts),
            ]
        )
    return table
