"""A queue that a simulated reviewer, who knows the script, has worked through."""

from collections.abc import Mapping

from spanscore.api.labels import annotations, queues
from spanscore.service.store import Store

_SCORE = "function_choice"
_SAMPLE = 150


def review_tool_choices(store: Store, right_tool: Mapping[str, bool]) -> None:
    queue = queues.create(store, {"name": "tool-check", "score": _SCORE, "sample": _SAMPLE})
    said = [
        {"trace_id": trace_id, "label": "pass" if right_tool[trace_id] else "fail"}
        for trace_id in queue["trace_ids"]
        if trace_id in right_tool
    ]
    annotations.annotations(store, [it | {"name": _SCORE, "author": "simulated"} for it in said])
