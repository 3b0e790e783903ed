"""What a back end's reply means, and the exporter variables."""

import gzip
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
import trustme
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from spanscore.collector.otlp.signals import TRACES
from spanscore.export.transports import Answer, connect

JSON, HTML = ({"Content-Type": kind} for kind in ("application/json", "text/html"))
WARNING = TRACES.response(partial_success={"error_message": "soon deprecated"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen = self.headers, self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, body = self.server.reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def over_http(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply = (200, {}, b"")
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server, f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/v1/traces"
        server.shutdown()


@contextmanager
def over_grpc(export, credentials=None):
    methods = {"Export": grpc.unary_unary_rpc_method_handler(export)}
    handler = grpc.method_handlers_generic_handler(TRACES.service, methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    if credentials:
        url = f"grpcs://127.0.0.1:{server.add_secure_port('127.0.0.1:0', credentials)}"
    else:
        url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield url
    server.stop(0)


def test_only_an_otlp_success_is_a_delivery():
    cases = [
        ((200, {}, WARNING.SerializeToString()), Answer.TAKEN),
        ((202, JSON, b'{"job": 7}'), Answer.TAKEN),
        ((200, JSON, b'{"partialSuccess": {"rejectedSpans": "2"}}'), Answer.PARTLY_TAKEN),
        ((200, HTML, b"hi"), Answer.UNAVAILABLE),
        ((200, {}, b"<html>Sign in</html>"), Answer.UNAVAILABLE),
        ((200, JSON, b'{"error": "who?"}'), Answer.UNAVAILABLE),
        ((400, {}, Status(message="too old").SerializeToString()), Answer.REFUSED),
        ((401, {}, b""), Answer.UNAVAILABLE),
    ]
    with over_http() as (server, url):
        export = connect(url, TRACES)
        for server.reply, answer in cases:
            assert export(b"").answer is answer, server.reply
        server.reply = (503, {"Retry-After": formatdate(time.time() + 600, usegmt=True)}, b"")
        assert 500 < export(b"").retry_after <= 600


def test_resource_exhausted_is_a_pause_only_with_retry_info():
    status = Status(code=8)
    status.details.add().Pack(RetryInfo(retry_delay={"seconds": 7}))

    def export(body, context):
        if body == b"throttled":
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "")

    with over_grpc(export) as url:
        replies = list(map(connect(url, TRACES), [b"large", b"large", b"throttled"]))
    assert [reply.answer for reply in replies] == [Answer.REFUSED] * 2 + [Answer.UNAVAILABLE]
    assert replies[-1].retry_after == 7


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """The variables ask for mutual TLS, a key and gzip."""
    authority = trustme.CA()
    own = authority.issue_cert("sender")
    pems = authority.cert_pem, own.cert_chain_pems[0], own.private_key_pem
    for name, pem in zip(("CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"), pems, strict=True):
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", str(tmp_path / name))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Key=general")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "X-Key=a%20b")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    return authority


def test_the_exporter_variables_apply_over_http(authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(tls)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with over_http(tls) as (server, url):
        assert connect(url, TRACES)(b"spans").answer is Answer.TAKEN
    headers, body = server.seen
    assert (headers["X-Key"], gzip.decompress(body)) == ("a b", b"spans")


def test_the_exporter_variables_apply_over_grpc(authority):
    own, seen = authority.issue_cert("127.0.0.1"), {}
    pair = own.private_key_pem.bytes(), own.cert_chain_pems[0].bytes()
    credentials = grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), True)

    def export(_, context):
        seen.update(context.invocation_metadata())
        return b""

    with over_grpc(export, credentials) as url:
        assert connect(url, TRACES)(b"spans").answer is Answer.TAKEN
    assert seen["x-key"] == "a b"
