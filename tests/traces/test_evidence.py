"""Hosted calls, and what is known to be missing from a prompt, a result or an answer."""

import json

import pytest

from support.spans import KIND, agent
from tests.traces.test_answers import ran, raw, saying
from tests.traces.test_assembly import assembled, nest
from tests.traces.test_variants import (
    ANSWER,
    ANSWERED,
    ASKED,
    CHAT,
    FIND,
    QUESTION,
    RESULT,
    calling,
    calls,
    chat,
    spelt,
)

SYSTEM = {"role": "system", "content": "You help shoppers. " * 20}
HITS = [{"title": "Shipping", "text": "Orders ship in a day."}]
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
