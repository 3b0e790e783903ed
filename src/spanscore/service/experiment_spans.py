"""Takes in the traces of an offline run, which come with their scores."""

from functools import partial

from spanscore.collector.otlp.signals import TRACES
from spanscore.evaluators.cases import Cases
from spanscore.scoring import derive
from spanscore.scoring.stored_traces import read_trace
from spanscore.service.collector import Collector
from spanscore.service.store import Store
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import Results
from spanscore.storage.scoring import work
from spanscore.storage.scoring.results import save_assembled
from spanscore.traces.tool_kinds import ToolKinds


def take_spans(store: Store, request: bytes) -> None:
    """A collector assembles them in its own time. With none running, that is done here."""
    if isinstance(store, Collector):
        store.intake.export(TRACES, request)
        return
    with store.database.cursor() as cursor:
        before, through = work.last_seq(cursor), work.assembled_through(cursor)
    store.intake.export(TRACES, request)
    results = Results()
    with store.database.cursor() as cursor:
        last = work.last_seq(cursor)
        changes = work.changes_between(cursor, before, last)
        waiting = [StoredTrace(c.trace_id, c.first_seq, c.last_seq) for c in changes if c.trace_id]
        if not waiting:
            return
        again = set(work.assembled(cursor, {trace.trace_id for trace in waiting}))
        # The next collector will look at these traces again, since they have input past its mark.
        waiting = [trace for trace in waiting if trace.trace_id not in again]
        while waiting:
            loaded = work.load(cursor, waiting)
            waiting = waiting[len(loaded) :]
            for trace in loaded:
                results.extend(_derived(trace, store.settings.tools))
    is_all_done = through >= before and not again
    store.writer.write(partial(save_assembled, results, (), [], last if is_all_done else through))


def _derived(stored: StoredTrace, tools: ToolKinds) -> Results:
    try:
        trace = read_trace(stored, tools)
        return derive.trace_rows(stored, trace, Cases(trace), {})
    except Exception as error:
        row = derive.bare_row(stored, derive.top_span(stored))
        return Results([row._replace(error=f"The trace could not be read: {error!r:.500}")])
