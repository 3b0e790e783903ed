"""The shapes in which real agents are heavy: wide searches, and runs that repeat their history."""

import json
import random
from collections.abc import Iterable, Iterator

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from support.help_desk_text import enquiry
from support.spans import KIND, agent, llm, pairs, request, retriever, tool, trace

_TASK = "Fix the failing test in src/m0.py"
_READ_FILE = {
    "name": "read_file",
    "description": "Read a file of the repository.",
    "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
}
_REQUEST_BYTES = 8 * 2**20


def wide_search(seed: int, documents: int = 200) -> list[Span]:
    """Its documents are about 4 KB each, and none answers the question, so all are read."""
    rng, question = random.Random(seed), "How do broken bones heal?"
    found = [_prose(rng, 4000) for _ in range(documents)]
    return trace(agent(question, "Slowly."), retriever(question, found))


def coding_run(calls: int, window: int, *, as_json: bool = False) -> Iterator[Span]:
    """Each model span repeats the last `window` exchanges, of about 1 KB each. The root is last.

    They are flattened into attributes, or with `as_json` are one request in `input.value`.
    The run begins with a search, so that it needs the models too.
    """
    rng, history = random.Random(calls), []
    search = retriever(_TASK, [_prose(rng, 400) for _ in range(4)])
    first, *empty, root = trace(agent(_TASK, "I read the files."), search, *[{}] * (2 * calls))
    yield first
    for n in range(calls):
        call = {"name": "read_file", "arguments": {"path": f"src/m{n}.py"}}
        text = f"import src/m{n + 1}.py\n{_prose(rng, 1000)}"
        messages = [{"role": "user", "content": _TASK}, *history[-2 * window :]]
        step = llm(call, question=_TASK, tools=[_READ_FILE])
        step["llm.output_messages.0.message.tool_calls.0.tool_call.id"] = f"c{n}"
        if as_json:
            step["input.value"] = json.dumps({"model": "gpt-4o-mini", "messages": messages})
        else:
            step |= _flattened(messages)
        yield _filled(empty[2 * n], step)
        yield _filled(empty[2 * n + 1], tool(call, text))
        function = call | {"arguments": json.dumps(call["arguments"])}
        history += [
            {"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": text},
        ]
    yield root


def bodies(spans: Iterable[Span]) -> Iterator[bytes]:
    batch, size = [], 0
    for span in spans:
        batch.append(span)
        if (size := size + span.ByteSize()) > _REQUEST_BYTES:
            yield request(batch).SerializeToString()
            batch, size = [], 0
    if batch:
        yield request(batch).SerializeToString()


def _prose(rng: random.Random, characters: int) -> str:
    text = ""
    while len(text) < characters:
        text += " ".join(enquiry(rng, invents=False).documents) + " "
    return text[: text.rfind(". ", 0, characters) + 1]


def _flattened(messages: list[dict]) -> dict[str, str]:
    flat = {}
    for n, message in enumerate(messages):
        at = f"llm.input_messages.{n}.message"
        flat |= {f"{at}.{key}": text for key, text in message.items() if key != "tool_calls"}
        for call in message.get("tool_calls", ()):
            flat[f"{at}.tool_calls.0.tool_call.id"] = call["id"]
            for key, text in call["function"].items():
                flat[f"{at}.tool_calls.0.tool_call.function.{key}"] = text
    return flat


def _filled(empty: Span, attributes: dict[str, str]) -> Span:
    """A copy, so that a long run's spans are not all in memory at once."""
    span = Span(attributes=pairs(attributes))
    span.MergeFrom(empty)
    span.name = attributes[KIND].lower()
    return span
