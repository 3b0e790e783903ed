"""Agreement of function_choice, parameter_extraction and tool_path with labelled tool calls."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.agreement.figures import Result, Row, figures, read_rows, score_all, verdicts
from benchmarks.agreement.texts import models
from spanscore.evaluators.calls.schema import schema_errors
from spanscore.evaluators.case import Case
from spanscore.evaluators.function_choice import function_choice
from spanscore.evaluators.parameter_extraction import parameter_extraction
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.tool_path import tool_path as score_path
from spanscore.traces.model import Tool, ToolCall
from support.routing_steps import CONVERSATIONS, UNFITTED, case_of, chat_message, everyday_rows

# The rows do not keep what the model said when it called nothing.
# The airline tools that change nothing, and so have no bearing on a run's success.
_READ_ONLY = [
    *("get_user_details", "get_reservation_details", "search_direct_flight", "calculate"),
    *("search_onestop_flight", "list_all_airports", "think", "transfer_to_human_agents"),
]


def choice(folder: Path) -> list[Result]:
    rows = read_rows(folder, "tool_calls")
    return [
        _measure(
            "choice", function_choice(models=models()), _same_names, rows, "choice_correct", True
        )
    ]


def arguments(folder: Path) -> list[Result]:
    rows = _with_right_choice(read_rows(folder, "tool_calls"))
    evaluator = parameter_extraction(models=models())
    return [_measure("arguments", evaluator, _first_accepted, rows, "arguments_correct", True)]


def choice_live(folder: Path) -> list[Result]:
    rows = read_rows(folder, "tool_calls")
    sets = {
        "choice-live": rows,
        "choice-live/everyday": everyday_rows(UNFITTED),
        "choice-live/conversations": everyday_rows(CONVERSATIONS),
    }
    return [
        _measure(name, function_choice(models=models()), _offered, sets[name], "choice_correct")
        for name in sets
    ]


def arguments_live(folder: Path) -> list[Result]:
    sets = {
        "arguments-live": read_rows(folder, "tool_calls"),
        "arguments-live/conversations": everyday_rows(CONVERSATIONS),
    }
    return [
        _measure(
            name,
            parameter_extraction(models=models()),
            _valid,
            _with_right_choice(rows),
            "arguments_correct",
        )
        for name, rows in sets.items()
    ]


def swaps_live(folder: Path) -> list[Result]:
    rows = _with_right_choice(read_rows(folder, "identifier_swaps"))
    return [
        _measure(
            "swaps-live", parameter_extraction(models=models()), _valid, rows, "arguments_correct"
        )
    ]


def choice_healthy(folder: Path) -> list[Result]:
    return [
        _measure(
            "choice-healthy",
            function_choice(models=models()),
            _offered,
            healthy_steps(folder),
            "good",
        )
    ]


def arguments_healthy(folder: Path) -> list[Result]:
    steps = healthy_steps(folder)
    return [
        _measure("arguments-healthy", parameter_extraction(models=models()), _valid, steps, "good")
    ]


def tool_path(folder: Path) -> list[Result]:
    """Against each run's success. The baseline asks for the expected names, in order."""
    runs = read_rows(folder, "trajectories")
    labels = [run["success"] for run in runs]
    made = [_calls_of_run(run) for run in runs]
    same = [
        [call.name for call in calls] == [want["name"] for want in run["expected"]]
        for run, calls in zip(runs, made, strict=True)
    ]
    baseline = figures(labels, [(float(passed), passed) for passed in same])
    modes = {
        "exact": score_path(),
        "any-order-extras": score_path(order="any_order", extras="allow"),
        "writes-only": score_path(order="any_order", ignore=_READ_ONLY),
        "no-reference": score_path(),
    }
    results = []
    for mode, evaluator in modes.items():
        cases = [
            Case(tool_calls=calls, target=None if mode == "no-reference" else run["expected"])
            for run, calls in zip(runs, made, strict=True)
        ]
        ours = figures(labels, verdicts(score_all(evaluator, cases)))
        results.append(Result(f"tool-path/{mode}", len(runs), ours, baseline))
    return results


def healthy_steps(folder: Path) -> list[Row]:
    """Each assistant turn of a successful conversation, as a row that ought to pass."""
    return [
        {
            "messages": run["messages"][:at],
            "tools": run["tools"],
            "calls": [call["function"] for call in message.get("tool_calls") or []],
            "reply": message.get("content"),
            "good": True,
        }
        for run in read_rows(folder, "trajectories")
        for at, message in enumerate(run["messages"])
        if run["success"] and message["role"] == "assistant"
    ]


def _measure(
    name: str,
    evaluator: Evaluator,
    baseline: Callable[..., bool],
    rows: Sequence[Row],
    label: str,
    with_truth: bool = False,
) -> Result:
    cases = [case_of(row, with_truth) for row in rows]
    labels = [row[label] for row in rows]
    measured = (figures(labels, verdicts(score_all(e, cases))) for e in (evaluator, baseline))
    return Result(name, len(rows), *measured)


def _with_right_choice(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["choice_correct"] and row["calls"]]


def _calls_of_run(run: Row) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for turn, message in enumerate(map(chat_message, run["messages"])):
        for call in message.tool_calls:
            call.span_id = str(turn)
            calls.append(call)
        if message.role == "tool":
            call = next(call for call in reversed(calls) if call.id == message.tool_call_id)
            call.result = message.text
            call.error = message.text if message.text.startswith("Error") else None
    return calls


def _same_names(tool_calls: list[ToolCall], target: list[Row]) -> bool:
    return {call.name for call in tool_calls} == {want["name"] for want in target}


def _first_accepted(tool_calls: list[ToolCall], target: list[Row]) -> bool:
    """Plain equality with one reference, call for call."""

    def plain(expected: Any) -> Any:
        if isinstance(expected, list):
            return [plain(item) for item in expected]
        if not isinstance(expected, dict):
            return expected
        return {k: plain(m["$any_of"][0]) for k, m in expected.items() if not m["$optional"]}

    return [call.arguments for call in tool_calls] == [plain(want["arguments"]) for want in target]


def _offered(tool_calls: list[ToolCall], tools: list[Tool]) -> bool:
    return {call.name for call in tool_calls} <= {tool.name for tool in tools}


def _valid(tool_calls: list[ToolCall], tools: list[Tool]) -> bool:
    schemas = {tool.name: tool.parameters for tool in tools}
    return not any(schema_errors(call.arguments, schemas.get(call.name)) for call in tool_calls)
