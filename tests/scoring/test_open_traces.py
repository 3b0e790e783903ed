"""Nothing fails for being absent while a trace may still be running."""

import asyncio

from spanscore.collector.otlp.signals import TRACES
from spanscore.evaluators.case import STILL_RUNNING
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.runner import run
from spanscore.scoring.stored_traces import load_traces
from spanscore.traces.tool_kinds import ToolKinds
from support.local_collector import Local
from support.process import eventually
from support.spans import STATUS, TRACK, agent, id_of, llm, request, retriever, trace

FAILED = "SELECT trace_id FROM scores WHERE NOT passed"


def start_run(local):
    """Its first step has come, and not its second or its root."""
    first, search, *rest = spans = trace(agent(), llm(STATUS), retriever("q", ["a"]), llm(TRACK))
    truth = {"trace_id": id_of(spans), "tool_calls": [STATUS, TRACK], "documents": ["other"]}
    local.call("expectations", [truth])
    local.intake.export(TRACES, request([first, search]).SerializeToString())
    local.scoring.flush(close=False)
    return rest


def test_an_open_trace_waits_for_its_root_a_flush_or_a_long_silence(tmp_path):
    with Local(tmp_path) as local:
        finishing, flushed = start_run(local), start_run(local)
        assert local.queries.run("SELECT DISTINCT passed FROM scores").rows == [[True]]
        assert local.call("prune", {"max_age": "0.001s"})["traces"] == 0

        with local.database.cursor() as cursor:
            [stored] = load_traces(cursor, [id_of(flushed)])
        cases = Cases(stored.trace(ToolKinds()), is_open=True)
        for scope, absent in [
            ("response", lambda output=None: bool(output)),
            ("response", lambda trace: len(trace.tool_calls) == 2),
            ("retriever", lambda documents: False),
        ]:
            assert asyncio.run(run(absent, *cases.on(scope))).reason == STILL_RUNNING

        local.scored(finishing)
        assert local.queries.run(FAILED).rows == [[id_of(flushed)]]
        abandoned = start_run(local)
    with Local(tmp_path, limits={"open_seconds": 0.01}) as local:
        eventually(lambda: [id_of(abandoned)] in local.queries.run(FAILED).rows)
