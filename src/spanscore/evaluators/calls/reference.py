"""Expected calls, as an evaluator receives them."""

from collections.abc import Mapping
from typing import Any

from spanscore.evaluators.calls.matchers import check_expected
from spanscore.evaluators.explanations import show
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import Failed

Wanted = Mapping[str, Any]


def read_reference(target: Any, trace: Trace | None) -> list[Wanted] | Failed | None:
    """None where there is no ground truth. Unusable ground truth is no fault of the agent's."""
    if target is None:
        error = trace.expected.errors.get("tool_calls") if trace else None
        return Failed(error) if error else None
    if not isinstance(target, list | tuple) or not all(map(_names_a_tool, target)):
        shape = '[{"name": ..., "arguments": {...}}]'
        return Failed(f"Expected calls must have the form {shape}, not {show(target)}.")
    for wanted in target:
        try:
            check_expected(wanted.get("arguments"))
        except ValueError as error:
            return Failed(f"The expected call to {wanted['name']} is malformed: {error}.")
    return list(target)


def _names_a_tool(wanted: Any) -> bool:
    return isinstance(wanted, Mapping) and isinstance(wanted.get("name"), str)
