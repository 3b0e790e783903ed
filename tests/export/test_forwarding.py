"""Scored traces reach another back end unchanged, through outages and restarts."""

import re
import socket
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.collector.otlp.to_rows import to_rows
from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.export.backend import Backend, Unreachable, checked_url
from spanscore.export.forwarder import Forwarder
from spanscore.export.otlp_encoder import spans_request
from spanscore.storage.export.trace_records import SpanRecord
from spanscore.util.errors import InputError
from support.local_collector import Local, label
from support.process import ENVIRONMENT, Served, eventually
from support.spans import STATUS, TRACK, agent, id_of, llm, pairs, request, tool, trace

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
    fields = (getattr(row, name) for name in SpanRecord._fields)
    stored = SpanRecord(*(f.decode() if isinstance(f, bytes) else f for f in fields))
    body = spans_request([(stored, orjson.loads(stored.attributes))])
    assert TRACES.request.FromString(body) == sent


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    server = Served(tmp_path_factory.mktemp("second"), "--evaluators", "none")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def routing_collector(tmp_path_factory):
    with Local(tmp_path_factory.mktemp("first")) as collector:
        yield collector


@pytest.fixture
def first(routing_collector):
    """As if it had never forwarded."""
    emptying = ";".join(
        f"DELETE FROM private.{t}" for t in ("marks", "forwarded", "pending", "rejections")
    )
    routing_collector.writer.write(lambda cursor: cursor.execute(emptying))
    routing_collector.settings = routing_collector.settings.model_copy(update={"forward": "on"})
    return routing_collector


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def catch_up(forwarder):
    while forwarder.step():
        pass


def figures(server):
    exposed = server.post("/metrics", method="GET").body.decode()
    found = re.findall(r"^spanscore_forward_(\w+) (.+)", exposed, re.MULTILINE)
    return {name: float(value) for name, value in found}


def test_nothing_is_lost_to_an_outage_and_a_kill(serve, second):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        quick = {"OTEL_EXPORTER_OTLP_TIMEOUT": "0.1"}
        server = serve("--evaluators", "function_choice", "--forward", dead, env=quick)
        wrong = server.scored(trace(agent(tool_calls=[STATUS]), llm(TRACK), tool(TRACK)))
        eventually(lambda: figures(server)["held_up"])
        began, earlier, later = time.monotonic(), figures(server), figures(server)
        assert earlier["backlog_traces"] == 1
        assert 0 < later["lag_seconds"] - earlier["lag_seconds"] < time.monotonic() - began
    assert server.log.read_text().count("Forwarding is held up") == 1
    server.kill()
    server.flags[-1], server.env = second.url, ENVIRONMENT
    server.start()
    eventually(lambda: figures(server)["backlog_traces"] == 0)
    # It falls back whenever all has been sent.
    eventually(lambda: figures(server)["lag_seconds"] > figures(server)["lag_seconds"])
    columns = ("* EXCLUDE (attributes)", "spans", wrong, "ORDER BY span_id")
    assert second.rows(*columns) == server.rows(*columns) != []


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_a_second_collector_gets_spans_scores_and_later_scores(first, second, protocol):
    wrong = trace(agent(tool_calls=[STATUS]), llm(TRACK), tool(TRACK))

    def both(columns, view):
        query = f"SELECT {columns} FROM {view} WHERE trace_id = '{id_of(wrong)}' ORDER BY ALL"
        return first.queries.run(query).rows, second.sql(query)

    url = checked_url(second.url if protocol == "http" else f"grpc://{second.grpc}")
    with closing(Backend(url)) as backend:
        forwarder = Forwarder(first, backend)
        first.scored(wrong)
        catch_up(forwarder)
        sent, arrived = both("span_id, attributes", "spans")
        for (_, ours), (_, theirs) in zip(sent, arrived, strict=True):
            assert {k: v for k, v in theirs.items() if not k.startswith("evaluations.")} == ours
        [[router]] = second.rows("attributes", "spans", wrong, "AND kind = 'llm'")
        assert router["eval.function_choice.score"] == router["evaluations.0.evaluation.score"] == 0
        assert second.rows("count(*)", "logs", wrong) == [[0]]

        first.call("expectations", [{"trace_id": id_of(wrong), "tool_calls": [TRACK]}])
        first.call("annotations", label(wrong, author="a"))
        first.scored()
        catch_up(forwarder)
    assert second.rows("count(*)", "logs", wrong) == [[2]]
    second.flush()
    sent, arrived = both(
        "span_id, name, status, score, passed, label, explanation, source, role", "scores"
    )
    assert sent == arrived
    assert second.scores(wrong, "function_choice") == [["scored", True]]


class Picky(BaseHTTPRequestHandler):
    """Takes no logs, refuses any request with a certain word, and may redirect."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.replies:
            status, headers, content = self.server.replies.pop(0)
            self.server.statuses.append(status)
            self.send_response(status)
            for name, text in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, text)
            self.end_headers()
            self.wfile.write(content)
            return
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


@pytest.fixture(scope="module")
def picky():
    with ThreadingHTTPServer(("127.0.0.1", 0), Picky) as server:
        server.moved, server.banned, server.taken, server.statuses = False, b"poison", [], []
        server.replies = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with closing(Backend(checked_url(f"http://127.0.0.1:{server.server_port}"))) as backend:
            yield server, backend
        server.shutdown()


def test_what_a_back_end_refuses_holds_up_nothing_and_is_sent_again(first, picky, monkeypatch):
    server, backend = picky
    server.taken.clear()
    forwarder = Forwarder(first, backend, clock := Clock())
    good, bad, last = (
        trace(agent(answer=word, tool_calls=[STATUS]), llm(STATUS)) for word in ("a", "poison", "c")
    )
    first.scored(good, bad)
    with monkeypatch.context() as patch, pytest.raises(Unreachable, match="answered 307"):
        patch.setattr(server, "moved", True)
        forwarder.step()
    clock.now += 1
    catch_up(forwarder)
    assert len(server.taken) == 3
    first.call("annotations", label(good))
    first.scored(last)
    catch_up(forwarder)
    assert len(server.taken) == 5 and 404 in server.statuses
    refused = first.queries.run("SELECT trace_id FROM rejections WHERE signal = 'forward'").rows
    assert sorted(refused) == sorted([[id_of(good)], [id_of(bad)]])
    first.call("prune", {"max_age": "0.001s", "keep_labelled": False})
    assert first.ids() >= {id_of(good), id_of(bad)} and id_of(last) not in first.ids()
    assert forwarder.refused() == len(first.queries.run("FROM rejections").rows) == 2
    monkeypatch.setattr(server, "banned", b"nothing of the kind")
    clock.now += 30
    catch_up(forwarder)
    assert forwarder.refused() == 1
    assert set(server.taken) == {span.span_id for span in good + bad + last}
    assert server.taken.count(good[0].span_id) == 1


def test_a_pause_is_obeyed_and_what_was_taken_is_not_sent_again(first, picky):
    server, backend = picky
    forwarder = Forwarder(first, backend, clock := Clock())
    first.scored(spans := trace(agent(), llm(STATUS)))
    server.statuses.clear()
    server.taken.clear()
    server.replies += [(413, {}, b""), (200, {}, b""), (429, {"Retry-After": "60"}, b"")]
    for clock.now in (0, 59):
        with pytest.raises(Unreachable, match="answered 429"):
            forwarder.step()
    clock.now = 60
    catch_up(forwarder)
    assert server.statuses == [413, 200, 429, 200] and server.taken == [spans[1].span_id]


def test_a_partial_success_is_noted_and_kept_but_not_sent_again(first, picky):
    server, backend = picky
    forwarder = Forwarder(first, backend)
    first.scored(spans := trace(agent(), llm(STATUS)))
    server.statuses.clear()
    part = TRACES.response(partial_success={"rejected_spans": 1, "error_message": "over quota"})
    server.replies.append((200, {}, part.SerializeToString()))
    catch_up(forwarder)
    catch_up(Forwarder(first, backend))
    [[reason]] = first.queries.run("SELECT reason FROM rejections").rows
    assert server.statuses == [200] and "rejected 1 (over quota)" in reason
    first.call("prune", {"max_age": "0.001s"})
    assert id_of(spans) in first.ids()
    first.call("prune", {"max_age": "0.001s", "keep_refused": False})
    assert id_of(spans) not in first.ids()


def test_a_span_that_keeps_breaking_the_back_end_is_set_aside(first, picky):
    server, backend = picky
    forwarder = Forwarder(first, backend, clock := Clock())
    first.scored(trace(agent()))
    server.replies += [(500, {}, b"")] * 4
    for clock.now in (0, 10, 20):
        with pytest.raises(Unreachable, match="answered 500"):
            forwarder.step()
    clock.now = 30
    catch_up(forwarder)
    assert (forwarder.backlog(), forwarder.refused()) == (0, 1)


def test_a_record_that_cannot_be_encoded_holds_up_no_other(picky):
    server, backend = picky
    fit = SpanRecord(
        "a" * 32, "b" * 16, None, "fit", 1, 2, "ok", None, "{}", "[]", "[]", *["{}"] * 3
    )
    unfit = fit._replace(trace_id="c" * 32, attributes=f'{{"count": {2**63}}}')
    assert list(backend.send("spans", [(unfit, []), (fit, [])])) == [unfit.trace_id]
    assert server.taken[-1].hex() == fit.span_id


def test_a_trace_waits_for_its_scores_but_not_for_a_rule_that_is_gone(first, picky, monkeypatch):
    server, backend = picky
    forwarder = Forwarder(first, backend)
    first.scored(spans := trace(agent(tool_calls=[STATUS]), llm(STATUS)))
    # In a lane that nobody serves.
    waiting = f"""INSERT INTO private.pending BY NAME
        SELECT trace_key, trace_id, first_seq, revision, 'function_choice' AS name, 99 AS lane
        FROM private.traces WHERE trace_id = '{id_of(spans)}'"""
    first.writer.write(lambda cursor: cursor.execute(waiting))
    catch_up(forwarder)
    catch_up(Forwarder(first, backend))
    assert spans[0].span_id not in server.taken
    monkeypatch.setattr(first, "settings", with_evaluators(ConfigFile(), "none"))
    for _ in range(2):
        catch_up(Forwarder(first, backend))
    assert server.taken.count(spans[0].span_id) == 1


@pytest.mark.parametrize("url", ["", "localhost:4318", "grpc://host", "ftp://host", "http://h:x"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="--forward"):
        checked_url(url)
