"""A scripted model that speaks the OpenAI, Anthropic and Gemini HTTP APIs."""

import itertools
import json
from dataclasses import dataclass

from loopback import serve
from scenarios import POLICIES, Call, Reply


@dataclass
class Turn:
    """One model call: the scripted reply, and what the mock saw and reported."""

    number: int
    text: str | None
    calls: list[Call]
    tools_offered: list[str]

    @property
    def input_tokens(self) -> int:
        return 1103 + 37 * self.number

    @property
    def output_tokens(self) -> int:
        return 211 + 7 * self.number

    def calls_by_id(self, prefix: str) -> dict[str, Call]:
        return {f"{prefix}_{self.number:02}{i}": call for i, call in enumerate(self.calls)}


class MockModel:
    def __init__(self):
        self.pending: list[Reply] = []
        self.turns: list[Turn] = []
        self._numbers = itertools.count(1)
        self.url = serve(self._respond)

    def _respond(self, path: str, body: bytes) -> tuple[str, bytes]:
        request = json.loads(body)
        if path.endswith("/embeddings"):
            return as_json(embeddings(request))
        reply = self.pending.pop(0)
        text, calls = (reply, []) if isinstance(reply, str) else (None, reply)
        turn = Turn(next(self._numbers), text, calls, offered_names(request))
        self.turns.append(turn)
        if path.endswith("/chat/completions"):
            return openai_reply(request, turn)
        if path.endswith("/responses"):
            return responses_reply(request, turn)
        if "/messages" in path:
            return anthropic_reply(request, turn)
        return gemini_reply(turn, streamed="streamGenerateContent" in path)


def as_json(value: dict) -> tuple[str, bytes]:
    return "application/json", json.dumps(value).encode()


def as_events(events: list[dict]) -> tuple[str, bytes]:
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "text/event-stream", stream.encode()


def offered_names(request: dict) -> list[str]:
    return [
        declaration["name"]
        for tool in request.get("tools", [])
        for declaration in tool.get("functionDeclarations") or [tool.get("function", tool)]
    ]


def embeddings(request: dict) -> dict:
    """Return vectors that rank the policies in their listed order for any query."""
    texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
    ranks = [POLICIES.index(text) if text in POLICIES else 0 for text in texts]
    data = [
        {"object": "embedding", "index": i, "embedding": [1.0, float(rank)]}
        for i, rank in enumerate(ranks)
    ]
    usage = {"prompt_tokens": 0, "total_tokens": 0}
    return {"object": "list", "model": request["model"], "data": data, "usage": usage}


def openai_reply(request: dict, turn: Turn) -> tuple[str, bytes]:
    calls = [
        {
            "id": call_id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for call_id, call in turn.calls_by_id("call").items()
    ]
    head = {"id": f"chatcmpl-{turn.number}", "created": 1_700_000_000, "model": request["model"]}
    message = {"role": "assistant", "content": turn.text}
    finish = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {
        "prompt_tokens": turn.input_tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": turn.input_tokens + turn.output_tokens,
    }
    if not request.get("stream"):
        choice = finish | {"message": message | ({"tool_calls": calls} if calls else {})}
        return as_json(head | {"object": "chat.completion", "choices": [choice], "usage": usage})

    deltas = [message, *({"tool_calls": [call | {"index": i}]} for i, call in enumerate(calls))]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [finish | {"delta": {}}]})
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    head["object"] = "chat.completion.chunk"
    lines = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines).encode()


def responses_reply(request: dict, turn: Turn) -> tuple[str, bytes]:
    text = {"type": "output_text", "text": turn.text, "annotations": []}
    items = [
        {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": call.name}
        | {"arguments": json.dumps(call.arguments), "status": "completed"}
        for call_id, call in turn.calls_by_id("call").items()
    ] or [
        {"type": "message", "id": f"msg_{turn.number}", "role": "assistant", "content": [text]}
        | {"status": "completed"}
    ]
    items.insert(0, {"type": "reasoning", "id": f"rs_{turn.number}", "summary": []})
    echoed = ("model", "instructions", "previous_response_id")
    head = {key: request.get(key) for key in echoed} | {"tools": request.get("tools", [])}
    head |= {"id": f"resp_{turn.number}", "object": "response", "created_at": 1_700_000_000}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto"}
    usage = {
        "input_tokens": turn.input_tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": turn.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": turn.input_tokens + turn.output_tokens,
    }
    response = head | {"status": "completed", "output": items, "usage": usage}
    if not request.get("stream"):
        return as_json(response)

    events = [("created", {"response": head | {"status": "in_progress", "output": []}})]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        empty = {key: type(item[key])() for key in item.keys() & {"content", "arguments"}}
        events.append(("output_item.added", at | {"item": item | empty}))
        if "content" in item:
            events.append(("content_part.added", at | {"part": text | {"text": ""}}))
            events.append(("output_text.delta", at | {"delta": turn.text, "logprobs": []}))
        elif "arguments" in item:
            events.append(("function_call_arguments.delta", at | {"delta": item["arguments"]}))
        events.append(("output_item.done", at | {"item": item}))
    events.append(("completed", {"response": response}))
    return as_events(
        [
            {"type": f"response.{name}", "sequence_number": number, **event}
            for number, (name, event) in enumerate(events)
        ]
    )


def anthropic_reply(request: dict, turn: Turn) -> tuple[str, bytes]:
    blocks = [
        {"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments}
        for call_id, call in turn.calls_by_id("toolu").items()
    ]
    blocks.insert(0, {"type": "text", "text": turn.text or "Let me check."})
    head = {"id": f"msg_{turn.number}", "type": "message", "role": "assistant"}
    head["model"] = request["model"]
    stop = {"stop_reason": "tool_use" if turn.calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens}
    if not request.get("stream"):
        return as_json(head | stop | {"content": blocks, "usage": usage})

    start = head | {"content": [], "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": turn.output_tokens}},
        {"type": "message_stop"},
    ]
    return as_events(events)


def gemini_reply(turn: Turn, streamed: bool) -> tuple[str, bytes]:
    def chunk(parts: list[dict], **end: str) -> dict:
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **end}
        return {"candidates": [candidate], "modelVersion": "gemini-2.5-flash"}

    calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in turn.calls]
    usage = {
        "promptTokenCount": turn.input_tokens,
        "candidatesTokenCount": turn.output_tokens,
        "totalTokenCount": turn.input_tokens + turn.output_tokens,
    }
    cut = 10 if streamed and turn.text else 0
    last = chunk(calls or [{"text": turn.text[cut:]}], finishReason="STOP")
    last["usageMetadata"] = usage
    if not streamed:
        return as_json(last)
    chunks = [chunk([{"text": turn.text[:cut]}]), last] if cut else [last]
    return "text/event-stream", "".join(f"data: {json.dumps(c)}\n\n" for c in chunks).encode()
