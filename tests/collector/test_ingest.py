"""What OTLP asks of a server, and the odd input that exporters really send."""

import base64
import gzip
import json
import os
import socket
import zlib

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from support.process import JSON, PROTOBUF, eventually
from support.spans import STATUS, agent, as_json, id_of, llm, pairs, request, retriever, trace

TRACE_SERVICE = "trace.v1.TraceService"


def over_grpc(server, body, service=TRACE_SERVICE):
    with grpc.insecure_channel(server.grpc) as channel:
        return channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export")(body)


def test_a_span_is_kept_whole(shared):
    given = {"s": "a\0b", "k\0": "", "i": -(2**63), "d": 0.1, "b": False, "none": None}
    given |= {"list": [1, ["x"]], "map": {"a": {"b": 2}}}
    [span] = spans = trace(given | {"bytes": b"\xff", "nan": float("nan")})
    span.name, span.trace_state, span.kind, span.dropped_links_count = "n\0", "a=b", 3, 2
    span.status.code, span.status.message = 2, "broke"
    span.end_time_unix_nano = 2**64 - 1
    span.events.add(name="e", time_unix_nano=5, attributes=pairs({"a": 1}))
    span.links.add(trace_id=b"t" * 16, span_id=b"s" * 8, attributes=pairs({"b": 2}))
    body = request(spans)
    body.resource_spans[0].scope_spans[0].scope.name = "library"
    assert shared.post("/v1/traces", body.SerializeToString()).body == b""
    shared.flush()
    columns = (
        "attributes, name, status, status_message, end_ns, resource, events, links, scope, details"
    )
    assert shared.rows(columns, "spans", spans) == [
        [
            given | {"bytes": {"$bytes": "/w=="}, "nan": "NaN"},
            *("n\0", "error", "broke", 2**64 - 1),
            {"service.name": "shop"},
            [{"name": "e", "time_ns": 5, "attributes": {"a": 1}}],
            [{"trace_id": "74" * 16, "span_id": "73" * 8, "attributes": {"b": 2}}],
            {"name": "library"},
            {"trace_state": "a=b", "dropped_links_count": 2, "span_kind": "client"},
        ]
    ]
    assert len(shared.rows("*", "spans", spans)) == len(shared.rows("*", "traces", spans)) == 1


def test_chunked_json_with_upper_case_ids_and_unknown_fields(shared):
    spans = trace(agent(), llm(STATUS))
    document = as_json(spans)
    for span in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        span |= {"traceId": span["traceId"].upper(), "futureField": {"a": 1}}
    body = json.dumps(document).encode()
    headers = {"Content-Type": "application/json; charset=utf-8"}
    reply = shared.post("/v1/traces", iter([body[:100], body[100:]]), headers)
    assert (reply.status, reply.headers["Content-Type"], reply.body) == (
        200,
        "application/json",
        b"{}",
    )
    assert shared.rows("kind", "spans", spans, "ORDER BY kind") == [["agent"], ["llm"]]


def test_values_that_javascript_sends(shared):
    document = as_json(spans := trace(agent()))
    odd = {
        "input.value": {"stringValue": "x\ud83e y"},
        "nan": {"doubleValue": "NaN"},
        "infinite": {"doubleValue": float("inf")},
        "null": {"doubleValue": None},
        "huge": {"intValue": 1e21},
    }
    [span] = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    span["attributes"] = [{"key": key, "value": value} for key, value in odd.items()]
    assert shared.post("/v1/traces", json.dumps(document).encode(), JSON).status == 200
    shared.flush()
    [[stored]] = shared.rows("attributes", "spans", spans)
    assert [stored[key] for key in odd] == ["x\ufffd y", "NaN", "Infinity", None, 1e21]
    assert shared.rows("input", "traces", spans) == [["x\ufffd y"]]


def test_one_bad_span_costs_no_other_and_can_be_queried(shared):
    spans = trace(agent(), {"valueless": None}, {})
    spans[1].span_id = b""
    reply = ExportTraceServiceResponse.FromString(shared.send(spans).body).partial_success
    assert reply.rejected_spans == 1 and "span id" in reply.error_message
    assert shared.rows("count(*)", "spans", spans) == [[2]]
    shared.send(spans)
    assert shared.rows("service, reason LIKE '%span id%'", "rejections", spans) == [["shop", True]]


def test_bad_utf8_and_deep_nesting_in_protobuf_cost_no_other_span(shared):
    spans = trace(agent(), {"text": "a##b"}, {})
    spans[1].attributes.add(key="deep")
    body = request(spans)
    nested = body.resource_spans[0].scope_spans[0].spans[1].attributes[0].value
    for _ in range(200):
        nested = nested.array_value.values.add()
    reply = shared.post("/v1/traces", body.SerializeToString().replace(b"a##b", b"a\xff\xffb"))
    assert (
        "nested" in ExportTraceServiceResponse.FromString(reply.body).partial_success.error_message
    )
    texts = shared.rows("attributes->>'text'", "spans", spans, "ORDER BY start_ns")
    assert texts == [[None], ["a\ufffd\ufffdb"]]


def test_a_span_sent_again_is_stored_once_and_keeps_its_score(shared):
    first, second = shared.scored(trace(agent(), llm(STATUS))), trace(agent())
    before = shared.scores(first, "function_choice", "created_at")
    first[0].start_time_unix_nano -= 10**15
    shared.scored(first, first, second, second)
    assert shared.rows("count(*)", "spans", first) == [[2]]
    assert shared.rows("count(*)", "spans", second) == [[1]]
    assert shared.scores(first, "function_choice", "created_at") == before != []


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_an_image_is_stored_but_stays_out_of_the_other_views(shared, transport):
    image = "data:image/png;base64," + base64.b64encode(os.urandom(8 * 2**20)).decode()
    spans = trace(agent(f"What is this? {image}", answer="A cat."), retriever(image, [image]))
    if transport == "grpc":
        over_grpc(shared, request(spans).SerializeToString())
    else:
        shared.send(spans)
    shared.flush()
    size = "min(length(attributes->>'input.value'))"
    assert shared.rows(size, "spans", spans) == [[len(image)]]
    assert shared.rows("input", "traces", spans) == [["What is this? [image/png data]"]]
    assert shared.rows("content", "documents", spans) == [["[image/png data]"]]
    assert shared.rows("count(*)", "scores", spans, "AND status = 'failed'") == [[0]]


def test_only_the_derived_field_is_lost_to_a_value_of_the_wrong_type(shared):
    chat = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": "n/a"}
    chat["gen_ai.usage.output_tokens"] = "7"
    spans = shared.scored(
        trace(agent(), chat, retriever("q", []) | {"retrieval.documents": "text"})
    )
    assert shared.rows("input_tokens, output_tokens, error", "traces", spans) == [[None, 7, None]]
    assert shared.scores(spans, "retrieval_relevance") == [["skipped", None]]


def test_raw_deflate_and_several_gzip_members(shared):
    body = request(spans := trace(agent())).SerializeToString()
    members = gzip.compress(body[:9]) + gzip.compress(body[9:])
    for encoding, packed in (("gzip", members), ("deflate", zlib.compress(body, wbits=-15))):
        assert (
            shared.post("/v1/traces", packed, PROTOBUF | {"Content-Encoding": encoding}).status
            == 200
        )
    assert shared.rows("count(*)", "spans", spans) == [[1]]


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"\xff\xff", PROTOBUF, 400),
        (b"{", JSON, 400),
        (b"[]", JSON, 400),
        (b"[" * 100_000, JSON, 400),
        (gzip.compress(b"\0" * 100)[:-9], PROTOBUF | {"Content-Encoding": "gzip"}, 400),
        (gzip.compress(bytes(65 * 2**20)), PROTOBUF | {"Content-Encoding": "gzip"}, 413),
        (b"\n\0" * 300_000, PROTOBUF, 413),
        (b"", PROTOBUF | {"Content-Encoding": "br"}, 415),
        (b"", {"Content-Type": "text/plain"}, 415),
    ],
    ids=lambda given: str(len(given)) if isinstance(given, bytes) else None,
)
def test_a_refusal_carries_a_status_in_the_requests_type(shared, body, headers, status):
    reply = shared.post("/v1/traces", body, headers)
    assert reply.status == status
    assert reply.json()["message"] if headers is JSON else Status.FromString(reply.body).message


def test_frequent_keepalive_pings_are_answered(shared):
    def frame(kind, payload=b""):
        return len(payload).to_bytes(3) + bytes([kind, 0, 0, 0, 0, 0]) + payload

    settings, ping, go_away = 4, 6, 7
    host, port = shared.grpc.split(":")
    with socket.create_connection((host, int(port)), 30) as sender, sender.makefile("rb") as got:
        sender.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings))
        for number in range(8):
            sender.sendall(frame(ping, payload := b"number %d" % number))
            while got.read(int.from_bytes((head := got.read(9))[:3])) != payload:
                assert head[3] != go_away


def test_grpc_refuses_garbage_for_good(shared):
    with pytest.raises(grpc.RpcError) as refusal:
        over_grpc(shared, b"\xff\xff")
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_empty_requests_and_metrics_succeed(shared):
    for path in ("/v1/traces", "/v1/logs", "/v1/metrics", "/api/public/otel/v1/traces"):
        assert shared.post(path, b"")[::2] == (200, b"")
        assert shared.post(path, b"{}", JSON)[::2] == (200, b"{}")
    assert over_grpc(shared, b"", "metrics.v1.MetricsService") == over_grpc(shared, b"") == b""
    assert shared.post("/healthz", method="GET").status == 200


def test_content_in_late_log_records_over_grpc_replaces_a_skip(shared):
    spans = shared.scored(trace({}, {"gen_ai.operation.name": "chat"}))
    [[status, why]] = shared.scores(spans, "function_choice", "status, explanation")
    assert status == "skipped" and "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in why
    content = {
        "gen_ai.output.messages": [
            {"role": "assistant", "parts": [{"type": "tool_call", **STATUS}]}
        ]
    }
    record = {
        "trace_id": spans[0].trace_id,
        "span_id": spans[0].span_id,
        "event_name": "gen_ai.client.inference.operation.details",
        "attributes": pairs(content),
    }
    logs = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])
    for _ in range(2):
        over_grpc(shared, logs.SerializeToString(), "logs.v1.LogsService")
    shared.api("expectations", [{"trace_id": id_of(spans), "tool_calls": [STATUS]}])
    shared.flush()
    assert shared.scores(spans, "parameter_extraction") == [["scored", True]]
    assert shared.rows("count(*)", "logs", spans) == [[1]]


def test_limits_on_the_queue_and_on_size(serve):
    server = serve("--evaluators", "none", config="[limits]\nqueue_mb = 1\nrequest_mb = 2")
    body = request(trace(agent(answer="x" * 300_000))).SerializeToString()
    with socket.create_connection(("127.0.0.1", server.port)) as slow:
        head = f"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**20}\r\n"
        slow.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode() + bytes(900_000))
        # A round trip for each piece that the server may read the slow body in.
        for _ in range(50):
            server.post("/healthz", method="GET")
        full = server.post("/v1/traces", body)
        assert (full.status, full.headers["Retry-After"]) == (503, "1")
        with pytest.raises(grpc.RpcError) as refusal:
            over_grpc(server, body)
        assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
        trailers = dict(refusal.value.trailing_metadata())
        [detail] = Status.FromString(trailers["grpc-status-details-bin"]).details
        assert detail.value == trailers["google.rpc.retryinfo-bin"]
        assert RetryInfo.FromString(detail.value).retry_delay.seconds == 1
    eventually(lambda: server.post("/v1/traces", body).status == 200)
    assert server.post("/v1/traces", body * 8).status == 413
    with pytest.raises(grpc.RpcError) as refusal:
        over_grpc(server, body * 8)
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
