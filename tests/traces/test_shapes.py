"""One conversation, as each provider's API spells it."""

import json

import pytest

from spanscore.traces.shapes.documents import read_documents
from spanscore.traces.shapes.messages import read_messages, read_reply
from spanscore.traces.shapes.tools import offered_in

ARGUMENTS = {"id": "7"}
SPELT = json.dumps(ARGUMENTS)
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
CHAT_CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {"id": "c", "type": "function", "function": {"name": "find", "arguments": SPELT}}
    ],
}
RESPONSES_CALL = {
    "type": "function_call",
    "id": "fc",
    "call_id": "c",
    "name": "find",
    "arguments": SPELT,
}
ANTHROPIC_CALL = {
    "role": "assistant",
    "content": [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "tool_use", "id": "c", "name": "find", "input": ARGUMENTS},
    ],
}
GEMINI_CALL = {
    "role": "model",
    "parts": [
        {"text": "Hm.", "thought": True},
        {"functionCall": {"id": "c", "name": "find", "args": ARGUMENTS}},
    ],
}
BEDROCK_CALL = {
    "role": "assistant",
    "content": [{"toolUse": {"toolUseId": "c", "name": "find", "input": ARGUMENTS}}],
}
REQUESTS = {
    "openai chat": {
        "messages": [
            {"role": "developer", "content": "Help."},
            {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url"}]},
            CHAT_CALL,
            {"role": "tool", "tool_call_id": "c", "content": "found"},
        ],
        "tools": [{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}],
    },
    "openai responses": {
        "instructions": "Help.",
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            RESPONSES_CALL,
            {"type": "function_call_output", "call_id": "c", "output": "found"},
        ],
        "tools": [{"type": "function", "name": "find", "parameters": SCHEMA}],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Help."}],
        "messages": [
            {"role": "user", "content": "Hi"},
            ANTHROPIC_CALL,
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "content": "found"}],
            },
        ],
        "tools": [{"name": "find", "input_schema": SCHEMA}],
    },
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            GEMINI_CALL,
            {"role": "user", "parts": [{"functionResponse": {"id": "c", "response": "found"}}]},
        ],
        "config": {
            "system_instruction": "Help.",
            "tools": [{"function_declarations": [{"name": "find", "parameters": SCHEMA}]}],
        },
    },
    "bedrock": {
        "system": [{"text": "Help."}],
        "messages": [
            {"role": "user", "content": [{"text": "Hi"}]},
            BEDROCK_CALL,
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "found"}]}}],
            },
        ],
        "toolConfig": {"tools": [{"toolSpec": {"name": "find", "inputSchema": {"json": SCHEMA}}}]},
    },
}
RESPONSES = {
    "openai chat": {"choices": [{"message": CHAT_CALL}, {"message": CHAT_CALL}]},
    "openai responses": {
        "instructions": "Help.",
        "output": [{"type": "reasoning"}, RESPONSES_CALL],
    },
    "anthropic": {"type": "message", **ANTHROPIC_CALL},
    "gemini": {"candidates": [{"content": GEMINI_CALL}]},
    "bedrock": {"output": {"message": BEDROCK_CALL}},
}


def calls(message):
    return [(call.id, call.name, call.arguments) for call in message.tool_calls]


@pytest.mark.parametrize("api", REQUESTS)
def test_a_request_and_its_response(api):
    messages = read_messages(json.dumps(REQUESTS[api]))
    assert [(m.role, m.text, m.tool_call_id) for m in messages] == [
        ("system", "Help.", None),
        ("user", "Hi", None),
        ("assistant", "", None),
        ("tool", "found", "c"),
    ]
    assert calls(messages[2]) == calls(read_reply(RESPONSES[api])) == [("c", "find", ARGUMENTS)]
    assert [(t.name, t.parameters) for t in offered_in(REQUESTS[api])] == [("find", SCHEMA)]


def test_a_models_own_json_stays_its_text():
    for text in ('{"city": "Oslo"}', "[1, 2]", '{"message": "Hello"}'):
        assert read_reply(text).text == text


@pytest.mark.parametrize(
    "found",
    [
        [{"id": 1, "content": "text"}],
        {"documents": [{"page_content": "text", "metadata": {"id": "1"}}]},
        [[{"lc": 1, "kwargs": {"id": "1", "page_content": "text"}}, 0.5]],
        [{"node": {"id_": "1", "text": "text"}, "score": 0.5}],
    ],
)
def test_documents(found):
    assert [(d.id, d.content) for d in read_documents(json.dumps(found))] == [("1", "text")]
