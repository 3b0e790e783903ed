"""A run repeats its history in every model span. It is read once, and reads the same."""

import json
import random

import pytest

from spanscore.traces import repeats
from support.spans import KIND, STATUS, TOOLS, agent, llm, tool
from tests.traces.test_assembly import assembled, nest

CALL = {"id": "c1", "function": {"name": "order_status", "arguments": '{"order_number": "1"}'}}
MESSAGES = [
    {"role": "user", "content": "Where is my order?"},
    {"role": "assistant", "content": "<think>Look it up.</think><answer>Final Answer: no</answer>"},
    {"role": "assistant", "content": "It has"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "rows [truncated]"},
    {"role": "tool", "tool_call_id": "c1", "content": '{"rows": 1}'},
    {"type": "unknown"},
]


def flattened(messages):
    step = llm(STATUS)
    for n, message in enumerate(messages):
        at = f"llm.input_messages.{n}.message"
        step |= {f"{at}.{key}": text for key, text in message.items() if key != "tool_calls"}
        if "tool_calls" in message:
            step[f"{at}.tool_calls.0.tool_call.function.name"] = "order_status"
    return step


def as_request(messages, **fields):
    body = {"model": "m", "messages": messages, "tools": TOOLS * 4, **fields}
    return {KIND: "LLM", "input.value": json.dumps(body), "output.value": "Done."}


def as_genai(messages, cut=None):
    return {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(messages)[:cut]}


@pytest.mark.parametrize("form", [flattened, as_request, as_genai])
def test_spans_share_the_messages_that_they_repeat(form):
    history = [{"role": "user", "content": f"Question {n}"} for n in range(20)]
    trace = assembled(nest(agent(), *(form(history[n : n + 10]) for n in range(10))))
    prompts = [span.messages for span in trace.spans[1:]]
    assert [m.text for m in prompts[-1]] == [each["content"] for each in history[9:19]]
    assert len({id(message) for prompt in prompts for message in prompt}) == 19


@pytest.mark.parametrize("seed", range(10))
def test_what_one_span_says_of_a_message_does_not_reach_another(seed, monkeypatch):
    rng = random.Random(seed)
    forms = [
        flattened,
        as_request,
        as_genai,
        lambda messages: as_request(messages, finish_reason="length", citations=["a"]),
        lambda messages: as_genai(messages, -rng.randrange(2, 90)),
    ]
    run = nest(agent(), *(rng.choice(forms)(rng.choices(MESSAGES, k=12)) for _ in range(30)))
    shared = assembled(run)
    monkeypatch.setattr(repeats, "_FEW", 1000)
    assert shared == assembled(run)


def test_a_long_runs_results_find_their_calls_past_calls_that_never_ran():
    calls = [{"name": "read", "arguments": {"page": n}} for n in range(300)]
    steps = [[llm(call), tool(call, f"text {n}")][: 1 + n % 2] for n, call in enumerate(calls)]
    trace = assembled(nest(agent(), *(span for step in steps for span in step)))
    assert [call.result for call in trace.tool_calls] == [
        f"text {n}" if n % 2 else None for n in range(300)
    ]
