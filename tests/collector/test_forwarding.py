"""Scored traces reach another back end unchanged, through outages and restarts."""

import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.from_rows import spans_request
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.collector.otlp.to_rows import to_rows
from spanscore.collector.outgoing.backend import checked_url
from spanscore.errors import InputError
from spanscore.storage.outgoing import Span
from tests.building import STATUS, TRACK, agent, id_of, llm, pairs, request, tool, trace
from tests.running import Served, eventually

QUICK = {"OTEL_EXPORTER_OTLP_TIMEOUT": "1"}
ROUTING = ("--evaluators", "function_choice")
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
    | st.binary(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=40)
@given(st.dictionaries(st.text(max_size=5), VALUES, max_size=4), st.integers(0, 5))
def test_a_stored_span_is_encoded_as_it_was_sent(attributes, kind):
    [span] = trace(attributes)
    span.kind, span.flags, span.trace_state, span.dropped_events_count = kind, 0x101, "a=b", 2
    span.status.code, span.status.message = 1, "fine"
    span.events.add(name="e", time_unix_nano=5, attributes=pairs(attributes))
    span.links.add(trace_id=b"t" * 16, span_id=b"s" * 8, trace_state="c=d", flags=1)
    sent = request([span])
    group = sent.resource_spans[0]
    group.schema_url, group.scope_spans[0].scope.name = "https://schema.example", "tracer"
    group.scope_spans[0].scope.attributes.extend(pairs(attributes))
    [row] = to_rows(TRACES, from_protobuf(TRACES, sent.SerializeToString())).spans
    fields = (getattr(row, name) for name in Span._fields)
    stored = Span(*(f.decode() if isinstance(f, bytes) else f for f in fields))
    body = spans_request([(stored, orjson.loads(stored.attributes))])
    assert TRACES.request.FromString(body) == sent


@pytest.fixture
def start(tmp_path):
    with ExitStack() as servers:

        def start(name, *flags):
            (tmp_path / name).mkdir()
            servers.callback((server := Served(tmp_path / name, *flags, env=QUICK)).kill)
            return server

        yield start


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_a_second_collector_gets_spans_scores_and_later_scores(start, protocol):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1/traces" if protocol == "http" else f"grpc://127.0.0.1:{port}"
    first = start("first", *ROUTING, "--forward", url)
    wrong = trace(agent(tool_calls=[STATUS]), llm(TRACK), tool(TRACK))
    first.scored(wrong, trace(agent(tool_calls=[STATUS]), llm(STATUS)))
    eventually(lambda: "Forwarding is held up" in first.log.read_text())
    first.kill()
    first.start()
    second = start(
        "second", "--evaluators", "none", "--port" if protocol == "http" else "--grpc-port", port
    )
    spans = "SELECT * EXCLUDE (attributes) FROM spans ORDER BY span_id"
    eventually(lambda: second.sql(spans) == first.sql(spans))
    attributes = "SELECT attributes FROM spans ORDER BY span_id"
    for [sent], [arrived] in zip(first.sql(attributes), second.sql(attributes), strict=True):
        assert {k: v for k, v in arrived.items() if not k.startswith("evaluations.")} == sent
    [[router]] = second.rows("attributes", "spans", wrong, "AND kind = 'llm'")
    assert router["eval.function_choice.score"] == router["evaluations.0.evaluation.score"] == 0
    assert second.sql("SELECT count(*) FROM logs") == [[0]]

    first.api("expectations", [{"trace_id": id_of(wrong), "tool_calls": [TRACK]}])
    first.api(
        "annotations", [{"trace_id": id_of(wrong), "name": "tone", "label": "bad", "author": "a"}]
    )
    first.flush()
    eventually(lambda: second.sql("SELECT count(*) FROM logs") == [[2]])
    second.flush()
    scores = """SELECT span_id, name, status, score, passed, label, explanation, source, role
        FROM scores ORDER BY ALL"""
    assert second.sql(scores) == first.sql(scores)
    assert second.scores(wrong, "function_choice") == [["scored", True]]


class Picky(BaseHTTPRequestHandler):
    """Takes no logs, refuses any request with a certain word, and may redirect."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = 307 if self.server.moved else 400 if self.server.banned in body else 200
        status = status if self.path == "/v1/traces" else 404
        self.server.statuses.append(status)
        if status == 200:
            for group in TRACES.request.FromString(body).resource_spans:
                self.server.taken += [span.span_id for span in group.scope_spans[0].spans]
        elif status == 404:
            assert LOGS.request.FromString(body).resource_logs
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def test_what_a_back_end_refuses_holds_up_nothing_and_is_sent_again(start, request):
    backend = ThreadingHTTPServer(("127.0.0.1", 0), Picky)
    backend.moved, backend.banned, backend.taken, backend.statuses = True, b"poison", [], []
    threading.Thread(target=backend.serve_forever, daemon=True).start()
    request.addfinalizer(backend.shutdown)
    server = start("first", *ROUTING, "--forward", f"http://127.0.0.1:{backend.server_port}")
    good, bad, last = (
        trace(agent(answer=word, tool_calls=[STATUS]), llm(STATUS)) for word in ("a", "poison", "c")
    )
    server.scored(good, bad)
    eventually(lambda: "answered 307" in server.log.read_text())
    backend.moved = False
    eventually(lambda: len(backend.taken) == 3)
    server.api("annotations", [{"trace_id": id_of(good), "name": "tone", "label": "bad"}])
    eventually(lambda: 404 in backend.statuses)
    server.scored(last)
    eventually(lambda: len(backend.taken) == 5)
    refused = server.sql("SELECT trace_id FROM rejections WHERE signal = 'forward'")
    assert sorted(refused) == sorted([[id_of(good)], [id_of(bad)]])
    backend.banned = b"nothing of the kind"
    server.stop()
    server.start()
    eventually(lambda: set(backend.taken) == {s.span_id for s in good + bad + last})
    assert backend.taken.count(good[0].span_id) == 1


@pytest.mark.parametrize("url", ["", "localhost:4318", "grpc://host", "ftp://host", "http://h:x"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="--forward"):
        checked_url(url)
