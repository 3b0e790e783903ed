"""A help desk agent's traces, in English and in the OpenInference convention.

A trace has six spans of about 1.6 KB: the router, an HTTP call, a tool, a retriever with four
documents, the reply and the root. A seed fixes ids and texts. No question, document or answer comes
twice; the tools and the instructions do, as in any agent. Some traces have a planted fault.
"""

import base64
import json
import random
import time
from collections.abc import Iterable, Iterator
from itertools import accumulate, count, islice
from typing import NamedTuple

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from support.help_desk_text import enquiry, say
from support.spans import KIND, request

SPANS_A_TRACE = 6
BATCH_SPANS = 512
_FAULT_RATE = 0.06
_FIELDS = {str: "string_value", int: "int_value", float: "double_value"}
_INSTRUCTIONS = (
    "You are the help desk of a shop that sells household goods. Be brief and polite. Use a tool "
    "whenever the customer gives a reference, and copy that reference exactly. Never promise what "
    "the shop's own pages do not state, and say so when you cannot find something out."
)


class _Tool(NamedTuple):
    name: str
    description: str
    parameter: str
    request: str
    outcome: str

    def schema(self) -> str:
        properties = {self.parameter: {"type": "string", "description": "Eight digits."}}
        parameters = {"type": "object", "properties": properties, "required": [self.parameter]}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return json.dumps({"type": "function", "function": function})


_TOOLS = [
    _Tool(
        "order_status",
        "Look up the status of an order.",
        "order_number",
        "What is the status of order {reference}?",
        "Order {reference} was packed in {city} on {day} {month}.",
    ),
    _Tool(
        "track_parcel",
        "Say where a parcel is and when it will arrive.",
        "tracking_number",
        "Where is the parcel with tracking number {reference}?",
        "Parcel {reference} is in {city} and will arrive on {day} {month}.",
    ),
    _Tool(
        "refund_invoice",
        "Refund an invoice that was paid.",
        "invoice_number",
        "Please refund invoice {reference}.",
        "Invoice {reference} was refunded with ${price} on {day} {month}.",
    ),
    _Tool(
        "book_repair",
        "Book a repair for the product with a serial number.",
        "serial_number",
        "Can you book a repair for serial number {reference}?",
        "The repair of {reference} is booked in {city} for {day} {month}.",
    ),
]
_OFFERED = {f"llm.tools.{n}.tool.json_schema": tool.schema() for n, tool in enumerate(_TOOLS)}


def traces(
    total: int | None = None, seed: int = 0, *, with_truth: bool = False
) -> Iterator[list[Span]]:
    """Each trace ends as it is made, and has its root last. With no `total` there is no end."""
    rng = random.Random(seed)
    return (_trace(rng, with_truth) for _ in islice(count(), total))


def bodies(source: Iterable[list[Span]], batch_spans: int = BATCH_SPANS) -> Iterator[bytes]:
    """OTLP requests. As from an exporter, a trace may straddle two."""
    spans = (span for trace in source for span in trace)
    while batch := list(islice(spans, batch_spans)):
        yield request(batch, "help-desk").SerializeToString()


def _trace(rng: random.Random, with_truth: bool) -> list[Span]:
    wrong_tool, wrong_argument, invents = (rng.random() < _FAULT_RATE for _ in range(3))
    wanted, other = rng.sample(_TOOLS, 2)
    tool = other if wrong_tool else wanted
    given, mistaken = map(str, rng.sample(range(10**7, 10**8), 2))
    reference = mistaken if wrong_argument else given
    asked = enquiry(rng, invents=invents)
    question = f"{say(rng, wanted.request, reference=given)} {asked.question}"
    outcome = say(rng, tool.outcome, reference=reference)
    answer = f"{outcome} {asked.answer}"
    arguments = json.dumps({tool.parameter: reference})
    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    router = _model_call(_INSTRUCTIONS, question, f"{tool.name}({arguments})") | _OFFERED
    router[f"{call}.id"] = f"call_{rng.randbytes(8).hex()}"
    router |= {f"{call}.function.name": tool.name, f"{call}.function.arguments": arguments}
    http = {
        "http.request.method": "GET",
        "url.full": f"https://shop.example/{tool.name}/{reference}",
        "http.response.status_code": 200,
    }
    result = {"summary": outcome, "handled_by": say(rng, "{team}"), "case": say(rng, "{code}")}
    called = _step("TOOL", arguments, json.dumps(result)) | {"tool.name": tool.name}
    search = {KIND: "RETRIEVER", "input.value": asked.question}
    for rank, content in enumerate(asked.documents):
        at = f"retrieval.documents.{rank}.document"
        search |= {f"{at}.id": f"page-{rng.randrange(10**6)}", f"{at}.content": content}
        search[f"{at}.score"] = round(0.9 - 0.15 * rank - rng.random() / 10, 4)
        # Patterned sentences alone would compress ten to one, and flatter the size on disk.
        signature = base64.urlsafe_b64encode(rng.randbytes(150)).decode()
        search[f"{at}.metadata"] = json.dumps({"signature": signature})
    reply = _model_call(f"{_INSTRUCTIONS} Answer from this: {asked.documents[0]}", question, answer)
    reply["llm.output_messages.0.message.content"] = answer
    root = _step("AGENT", question, answer) | {"user.id": f"user-{rng.randrange(10**4)}"}
    if with_truth:
        expected = [{"name": wanted.name, "arguments": {wanted.parameter: given}}]
        root["spanscore.expected.tool_calls"] = json.dumps(expected)

    lengths = ((200, 700), (30, 200), (20, 120), (400, 1500))
    routed, returned, found, ended = accumulate(rng.randint(*ms) for ms in lengths)
    trace_id, session = rng.randbytes(16), f"session-{rng.randrange(10**5)}"
    root_id, tool_id = rng.randbytes(8), rng.randbytes(8)
    start = time.time_ns() - ended * 10**6

    def span(name, attributes, first_ms, last_ms, parent=root_id, span_id=None):
        made = Span(
            trace_id=trace_id,
            span_id=span_id or rng.randbytes(8),
            parent_span_id=parent,
            name=name,
            start_time_unix_nano=start + first_ms * 10**6,
            end_time_unix_nano=start + last_ms * 10**6,
        )
        for key, value in (attributes | {"session.id": session}).items():
            setattr(made.attributes.add(key=key).value, _FIELDS[type(value)], value)
        return made

    return [
        span("route", router, 1, routed),
        span("GET", http, routed + 1, returned - 1, parent=tool_id),
        span(tool.name, called, routed, returned, span_id=tool_id),
        span("search", search, returned, found),
        span("reply", reply, found, ended - 1),
        span("help_desk", root, 0, ended, parent=b"", span_id=root_id),
    ]


def _step(kind: str, given: str, made: str) -> dict[str, str | int | float]:
    return {KIND: kind, "input.value": given, "output.value": made}


def _model_call(system: str, user: str, completion: str) -> dict[str, str | int | float]:
    return _step("LLM", user, completion) | {
        "llm.provider": "openai",
        "llm.model_name": "gpt-4o-mini",
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": system,
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.content": user,
        "llm.output_messages.0.message.role": "assistant",
        "llm.token_count.prompt": (len(system) + len(user)) // 4,
        "llm.token_count.completion": len(completion) // 4,
    }
