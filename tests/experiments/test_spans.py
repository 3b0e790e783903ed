"""The agent's spans, through the real SDK, as a row's trace."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

import spanscore
from spanscore.evaluators import builtin
from support.process import ENVIRONMENT

evaluate = partial(spanscore.evaluate, store=False)


@spanscore.tool
def order_status(number: str) -> str:
    """Look up an order."""
    return "shipped"


@spanscore.retriever
def search(query):
    return [{"id": "returns", "content": "Returns take 30 days."}]


def asks(number, **expected):
    call = {"name": "order_status", "arguments": {"number": number}}
    return {"data": number, "expected": {"tool_calls": [call], **expected}}


def test_choice_parameters_retrieval_and_path_are_scored_from_the_row():
    def agent(number):
        search(number)
        return "No idea." if number == "none" else order_status(number.replace("2", "7"))

    rows = [asks("1", documents=["returns"]), asks("2", documents=["hours"]), asks("none")]
    rows[2]["target"] = {"documents": ["returns"]}
    names = ("function_choice", "parameter_extraction", "retrieval_relevance", "tool_path")
    result = evaluate(rows, agent, {name: builtin(name) for name in names})
    verdicts = [[getattr(row.outcomes[n], "passed", None) for n in names] for row in result.rows]
    assert verdicts == [
        [True, True, True, True],
        [True, False, False, False],
        [False, None, True, False],
    ]
    assert len({row.trace_id for row in result.rows}) == 3


def in_thread(number):
    thread = threading.Thread(target=order_status, args=(number,))
    thread.start()
    thread.join()
    return "done"


async def in_task(number):
    async def later():
        await asyncio.sleep(0)
        return await asyncio.get_running_loop().run_in_executor(None, order_status, number)

    return await asyncio.create_task(later())


@pytest.mark.parametrize("concurrency", [None, 4])
def test_spans_of_threads_pools_and_tasks_stay_with_their_own_row(concurrency):
    before = threading.Thread.start, ThreadPoolExecutor.submit
    own = {"own": lambda input, tool_calls: [c.arguments["number"] for c in tool_calls] == [input]}
    rows = [{"data": str(number)} for number in range(10)]
    with ThreadPoolExecutor(2) as pool:
        for executor in (in_thread, in_task, lambda n: pool.submit(order_status, n).result()):
            result = evaluate(rows, executor, own, concurrency_limit=concurrency)
            assert str(result) == "own: 1.00 (10 scored)"
    assert (threading.Thread.start, ThreadPoolExecutor.submit) == before


def test_an_untraced_agent_is_told_so():
    rows = [asks("1"), {"data": "2"}]
    missing, unknown = evaluate(rows, str, ["function_choice"]).rows
    assert "emitted no spans" in missing.outcomes["function_choice"].explanation
    assert "emitted no spans" in unknown.outcomes["function_choice"].reason


def test_a_providers_exporter_gets_whole_marked_traces_despite_sampling():
    provider, exported = TracerProvider(ParentBasedTraceIdRatio(0)), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exported))

    def emit(name):
        provider.get_tracer("own").start_span(name).end()
        return name

    evaluators = {"seen": lambda trace: emit("grading") and len(trace.spans) == 2}
    result = evaluate([{"data": "work"}], emit, evaluators, tracer_provider=provider)
    assert result.average_scores == {"seen": 1}
    spans = {span.name: span for span in exported.get_finished_spans()}
    assert spans.keys() == {"work", "evaluation", "grading", "evaluators"}
    assert spans["grading"].parent.span_id == spans["evaluators"].context.span_id
    marks = {span.attributes["spanscore.experiment.id"] for span in spans.values()}
    assert marks == {result.experiment_id}


def test_a_process_without_a_provider_can_still_set_its_own_afterwards():
    script = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from spanscore import evaluate

tracer = trace.get_tracer("kept by a library")

def run():
    agent = lambda name: tracer.start_span(name).end()
    print(evaluate([{"data": "a"}], agent, {"n": lambda trace: len(trace.spans)}, store=False))

run()
run()
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(SimpleSpanProcessor(exported := InMemorySpanExporter()))
tracer.start_span("live").end()
run()
print([span.name for span in exported.get_finished_spans()])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, text=True
    )
    assert (done.stdout.splitlines(), done.stderr) == (
        ["n: 2.00 (1 scored)"] * 3 + ["['live', 'a', 'evaluation']"],
        "",
    )
