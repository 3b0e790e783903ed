"""A research agent's run of about 200 spans, with an image, Markdown and one tool that raises."""

import base64
import json
import os
import struct
import time
import zlib

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from support.spans import KIND, agent, llm, pairs, retriever, tool

QUESTION = "Compare last quarter's sales by region, and check them against the attached chart."
ANSWER = """## Sales by region

**North** grew most. See [the report](https://reports.example/q3) and `sales_q3.csv`.

| Region | Sales |
|---|--:|
| North | 1,204 |
| South | 980 |

- The ledger for the *West* could not be read
- ![Trend](https://charts.example/trend.png)
"""
ERROR = "TimeoutError: the ledger did not answer in 10 s"
RAISED_AT = 'File "/app/ledger.py", line 88, in read_rows'
_OUTER_FRAME = '  File "/app/middleware.py", line 31, in wrapper\n    return handler(request)\n'
_STACK = f"Traceback (most recent call last):\n{_OUTER_FRAME * 150}  {RAISED_AT}\n{ERROR}"
_TOOLS = [{"name": "read_ledger", "description": "Read a page of the sales ledger."}]


def png(width=240, height=120):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    def row(y):
        return bytes(90 if height - y < 20 + x // 40 * 18 else 240 for x in range(width))

    pixels = zlib.compress(b"".join(b"\0" + row(y) for y in range(height)))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def long_run(steps=50, broken=37):
    """Each step is four spans. The root comes last."""
    trace_id, start, spans = os.urandom(16), time.time_ns() - (steps + 2) * 10**9, []

    def add(name, attributes, parent, first, last):
        span = Span(trace_id=trace_id, span_id=os.urandom(8), name=name)
        span.parent_span_id = parent.span_id if parent else b""
        span.start_time_unix_nano = start + int(first * 1e9)
        span.end_time_unix_nano = start + int(last * 1e9)
        span.attributes.extend(pairs(attributes))
        spans.insert(0, span)
        return span

    calls = [{"name": "read_ledger", "arguments": {"page": n + 1}} for n in range(steps)]
    # With ground truth, the calls and the documents are scored without a model.
    truth = {"tool_calls": calls, "documents": ["doc-0"]}
    root = add("research_agent", agent(QUESTION, ANSWER, **truth), None, 0, steps + 1)
    for n, call in enumerate(calls):
        step = add(f"analyse_ledger_page_{n + 1}", {KIND: "CHAIN"}, root, n, n + 1)
        add("plan", llm(call, question=QUESTION, tools=_TOOLS, tokens=900), step, n, n + 0.5)
        rows = json.dumps({"page": n + 1, "North": 1204, "South": 980})
        run = add("read_ledger", tool(call, "" if n == broken else rows), step, n + 0.5, n + 0.8)
        notes = retriever(f"sales by region, page {n + 1}", [f"Sales by region, note {n + 1}."])
        add("search_notes", notes, step, n + 0.8, n + 1)
        if n == broken:
            run.status.code, run.status.message = 2, ERROR
            run.events.add(name="exception", attributes=pairs({"exception.stacktrace": _STACK}))
    image = "llm.input_messages.0.message.contents.0.message_content.image.image.url"
    chart = {image: f"data:image/png;base64,{base64.b64encode(png()).decode()}"}
    add("answer", llm(question=QUESTION, tools=[], text=ANSWER) | chart, root, steps, steps + 1)
    return spans
