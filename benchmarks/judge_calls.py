"""Where `--judge` spends its calls on labelled conversations: python -m benchmarks.judge_calls

The mock upholds each local verdict, so this shows what a judge is asked, not how well it answers.
"""

import json
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from support.mock_openai import MockOpenAI, verdict
from support.process import Served
from support.spans import id_of, pairs
from support.turns import TUNED, labelled_turns

OUTCOMES = """SELECT trace_id, bool_or(NOT passed), bool_or(source = 'llm') FROM scores
    WHERE name <> 'user_reaction' GROUP BY ALL"""


def as_otlp(turn, began_ns):
    trace_id, ids = os.urandom(16), {span.span_id: os.urandom(8) for span in turn.trace.spans}
    session = {"session.id": turn.id.rpartition(".")[0]}
    return [
        Span(
            trace_id=trace_id,
            span_id=ids[span.span_id],
            parent_span_id=ids.get(span.parent_span_id, b""),
            name=span.kind,
            start_time_unix_nano=began_ns + span.start_ns * 10**6,
            end_time_unix_nano=began_ns + span.end_ns * 10**6,
            status={"code": 2 * (span.status == "error"), "message": span.status_message},
            attributes=pairs(
                session
                | {
                    k: v if isinstance(v, str) else json.dumps(v)
                    for k, v in span.attributes.items()
                }
            ),
        )
        for span in turn.trace.spans
    ]


def is_review(request):
    return request.labels[0] == "none"


def upheld(request):
    return verdict(request.labels[0 if is_review(request) else 1])


if __name__ == "__main__":
    turns, began_ns = labelled_turns(*TUNED), time.time_ns() - 10**10
    with tempfile.TemporaryDirectory() as folder, MockOpenAI(upheld) as judge:
        server = Served(Path(folder), "--judge", "mock", "--judge-url", judge.url)
        server.timeout = None
        try:
            traces = [as_otlp(turn, began_ns) for turn in turns]
            for start in range(0, len(traces), 100):
                server.send(*traces[start : start + 100])
            server.flush()
            found = {trace_id: rest for trace_id, *rest in server.sql(OUTCOMES)}
            main = psutil.Process(server.process.pid)
            resident = sum(each.memory_info().rss for each in (main, *main.children(True)))
        finally:
            server.kill()
    for kind, wanted in ("reviews", True), ("calls by a rubric", False):
        sizes = [len(r.system + r.prompt) for r in judge.requests if is_review(r) is wanted]
        print(f"{len(sizes)} {kind}, of {sum(sizes) // len(sizes):,} characters on average")
    counts = Counter((bool(t.kind), *found[id_of(s)]) for t, s in zip(turns, traces, strict=True))
    for faulty, red in (False, True), (True, True), (True, False), (False, False):
        seen, unseen = (counts[faulty, red, judged] for judged in (True, False))
        which = f"{'faulty' if faulty else 'healthy'} turns {'flagged' if red else 'passed'}"
        print(f"{which}: the judge saw {seen} of {seen + unseen}")
    print(f"all processes: {resident / 2**20:,.0f} MiB resident")
