"""The cases of labelled traces, as examples to fit a model to."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from spanscore.evaluators.case import Case, Scope
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.models import Models
from spanscore.learning.evaluator import unreadable
from spanscore.learning.regression import Example
from spanscore.learning.traits import describe
from spanscore.learning.vectors import vector_of
from spanscore.traces.model import Trace

# Whether each labelled span of a trace passed. None is the trace as a whole.
Verdicts = Mapping[str | None, bool]


async def examples_in(
    labelled: Sequence[tuple[Trace, Verdicts]], scope: Scope, models: Models
) -> list[Example]:
    async def example(trace: Trace, span_id: str, case: Case, passed: bool) -> Example:
        vector = await vector_of(describe(case, scope), models)
        session = trace.session_id or trace.trace_id
        return Example(trace.trace_id, span_id, session, passed, vector.tobytes())

    found = [(trace, *each) for trace, given in labelled for each in _taught(trace, given, scope)]
    return await asyncio.gather(*(example(*each) for each in found))


def _taught(trace: Trace, given: Verdicts, scope: Scope) -> Iterator[tuple[str, Case, bool]]:
    """A trace's pass is that of each of its steps. Its failure does not say which step failed."""
    cases = {case.span.span_id: case for case in Cases(trace).on(scope) if case.span}
    chosen_by = {run.span_id: run.call.span_id for run in trace.tool_runs if run.call}
    verdicts: dict[str | None, bool] = {}
    for span_id, passed in given.items():
        own = span_id if span_id in cases else chosen_by.get(span_id or "")
        key = own if own in cases else None
        # A label on some other span says nothing of the steps.
        if key or scope != "router" or span_id in (None, trace.root.span_id):
            verdicts[key] = verdicts.get(key, True) and passed
    whole = verdicts.get(None) if verdicts.get(None) or len(cases) == 1 else None
    for span_id, case in cases.items():
        if (verdict := verdicts.get(span_id, whole)) is not None and not unreadable(case):
            yield span_id, case, verdict
