"""Other tools' exports. Each holds the same run, and must be read as that run."""

import base64
import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import StatusCode

from spanscore.collector.files.reader import read_requests
from spanscore.collector.files.requests import Problem
from support.json_damage import mangled
from support.local_collector import Local
from support.process import command
from support.spans import KIND, QUESTION, STATUS, agent, as_json, llm, tool, trace
from tests.cli.test_import import read
from tests.collector.test_agent_events import rows

ANSWER = "It has shipped."
STEPS = [agent(answer=ANSWER) | {"session.id": "s-1", "user.id": "u-1"}, llm(STATUS, tokens=10)]
STEPS += [tool(STATUS)]
TRACE_ID, MICROSECONDS = "0" + "7e" * 15 + "1", 1_790_000_000 * 10**6


def jaeger():
    def tags(attributes):
        return [{"key": key, "value": value} for key, value in attributes.items()]

    ids = {"traceID": TRACE_ID[1:]}
    spans = [
        ids
        | {"spanID": f"{i + 1:x}", "operationName": "step", "processID": "p1", "tags": tags(step)}
        | {"startTime": MICROSECONDS + i, "duration": 9 - 2 * i, "logs": None}
        | {"references": [ids | {"refType": "CHILD_OF", "spanID": "1"}] * (i > 0)}
        for i, step in enumerate(STEPS)
    ]
    spans[2]["tags"] += tags({"error": True, "otel.status_description": "Locked"})
    return {"data": [ids | {"spans": spans, "processes": {"p1": {"serviceName": "shop"}}}]}


def tempo():
    spans = trace(*STEPS)
    [failed] = [s for s in spans if any(p.value.string_value == "TOOL" for p in s.attributes)]
    failed.status.code, failed.status.message = 2, "Locked"
    [batch] = as_json(spans)["resourceSpans"]
    for span in batch["scopeSpans"][0]["spans"]:
        span["traceId"] = base64.b64encode(bytes.fromhex(TRACE_ID)).decode()
    return {
        "batches": [
            {"resource": batch["resource"], "instrumentationLibrarySpans": batch["scopeSpans"]}
        ]
    }


def console():
    provider, printed = TracerProvider(resource=Resource({"service.name": "shop"})), io.StringIO()
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=printed)))
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("step", attributes=STEPS[0]):
        tracer.start_span("step", attributes=STEPS[1]).end()
        with tracer.start_span("step", attributes=STEPS[2]) as span:
            span.record_exception(ValueError("Locked"))
            span.set_status(StatusCode.ERROR)
    return printed.getvalue()


def at(second):
    return f"2026-09-21T14:13:2{second}.000Z"


CONTEXT = {"sessionId": "s-1", "userId": "u-1", "release": "v2", "environment": "staging"}
CONTEXT["metadata"] = {"resourceAttributes": {"service.name": "shop"}}
RUN = {"id": "run-1", "name": "ask", "input": QUESTION, "output": ANSWER} | CONTEXT
OBSERVATIONS = [
    {"id": "g", "traceId": "run-1", "type": "GENERATION", "startTime": at(1), "endTime": at(2)}
    | {"model": "gpt-4o-mini", "input": [{"role": "user", "content": QUESTION}]}
    | {"output": {"role": "assistant", "tool_calls": [STATUS]}}
    | {"usageDetails": {"input": 4, "input_cached_tokens": 6, "output": 0, "total": 10}}
    | {"costDetails": {"total": 1.5e-06}},
    {"id": "t", "traceId": "run-1", "type": "TOOL", "name": STATUS["name"], "startTime": at(3)}
    | {"input": STATUS["arguments"], "level": "ERROR", "statusMessage": "Locked"},
]
SCORE = {"traceId": "run-1", "timestamp": at(9)}
SCORES = [
    SCORE | {"id": "1", "name": "tone", "source": "EVAL", "dataType": "NUMERIC", "value": 0.5},
    SCORE
    | {"id": "2", "name": "helpful", "source": "ANNOTATION", "dataType": "BOOLEAN", "value": 0}
    | {"stringValue": "False", "authorUserId": "ada", "comment": "Too short", "observationId": "g"},
    SCORE
    | {"id": "3", "name": "topic", "source": "API", "dataType": "CATEGORICAL", "value": 2}
    | {"stringValue": "orders"},
]
DOWNLOAD = {"trace": RUN | {"timestamp": at(0), "scores": SCORES}, "observations": OBSERVATIONS}
# Where an export has no traces, each observation repeats its trace's fields.
ROWS = [RUN | {"traceId": "run-1", "type": "SPAN", "startTime": at(0), "endTime": at(5)}]
ROWS += [each | CONTEXT | {"parentObservationId": "run-1"} for each in OBSERVATIONS]


def blob_storage():
    def snake(name):
        return "".join(f"_{c.lower()}" if c.isupper() else c for c in name)

    lines = (json.dumps({snake(key): value for key, value in row.items()}) for row in ROWS)
    return "\n".join(lines).replace("21T14", "21 14").replace(".000Z", ".000000")


def table():
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in ROWS for name in row}))
    writer.writeheader()
    for row in ROWS:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return text.getvalue()


EXPORTS = {
    "jaeger": json.dumps(jaeger()),
    "tempo": json.dumps(tempo()),
    "tempo's second API": json.dumps({"trace": {"resourceSpans": tempo()["batches"]}}),
    "console": console(),
    "langfuse download": json.dumps(DOWNLOAD, indent=2),
    "langfuse API": json.dumps({"data": ROWS, "meta": {}}),
    "langfuse blob storage": blob_storage(),
    "langfuse table": table(),
}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with Local(tmp_path_factory.mktemp("formats")) as collector:
        yield collector


@pytest.fixture
def imported(opened):
    def run(text, query):
        for found in read_requests(io.BytesIO(text.encode())):
            assert not isinstance(found, Problem)
            response = opened.intake.export(found.signal, found.body, as_json=True, is_import=True)
            assert not response.partial_success.error_message
        opened.scoring.flush()
        return rows(opened, query)

    yield run
    opened.call("delete", {"trace_ids": list(opened.ids())})


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_as_the_run_that_it_holds(imported, name):
    query = """SELECT input, output, t.service, t.session_id, span_count, t.input_tokens, t.cost,
        c.name, c.arguments, c.error, (SELECT max(attributes->>'user.id') FROM spans)
        FROM traces t JOIN tool_calls c USING (trace_id)"""
    assert imported(EXPORTS[name], query) == [
        [QUESTION, ANSWER, "shop", "s-1", 3, 10, 1.5e-06, *STATUS.values(), "Locked", "u-1"]
    ]


def test_langfuses_scores_and_labels_are_kept(imported):
    query = """SELECT c.name, score, label, passed, source, author, explanation, kind
        FROM scores c JOIN spans USING (trace_id, span_id) WHERE author IS NOT NULL ORDER BY 1"""
    assert imported(EXPORTS["langfuse download"], query) == [
        ["helpful", 0, "False", False, "human", "ada", "Too short", "llm"],
        ["tone", 0.5, None, None, "llm", "sender", None, "chain"],
        ["topic", None, "orders", None, "code", "sender", None, "chain"],
    ]


def test_the_score_columns_of_a_langfuse_table_are_kept(imported):
    row = RUN | {"timestamp": at(0), "tags": ["beta"], "tone": [0.5], "topic": ["orders"]}
    query = "SELECT name, score, label FROM scores WHERE author IS NOT NULL ORDER BY 1"
    assert imported(json.dumps([row]), query) == [["tone", 0.5, None], ["topic", None, "orders"]]


def test_a_damaged_record_costs_no_other():
    damaged = [ROWS[0] | {"startTime": "yesterday"}, *ROWS[1:]]
    kept, [problem] = read(json.dumps(damaged).encode())
    assert len(kept) == 2 and "yesterday" in problem


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.data())
def test_no_damage_to_an_export_breaks_the_import(data):
    printed = json.JSONDecoder().raw_decode(EXPORTS["console"])[0]
    export = data.draw(st.sampled_from([jaeger(), tempo(), DOWNLOAD, printed]))
    found = list(read_requests(io.BytesIO(json.dumps(mangled(data, export)).encode())))
    assert all(isinstance(each, Problem) or json.loads(each.body) for each in found)


def test_any_other_file_is_refused_in_one_line(tmp_path):
    (tmp_path / "a.jsonl").write_text(f'{{"span": "{KIND}"}}\n' * 40 + "{oops\n")
    done = command("import", "a.jsonl", "--evaluators", "none", cwd=tmp_path)
    [_, refusal] = done.stderr.splitlines()
    assert done.returncode == 2 and "Jaeger, Tempo or Langfuse" in refusal
