"""What counts as the question, the answer and a call, among all that a tracer records."""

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
