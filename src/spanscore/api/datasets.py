"""Live traces as the rows of a dataset."""

from typing import Annotated, Any

from pydantic import Field

from spanscore.api import operation
from spanscore.datasets.trace_rows import row_of
from spanscore.labels.queues import TraceId
from spanscore.scoring.stored_traces import load_traces
from spanscore.service.reader import Reader
from spanscore.storage.issues.of_traces import issues_by_trace
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.util.config_types import StrictModel
from spanscore.util.validation import validated

MOST_TRACES = 500
OFFLINE = "from an offline run"


class _Traces(StrictModel):
    trace_ids: Annotated[list[TraceId], Field(max_length=MOST_TRACES)]
    # Those for whose sake the traces were chosen.
    issue_ids: list[str] = []


@operation("datasets/rows")
def rows(reader: Reader, given: Any) -> dict[str, Any]:
    """In the order of the ids. `left_out` has the reason for each trace that gives no row."""
    asked = validated(_Traces, given)
    trace_ids = list(dict.fromkeys(asked.trace_ids))
    made = {}
    left_out = dict.fromkeys(trace_ids, "not stored, or not readable")
    with reader.database.cursor() as cursor:
        issues = issues_by_trace(cursor, trace_ids)
        for stored in load_traces(cursor, trace_ids, with_sessions=True):
            trace = stored.trace(ToolKinds())
            if trace.experiment_id:
                left_out[trace.trace_id] = OFFLINE
            elif not trace.input:
                left_out[trace.trace_id] = "with no question"
            else:
                own = _tested(issues.get(trace.trace_id, []), asked.issue_ids)
                made[trace.trace_id] = row_of(trace, own)
                del left_out[trace.trace_id]
    return {"rows": [made[key] for key in trace_ids if key in made], "left_out": left_out}


def _tested(issues: list[dict[str, Any]], chosen: list[str]) -> list[dict[str, Any]]:
    """A tool may go on failing after the agent has learnt to deal with that."""
    return [it for it in issues if "score" in it or it["issue_id"] in chosen] or issues
