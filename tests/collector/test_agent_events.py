"""Coding agents' log events become traces. Their captures are replayed with all the others."""

import json

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanscore.collector.agent_events import AgentTurns
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.traces.gaps import notes_on
from support.local_collector import Local
from support.spans import pairs
from tests.captures.recording.coding_agents import (
    PASSED,
    TURNS,
    claude_code,
    claude_codes_own_spans,
    codex,
    gemini_cli,
    logs_of,
)
from tests.traces.test_assembly import assembled, nest
from tests.traces.test_variants import calls, spelt

AGENTS = [claude_code, gemini_cli, codex]
QUESTION, COMMAND, ANSWER = TURNS[0]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with Local(tmp_path_factory.mktemp("agents")) as collector:
        yield collector


@pytest.fixture
def collector(opened):
    yield opened
    if ids := list(opened.ids()):
        opened.call("delete", {"trace_ids": ids})


def send(collector, *requests):
    for request in requests:
        signal = LOGS if isinstance(request, LOGS.request) else TRACES
        response = collector.intake.export(signal, request.SerializeToString())
    collector.scoring.flush()
    return response


def rows(collector, query):
    return [list(row) for row in collector.queries.run(query).rows]


def one_by_one(logs):
    for record in logs.resource_logs[0].scope_logs[0].log_records:
        yield LOGS.request(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])


def spans_of(*requests):
    turns = AgentTurns()
    made = (resource for logs in requests for resource in turns.spans_for(logs).resource_spans)
    return [span for resource in made for span in resource.scope_spans[0].spans]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_spans_do_not_depend_on_batches_or_on_being_sent_again(agent):
    whole = spans_of(*logs_of(agent))
    assert spans_of(*(each for logs in logs_of(agent) for each in one_by_one(logs))) == whole
    assert spans_of(*logs_of(agent), *logs_of(agent)) == whole * 2
    assert len({span.trace_id for span in whole}) == 2


@pytest.mark.parametrize(
    ("agent", "dollars", "setting"),
    [
        (claude_code, 0.012, "OTEL_LOG_USER_PROMPTS"),
        (gemini_cli, 0.00855, "GEMINI_TELEMETRY_LOG_PROMPTS"),
        (codex, 0.0057, "log_user_prompt"),
    ],
)
def test_a_turn_without_content_has_its_cost_and_names_the_switch(
    collector, agent, dollars, setting
):
    hidden = ("prompt", "response", "response_text", "gen_ai.input.messages")
    send(collector, *logs_of(agent, TURNS[:1], hidden))
    [[cost, session, [note]]] = rows(collector, "SELECT cost, session_id, notes FROM traces")
    assert (cost, session[:7]) == (pytest.approx(dollars), "session") and setting in note


def test_a_turn_is_exported_and_deleted_whole(collector):
    send(collector, *logs_of(codex))
    query = "SELECT trace_id, input, output, span_count FROM traces ORDER BY start_time"
    before = rows(collector, query)
    collector.move_out_and_in(*([Span(trace_id=bytes.fromhex(i))] for i in collector.ids()))
    assert rows(collector, query) == before
    collector.call("delete", {"trace_ids": list(collector.ids())})
    assert collector.tables_with("linter") == set()


def test_words_before_a_tool_are_not_the_answer(collector):
    send(collector, *list(one_by_one(next(logs_of(claude_code))))[:5])
    assert rows(collector, "SELECT input, output FROM traces") == [[QUESTION, None]]


def test_claude_codes_events_complete_its_own_spans(collector):
    logs = next(logs_of(claude_code))
    send(collector, claude_codes_own_spans(logs), logs)
    assert rows(collector, "SELECT input, output, input_tokens, cost, span_count FROM traces") == [
        [QUESTION, ANSWER, 18_010, 0.008, 5]
    ]
    assert rows(collector, "SELECT name, arguments, result FROM tool_calls") == [
        ["Bash", {"command": COMMAND}, PASSED]
    ]


def test_claude_codes_tool_fails_in_a_span_of_its_own():
    failed = {"span.type": "tool.execution", "success": False, "error": "ShellError"}
    ran = {"span.type": "tool", "tool_name": "Bash", "full_command": COMMAND}
    [call] = assembled(nest(ran, failed)).tool_calls
    assert (call.arguments, call.error) == ({"command": COMMAND}, "ShellError")


def test_another_senders_span_type_is_not_claude_codes():
    span = assembled({"span.type": "web", "model": "T", "input_tokens": 3}).root
    assert (span.kind, span.convention, span.input_tokens) == ("other", None, None)


def test_gemini_clis_own_spans():
    def step(operation, given, made, **more):
        content = spelt({"gen_ai.input.messages": given, "gen_ai.output.messages": made})
        named = {"gen_ai.operation.name": operation, "gen_ai.agent.name": "gemini-cli"}
        return named | content | {f"gen_ai.{key}": value for key, value in more.items()}

    def said(*parts):
        return [{"role": "model", "parts": [part]} for part in parts]

    asked, call = (
        [{"role": "user", "parts": [{"text": QUESTION}]}],
        {"name": "run", "args": {"a": 1}},
    )
    parts = [{"functionResponse": {"response": {"output": PASSED}}}]
    used = {"request.model": "gemini-2.5-pro", "usage.input_tokens": 9, "usage.output_tokens": 1}
    steps = [
        step("llm_call", asked, said({"functionCall": call}), **used),
        step("tool_call", call, {"response": {"responseParts": parts}}, **{"tool.name": "run"}),
        step("llm_call", asked, [*said({"text": ANSWER[:5]}, {"text": ANSWER[5:]}), None], **used),
    ]
    trace = assembled(
        nest({"gen_ai.operation.name": "user_prompt", "gen_ai.input.messages": QUESTION}, *steps)
    )
    assert [span.kind for span in trace.spans] == ["agent", "llm", "tool", "llm"]
    assert (trace.input, trace.output, calls(trace)) == (
        QUESTION,
        ANSWER,
        [("run", {"a": 1}, PASSED)],
    )
    assert (trace.input_tokens, trace.cost) == (18, None)
    [note] = notes_on(assembled({"gen_ai.operation.name": "llm_call"}))
    assert "GEMINI_TELEMETRY_TRACES_ENABLED" in note


def test_an_evaluation_that_names_no_trace_is_rejected_visibly(collector):
    given = {"gen_ai.evaluation.name": "tone", "gen_ai.response.id": "r"}
    record = {"event_name": "gen_ai.evaluation.result", "attributes": pairs(given)}
    logs = LOGS.request(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])
    assert "no trace id" in send(collector, logs).partial_success.error_message
    assert "gen_ai.response.id" in json.dumps(rows(collector, "SELECT reason FROM rejections"))
