"""What counts as the answer, a call and the evidence, and what is known to be missing from them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.traces.model import Event
from spanscore.traces.shapes.printed import read_printed
from support.spans import KIND, agent
from tests.traces.test_assembly import assembled, nest
from tests.traces.test_variants import (
    ANSWER,
    ANSWERED,
    ARGUMENTS,
    ASKED,
    CHAT,
    FIND,
    QUESTION,
    RESULT,
    SCHEMA,
    calling,
    calls,
    chat,
    run,
    spelt,
)

SYSTEM = {"role": "system", "content": "You help shoppers. " * 20}
HITS = [{"title": "Shipping", "text": "Orders ship in a day."}]


def saying(*parts, **fields):
    parts = [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]
    return {"role": "assistant", "parts": parts, **fields}


def raw(response, **request):
    bodies = {"input.value": {"model": "m", "messages": [ASKED], **request}}
    return {KIND: "LLM", **spelt(bodies | {"output.value": response})}


def ran(output, given=ARGUMENTS):
    return {KIND: "TOOL", "tool.name": "find", "input.value": given, "output.value": output}


@pytest.mark.parametrize(
    "text",
    [
        f"<think>It may be lost.</think>\n\n{ANSWER}",
        f"It may be lost.\n</think>\n\n{ANSWER}",
        f"<thinking>Lost?</thinking>\n<answer>{ANSWER}</answer>",
        f"[THINK]Lost?[/THINK]{ANSWER}",
        f"<|channel|>analysis<|message|>Lost?<|end|><|channel|>final<|message|>{ANSWER}<|return|>",
        f"I now can give a great answer\nFinal Answer: {ANSWER}",
        f"[[ ## reasoning ## ]]\nLost?\n\n[[ ## answer ## ]]\n{ANSWER}\n\n[[ ## completed ## ]]",
    ],
)
def test_reasoning_is_not_part_of_a_reply_or_an_answer(text):
    trace = assembled(nest(agent(answer=text), chat([ASKED], saying(text))))
    assert trace.output == trace.model_calls[0].reply.text == ANSWER


@pytest.mark.parametrize(
    "text",
    [
        "Wrap it in <think> and </think>\nto hide it.",
        "The tag `</think>` ends it.",
        "6 times 7.\nFinal Answer: 42",
        "{'total': 3}",
        '{"summary":"Shipped.","confident":true}',
    ],
)
def test_an_answer_that_only_resembles_an_envelope_is_kept(text):
    assert assembled(agent(answer=text)).output == text


@pytest.mark.parametrize(
    "output",
    [
        json.dumps({"raw": ANSWER, "json_dict": None, "tasks_output": []}),
        str({"role": "assistant", "text": ANSWER}),
        str({"input": QUESTION, "output": ANSWER}),
        f"content='{ANSWER}' additional_kwargs={{}} id='run-1'",
        f"{{'messages': [HumanMessage(content='{QUESTION}'), AIMessage(content='{ANSWER}')]}}",
        f"AgentRunResult(output='{ANSWER}', at=datetime.date(2026, 1, 2), by=<a.B object at 0x1>)",
        f"ChatMessage(role=<MessageRole.ASSISTANT: 'assistant'>, content='{ANSWER}')",
        f"RunResult:\n- Last agent: A\n- Final output (str):\n    {ANSWER}\n- 3 new item(s)",
        json.dumps({"messages": [{"source": "a", "models_usage": None, "content": ANSWER}]}),
        json.dumps({"lc": 1, "id": ["langchain_core", "AIMessage"], "kwargs": {"content": ANSWER}}),
    ],
)
def test_an_envelope_is_taken_off_the_answer(output):
    assert assembled(agent(answer=output)).output == ANSWER


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_what_python_prints_is_read_back(value):
    assert read_printed(str({"value": value})) == {"value": value}


def test_a_tools_printed_arguments_and_result_are_read():
    [call] = assembled(ran(str({"ok": False, "error": "Locked"}), str(ARGUMENTS))).tool_calls
    assert (call.arguments, call.error) == (ARGUMENTS, "Locked")


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        (chat([ASKED], {"role": "assistant", "content": ""}), ""),
        (chat([ASKED], saying(" \n")), ""),
        (chat([ASKED], saying()), ""),
        (chat([ASKED], saying("<think>Hmm.</think>")), ""),
        (raw({"choices": [{"message": {"role": "assistant", "content": None}}]}), ""),
        (chat([ASKED]), None),
        (chat([ASKED], {"role": "assistant"}), None),
        (chat([ASKED], saying({"type": "text"})), None),
        (chat([ASKED], saying({"type": "blob", "modality": "image"})), None),
        (chat([{"role": "user", "parts": []}], saying()), None),
        (chat([ASKED], saying()) | {"gen_ai.usage.output_tokens": 400}, None),
        (chat([ASKED], saying()) | {"gen_ai.response.finish_reasons": ["tool_calls"]}, None),
    ],
)
def test_a_blank_reply_is_told_from_one_that_was_not_recorded(step, answer):
    trace = assembled(nest({}, step))
    reply = trace.model_calls[0].reply
    assert (trace.output, reply and reply.text) == (answer, answer)


def test_a_blank_reply_before_a_tools_run_has_lost_its_call():
    assert assembled(nest({}, chat([ASKED], saying()), ran("ok"))).model_calls[0].reply is None


def test_a_state_that_ends_in_a_blank_reply_has_a_blank_answer():
    said = [ASKED, calling() | {"content": "One moment."}, RESULT, ANSWERED | {"content": ""}]
    assert assembled(run({"messages": said})).output == ""


SERVER_CALL = {"type": "server_tool_call", "id": "s", "name": "web_search"}
SERVER_CALL["server_tool_call"] = {"type": "web_search", "query": "7"}
SERVER_RESULT = {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": HITS}
SERVER_USE = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "7"}}
SEALED = {"type": "web_search_tool_result", "tool_use_id": "s"}
SEALED["content"] = [HITS[0] | {"encrypted_content": "Eq0f"}]
MESSAGE = {"type": "message", "role": "assistant", "content": ANSWER}
MCP = {"type": "mcp_call", "id": "m", "name": "ask", "arguments": "{}", "output": "Shipped."}


@pytest.mark.parametrize(
    ("step", "name", "result", "saw_more"),
    [
        (chat([ASKED], saying(SERVER_CALL, SERVER_RESULT, ANSWER)), "web_search", HITS, False),
        (chat([ASKED], saying(SERVER_CALL, ANSWER)), "web_search", None, True),
        (
            raw(
                saying(SERVER_USE, SEALED, ANSWER),
                tools=[{"type": "web_search_20250305", "name": "web_search"}],
            ),
            *("web_search", HITS, True),
        ),
        (
            raw(
                {"output": [{"type": "web_search_call", "id": "w"}, MESSAGE]},
                tools=[{"type": "web_search_preview"}],
            ),
            *("web_search", None, True),
        ),
        (
            raw({"output": [{"type": "file_search_call", "id": "f", "results": HITS}, MESSAGE]}),
            *("file_search", HITS, False),
        ),
        (
            raw({"output": [MCP, MESSAGE]}, tools=[{"type": "mcp", "server_label": "wiki"}]),
            *("ask", "Shipped.", False),
        ),
        (
            raw(
                saying({"executableCode": {}}, {"codeExecutionResult": {"output": "7"}}, ANSWER),
                tools=[{"codeExecution": {}}],
            ),
            *("code_execution", "7", False),
        ),
    ],
)
def test_a_hosted_call_is_read_with_its_result(step, name, result, saw_more):
    trace = assembled(step)
    [call], [span] = trace.tool_calls, trace.model_calls
    assert (call.name, call.hosted, call.result, span.saw_more) == (name, True, result, saw_more)
    assert not span.tools or name in [tool.name for tool in span.tools]
    assert trace.output == ANSWER


def test_a_hosted_call_can_fail():
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    [call] = assembled(raw(saying(SERVER_USE, SEALED | {"content": error}))).tool_calls
    assert "unavailable" in call.error


def test_a_built_in_tool_that_the_application_runs_is_not_hosted():
    item = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    result = {"type": "shell_call_output", "call_id": "c", "output": "a.txt"}
    trace = assembled(nest({}, raw({"output": [item]}), chat([ASKED, item, result], ANSWERED)))
    assert calls(trace) == [("shell", {"commands": ["ls"]}, "a.txt")]
    assert not trace.tool_calls[0].hosted


def test_a_cited_sentence_is_put_together_again():
    cited = {"type": "text", "text": "shipped", "citations": [{"url": "https://example.com"}]}
    assert assembled(raw(saying("It has ", cited, "."))).output == ANSWER


@pytest.mark.parametrize(
    ("step", "saw_more"),
    [
        (chat([ASKED, saying({"type": "reasoning", "content": "Hmm"}, "Hi"), ASKED]), False),
        (
            chat([{"role": "user", "content": [{"text": QUESTION}, {"cachePoint": {"a": 1}}]}]),
            False,
        ),
        (chat([saying({"type": "compaction", "content": "Order 7."}), ASKED]), True),
        (chat([saying({"type": "hologram"}), ASKED]), True),
        (chat([{"type": "item_reference", "id": "m"}, ASKED]), True),
        (chat([{"type": "new_sort_of_item"}, ASKED]), True),
        (chat([ASKED, calling(), RESULT | {"content": "a\n…90 tokens truncated…\nz"}]), True),
        (raw(ANSWERED, config={"cached_content": "caches/1"}), True),
        (raw({"choices": [{"message": ANSWERED}], "citations": ["https://example.com"]}), True),
    ],
)
def test_whether_the_model_saw_more(step, saw_more):
    assert assembled(step).root.saw_more is saw_more


@pytest.mark.parametrize("stated", [{}, {"gen_ai.request.choice.count": 2}])
def test_only_the_first_of_several_choices_counts(stated):
    choices = [calling(call_id=i) | {"finish_reason": "tool_call"} for i in "ab"]
    step = chat([ASKED]) | spelt({"gen_ai.output.messages": choices})
    assert len(assembled(step | stated).tool_calls) == 1
    assert len(assembled(step | {"gen_ai.response.id": "resp_1"}).tool_calls) == 2


def test_a_prompt_is_known_to_be_cut_wherever_the_cut_falls():
    whole = json.dumps([SYSTEM, {"role": "user", "content": "Hello"}, ANSWERED, ASKED])
    for size in range(100, len(whole)):
        trace = assembled(nest(agent(QUESTION), CHAT | {"gen_ai.input.messages": whole[:size]}))
        [call] = trace.model_calls
        assert call.saw_more
        assert (call.messages[0].role, call.messages[-1].text) == ("system", QUESTION)


@pytest.mark.parametrize(
    ("output", "cut"),
    [
        (json.dumps(HITS * 9)[:300], True),
        (("word " * 300)[:1024], True),
        ("The first page.\n\n[Output truncated: 9,000 more characters]", True),
        ("The first page... (120 more lines)", True),
        ("The table was truncated on Monday.", False),
        ("word " * 300, False),
        (json.dumps(HITS * 9), False),
    ],
)
def test_whether_a_result_was_cut(output, cut):
    assert assembled(ran(output)).tool_calls[0].cut is cut


def test_an_unusual_limit_shows_in_values_of_one_length():
    trace = assembled(nest(agent(answer="a " * 150), ran("b " * 150)))
    assert trace.output_cut and trace.tool_calls[0].cut


def test_arguments_and_schemas_that_were_cut_are_unknown():
    long = json.dumps(FIND | {"description": "word " * 50})[:150]
    offer = {KIND: "LLM", "llm.tools.0.tool.json_schema": long}
    assert [(t.name, t.parameters) for t in assembled(offer).root.tools] == [("find", None)]
    assert calls(assembled(ran("ok", long))) == [("find", None, "ok")]


@pytest.mark.parametrize(
    ("step", "cut"),
    [
        (chat([ASKED], saying("It has", finish_reason="stop")), False),
        (chat([ASKED], saying("It has", finish_reason="length")), True),
        (
            chat([ASKED], saying("It has")) | {"gen_ai.response.finish_reasons": ["MAX_TOKENS"]},
            True,
        ),
        (raw(saying("It has", stop_reason="max_tokens")), True),
        (raw({"output": [saying("It has")], "incomplete_details": {"reason": "max_tokens"}}), True),
        (agent(answer=json.dumps({"answer": "It has" + " " * 200})[:150]), True),
    ],
)
def test_whether_the_answer_was_cut(step, cut):
    trace = assembled(step)
    assert (trace.output.strip(), trace.output_cut) == ("It has", cut)


@pytest.mark.parametrize("name", ["set_model_response", "json_tool_call", "StructuredOutput"])
def test_a_tool_that_carries_the_answer_is_not_a_call(name):
    trace = assembled(nest({}, chat([ASKED], calling(name)), ran("ok") | {"tool.name": name}))
    assert (calls(trace), json.loads(trace.output)) == ([], ARGUMENTS)


def test_langchains_calls_among_extras_and_results_under_the_tools_name():
    reply = {"role": "assistant", "content": "", "additional_kwargs": calling()}
    later = chat([ASKED, reply, {"role": "find", "content": "shipped"}], ANSWERED)
    trace = assembled(nest({}, chat([ASKED], reply), later))
    assert calls(trace) == [("find", ARGUMENTS, "shipped")]


@pytest.mark.parametrize(
    "prompt",
    [
        f"system: Be brief.\nuser: {QUESTION}",
        f"System: Be brief.\nHuman: Hi\nAI: Hello\nHuman: {QUESTION}\nAI:",
        f"<|im_start|>user\n{QUESTION}<|im_end|>\n<|im_start|>assistant\n",
    ],
)
def test_a_prompt_that_was_joined_into_one_text(prompt):
    assert assembled(CHAT | {"gen_ai.prompt": prompt}).input == QUESTION


def test_content_that_agentcore_moved_to_a_log_record():
    def moved(role, given, made):
        said = {"role": "assistant", "content": {"message": made}}
        asked = {"role": role, "content": {"content": json.dumps(given)}}
        body = {"input": {"messages": [asked]}, "output": {"messages": [said]}}
        return [Event("strands.telemetry.tracer", body=body)]

    tool = nest({"gen_ai.tool.name": "find"}, events=moved("tool", ARGUMENTS, '[{"text": "ok"}]'))
    root = {"gen_ai.operation.name": "invoke_agent"}
    trace = assembled(nest(root, tool, events=moved("user", [{"text": QUESTION}], ANSWER)))
    assert (trace.input, trace.output) == (QUESTION, ANSWER)
    assert calls(trace) == [("find", ARGUMENTS, "ok")]


def test_any_agents_model_call():
    made = {"gen_ai.output": [{"tool.name": "find", "tool.args": json.dumps(ARGUMENTS)}]}
    trace = assembled(chat([ASKED]) | {"gen_ai.operation.name": "call_llm"} | spelt(made))
    assert (trace.input, calls(trace)) == (QUESTION, [("find", ARGUMENTS, None)])


def test_a_tool_span_may_hold_its_whole_definition():
    defined = spelt({"tool.json_schema": {"type": "function", "function": FIND}})
    assert assembled(ran("ok") | defined).root.definition.parameters == SCHEMA
