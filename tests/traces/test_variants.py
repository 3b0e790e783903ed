"""What tracers send for streams, structured answers and other usage that no capture holds."""

import json

import pytest

from spanscore.traces.assembly import assemble
from spanscore.traces.gaps import notes_on
from spanscore.traces.model import Event, Span
from support.spans import KIND
from tests.traces.test_assembly import assembled, nest

QUESTION, ANSWER = "Where is order 7?", "It has shipped."
ARGUMENTS = {"id": "7"}
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
FIND = {"name": "find", "parameters": SCHEMA}
ASKED = {"role": "user", "content": QUESTION}
ANSWERED = {"role": "assistant", "content": ANSWER}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "shipped"}
CHAT = {"gen_ai.operation.name": "chat"}
LOGFIRE = {"logfire.msg_template": "step"}
SDK = "com.anthropic.sdk.python"


def spelt(values):
    return {key: json.dumps(value) for key, value in values.items()}


def calling(name="find", arguments=ARGUMENTS, call_id="c"):
    call = {"id": call_id, "name": name, "arguments": arguments}
    return {"role": "assistant", "tool_calls": [call]}


def chat(messages=None, reply=None, tokens=None, response_id=None):
    content = {"gen_ai.input.messages": messages, "gen_ai.output.messages": reply and [reply]}
    usage = {"gen_ai.usage.input_tokens": tokens, "gen_ai.response.id": response_id}
    given = spelt({key: value for key, value in content.items() if value})
    return CHAT | given | {key: value for key, value in usage.items() if value}


def run(output, given=QUESTION):
    return {KIND: "CHAIN", **spelt({"input.value": given, "output.value": output})}


def overlapping(*reports):
    """Model spans side by side, from pairs of a scope and attributes."""
    spans = [
        Span("t", f"s{i}", "root", scope=scope, attributes=attributes, start_ns=i, end_ns=50)
        for i, (scope, attributes) in enumerate(reports, 1)
    ]
    return assemble([Span("t", "root", end_ns=99), *spans])


def calls(trace):
    return [(call.name, call.arguments, call.result) for call in trace.tool_calls]


def test_a_stream_that_is_logged_after_its_request_counts_once():
    request = nest(chat([ASKED]), nest(chat(tokens=10, response_id="r"), scope=SDK))
    trace = assembled(nest({}, request, chat([ASKED], ANSWERED, 10, "r")))
    assert (len(trace.model_calls), trace.input_tokens, trace.output) == (1, 10, ANSWER)


def test_two_reports_without_content_are_joined_by_their_response():
    report = chat(tokens=10, response_id="r")
    trace = overlapping(("outer", report | {"gen_ai.usage.output_tokens": 1}), (SDK, report))
    assert trace.input_tokens == 10


def test_calls_that_share_a_mocks_id_stay_apart():
    steps = chat([ASKED], calling(), 10, "r"), chat([ASKED], ANSWERED, 10, "r")
    assert assembled(nest({}, *steps)).input_tokens == 20


def test_two_tracers_of_concurrent_calls_may_disagree_on_ids():
    other = {"id": "8"}
    trace = overlapping(
        ("outer", chat([ASKED], calling(), 10)),
        ("outer", chat([ASKED], calling(arguments=other), 20)),
        ("inner", chat([ASKED], calling(call_id="fc"), 10)),
        ("inner", chat([ASKED], calling(arguments=other, call_id="fd"), 20)),
    )
    assert [call.arguments for call in trace.tool_calls] == [ARGUMENTS, other]
    assert trace.input_tokens == 30


@pytest.mark.parametrize("lost", [None, "<anthropic.Stream object at 0x7f00>"])
def test_a_lost_reply_is_found_in_the_next_request(lost):
    first = chat([ASKED], tokens=10) | {"output.value": lost}
    aside = chat([{"role": "user", "content": "A sub-agent's task"}], ANSWERED)
    trace = assembled(nest({}, first, aside, chat([ASKED, calling(), RESULT], ANSWERED)))
    assert calls(trace) == [("find", ARGUMENTS, "shipped")]


def test_a_retry_does_not_lend_its_reply_to_the_attempt_before():
    steps = chat([ASKED], tokens=10), chat([ASKED], calling()), chat([ASKED, calling(), RESULT])
    assert len(assembled(nest({}, *steps)).tool_calls) == 1


def test_an_exchange_that_the_tracer_left_out_of_the_history():
    ran = {KIND: "TOOL", "tool.name": "find", "output.value": "shipped"}
    trace = assembled(nest({}, chat([ASKED], calling()), ran, chat([ASKED], ANSWERED)))
    history = [(message.role, message.text) for message in trace.model_calls[1].messages]
    assert history == [("user", QUESTION), ("assistant", ""), ("tool", "shipped")]


def test_a_result_that_was_not_recorded_is_not_made_up():
    ran = {KIND: "TOOL", "tool.name": "find"}
    trace = assembled(nest({}, chat([ASKED], calling()), ran, chat([ASKED], ANSWERED)))
    assert [message.role for message in trace.model_calls[1].messages] == ["user", "assistant"]


def test_a_result_that_is_sent_without_its_history():
    trace = assembled(nest({}, chat([ASKED], calling()), chat([RESULT], ANSWERED)))
    assert calls(trace) == [("find", ARGUMENTS, "shipped")]


@pytest.mark.parametrize(
    "output",
    [
        ["It has", " shipped."],
        [{"type": "token", "text": "It has"}, {"type": "token", "text": " shipped."}],
        'data: {"delta": "It has"}\n\ndata: {"delta": " shipped."}\n\n',
        {"response_gen": "<generator object>", "response_txt": None},
        json.dumps({"choices": [{"message": ANSWERED}]}),
    ],
)
def test_a_run_that_streams_or_passes_on_the_reply(output):
    assert assembled(nest(run(output), chat([ASKED], ANSWERED))).output == ANSWER


def test_a_span_that_leaves_both_sides_blank_gives_no_answer():
    assert assembled(nest(run("", ""), chat([ASKED], ANSWERED))).output == ANSWER


def test_a_list_of_the_applications_own_is_the_answer():
    assert assembled(nest(run(["It", "7"]), chat([ASKED], ANSWERED))).output == '["It","7"]'


def test_an_earlier_turns_answer_is_not_this_ones():
    state = {"messages": [ASKED, ANSWERED, ASKED, calling()]}
    assert assembled(nest(run(state), chat([ASKED], calling()))).output is None


def test_a_thought_is_not_part_of_the_answer():
    reasoning = json.dumps({"id": "rs", "type": "reasoning"})
    parts = [reasoning, f"Thought: I know enough.\nAnswer: {ANSWER}"]
    reply = {"role": "assistant", "parts": [{"type": "text", "content": text} for text in parts]}
    assert assembled(chat([ASKED], reply)).output == ANSWER


def test_the_question_among_unnamed_arguments():
    given = {"args": ["3f2b8c1e-9d4a-4f6b-8a7c-1e2d3c4b5a69", QUESTION], "kwargs": {}}
    assert assembled(run(ANSWER, given)).input == QUESTION


def test_the_question_of_a_streamed_chain_comes_with_its_output():
    entity = {
        "traceloop.entity.input": {"inputs": {"input": ""}, "kwargs": {}},
        "traceloop.entity.output": {"outputs": ANSWER, "kwargs": {"inputs": QUESTION}},
    }
    assert assembled({"traceloop.span.kind": "workflow", **spelt(entity)}).input == QUESTION


def test_langchains_output_type_is_not_a_call():
    state = {"messages": [ASKED], "structured_response": ARGUMENTS}
    trace = assembled(nest(run(state), chat([ASKED], calling("Order"))))
    assert (calls(trace), json.loads(trace.output)) == ([], ARGUMENTS)


def test_strands_output_type_is_not_a_call():
    ran = {"gen_ai.tool.name": "Order", "gen_ai.tool.description": "A StructuredOutputTool"}
    trace = assembled(nest({}, chat([ASKED], calling("Order")), ran))
    assert (calls(trace), json.loads(trace.output)) == ([], ARGUMENTS)


def test_a_router_that_returns_its_arguments_still_made_a_call():
    assert len(assembled(nest(run(ARGUMENTS), chat([ASKED], calling()))).tool_calls) == 1


def test_positional_arguments_take_their_names_from_the_schema():
    given = {"input.value": {"args": ["7"], "kwargs": {}}, "tool.parameters": SCHEMA}
    trace = assembled({KIND: "TOOL", "tool.name": "find", **spelt(given)})
    assert calls(trace) == [("find", ARGUMENTS, None)]


def test_empty_arguments_that_flattening_left_out():
    flat = {"llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "find"}
    trace = assembled({KIND: "LLM", **flat, **spelt({"output.value": calling(arguments="{}")})})
    assert calls(trace) == [("find", {}, None)]


def test_a_streamed_block_keeps_its_arguments_apart():
    block = {"type": "tool_use", "name": "find", "input": {}, "partial_json": '{"id": "7"}'}
    trace = assembled(chat([ASKED], {"role": "assistant", "content": [block]}))
    assert calls(trace) == [("find", ARGUMENTS, None)]


def test_a_langchain_result_names_its_call():
    reply = calling()
    reply["tool_calls"] += calling(arguments={"id": "8"}, call_id="d")["tool_calls"]
    output = {"type": "tool", "content": "lost", "tool_call_id": "d"}
    ran = {KIND: "TOOL", "tool.name": "find", **spelt({"output.value": output})}
    trace = assembled(nest({}, chat([ASKED], reply), ran))
    assert [call.result for call in trace.tool_calls] == [None, "lost"]


def test_a_step_that_builds_a_request_is_not_a_call():
    built = {KIND: "LLM", **spelt({"output.value": {"messages": ["Message()"], "tools": []}})}
    assert len(assembled(nest({}, built, chat([ASKED], ANSWERED))).model_calls) == 1


def test_langfuse_lists_tools_as_messages_and_tokens_in_shares():
    offer = {"role": "tool", "content": {"type": "function", "function": FIND}}
    usage = {"input": 10, "input_cache_read": 90, "output": 5, "output_reasoning": 20, "total": 125}
    given = {"input": [ASKED, offer], "output": ANSWERED, "usage_details": usage}
    observation = {f"langfuse.observation.{key}": value for key, value in spelt(given).items()}
    [call] = assembled({"langfuse.observation.type": "generation", **observation}).model_calls
    assert [(tool.name, tool.parameters) for tool in call.tools] == [("find", SCHEMA)]
    assert [message.role for message in call.messages] == ["user"]
    assert (call.input_tokens, call.output_tokens, call.usage["cache_read"]) == (100, 25, 90)


def test_mlflow_may_leave_the_model_schemas_and_cache_to_the_raw_bodies():
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    given = {
        "mlflow.spanType": "CHAT_MODEL",
        "mlflow.spanOutputs": ANSWERED | {"model": "claude-haiku-4-5", "usage": usage},
        "mlflow.chat.tokenUsage": {"input_tokens": 10, "output_tokens": 5},
        "mlflow.chat.tools": [{"name": "find"}],
        "invocation_params": {"tools": [FIND]},
    }
    [call] = assembled(spelt(given)).model_calls
    assert (call.model, call.input_tokens, call.usage["cache_read"]) == (
        "claude-haiku-4-5",
        100,
        90,
    )
    assert call.tools[0].parameters == SCHEMA


def test_logfires_spans_for_the_agents_sdk():
    events = [{"event.name": f"gen_ai.{m['role']}.message", **m} for m in (ASKED, calling())]
    model = spelt({"model_settings": {}, "events": events, "response": {"tools": [FIND]}})
    ran = {"name": "find", "input": json.dumps(ARGUMENTS), "output": "shipped", "mcp_data": "null"}
    trace = assembled(nest({}, LOGFIRE | CHAT | model, LOGFIRE | ran))
    assert calls(trace) == [("find", ARGUMENTS, "shipped")]
    assert [(span.kind, span.tools[0].name) for span in trace.routers] == [("llm", "find")]


def test_early_logfire_wraps_anthropics_arguments():
    response = {"message": calling(arguments={"input": ARGUMENTS})}
    bodies = spelt({"request_data": {"messages": [ASKED]}, "response_data": response})
    trace = assembled(nest(LOGFIRE | bodies, scope="logfire.anthropic"))
    assert (trace.input, calls(trace)) == (QUESTION, [("find", ARGUMENTS, None)])
    assert assembled(bodies).root.kind == "other"


def gemini(role, **part):
    return {"role": role, "parts": [part]}


def test_an_early_adk_call_stays_open_over_its_hand_off():
    def call_llm(contents, reply):
        bodies = {"llm_request": {"contents": contents}, "llm_response": {"content": reply}}
        named = {f"gcp.vertex.agent.{key}": value for key, value in spelt(bodies).items()}
        return named | {"gen_ai.usage.input_tokens": 10}

    asked = gemini("user", text=QUESTION)
    transfer = gemini("model", function_call={"name": "transfer", "args": {}})
    context = gemini("user", text="For context:\n[support] called transfer")
    ran = {"gen_ai.tool.name": "transfer", "gcp.vertex.agent.tool_call_args": "{}"}
    second = call_llm([asked, context], gemini("model", text=ANSWER))
    trace = assembled(nest({}, nest(call_llm([asked], transfer), ran, nest({}, second))))
    assert (trace.input, trace.output, trace.input_tokens) == (QUESTION, ANSWER, 20)
    assert [m.text for m in trace.model_calls[1].messages if m.role == "user"] == [QUESTION]


def test_a_tool_span_that_holds_geminis_whole_response():
    output = {"id": "c", "name": "find", "response": {"result": "shipped"}}
    trace = assembled({KIND: "TOOL", "tool.name": "find", **spelt({"output.value": output})})
    assert calls(trace) == [("find", None, {"result": "shipped"})]


def test_messages_without_their_text_are_not_the_question():
    outline = [{"role": "user", "parts": [{"type": "text"}]}]
    assert assembled(spelt({"pydantic_ai.all_messages": outline})).input is None


def test_a_log_record_that_holds_geminis_message():
    record = Event("gen_ai.user.message", body={"content": gemini("user", text=QUESTION)})
    assert assembled(nest(CHAT, events=[record])).input == QUESTION


def test_an_abridged_event_does_not_hide_the_spans_schemas():
    key = "gen_ai.tool.definitions"
    event = Event("gen_ai.client.inference.operation.details", {key: [{"name": "find"}]})
    trace = assembled(nest(CHAT | spelt({key: [FIND]}), events=[event]))
    assert trace.root.tools[0].parameters == SCHEMA


@pytest.mark.parametrize(
    ("scope", "attributes", "setting"),
    [
        (SDK, {}, "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE"),
        ("opentelemetry.instrumentation.openai.v1", {}, "TRACELOOP_TRACE_CONTENT"),
        ("pydantic-ai", chat(reply=calling(arguments=None)), "include_content"),
        ("", {"traceloop.workflow.name": "agent"}, "TRACELOOP_TRACE_CONTENT"),
        ("", {"gcp.vertex.agent.llm_request": "{}"}, "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"),
        ("", {}, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
    ],
)
def test_advice_names_the_tracers_own_switch(scope, attributes, setting):
    hidden = [Event("gen_ai.user.message", body={"content": "<elided>"})]
    trace = assembled(nest(CHAT | attributes, scope=scope, events=hidden))
    [note] = notes_on(trace)
    assert setting in note
    assert trace.input is None
