"""Tokens, TLS and foreign pages."""

import base64
import json
import ssl
import stat

import grpc
import pytest
import trustme

from support.process import JSON, PROTOBUF, command
from support.spans import request, trace

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
QUERY = b'{"sql": "SELECT 1"}'


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 403),
        ({"Host": "127.0.0.1.evil.example:4318"}, 403),
        ({"Host": "evil.example@localhost"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:4318"}, 200),
    ],
)
def test_a_foreign_page_can_neither_read_nor_write(shared, headers, status):
    assert shared.post("/api/sql", QUERY, JSON | headers).status == status
    assert shared.post("/v1/traces", b"", PROTOBUF | headers).status == status


def test_beyond_loopback_needs_a_token_or_a_flag(tmp_path):
    done = command("serve", "--host", "0.0.0.0", cwd=tmp_path)
    assert done.returncode == 2 and "--allow-anonymous" in done.stderr
    assert not list(tmp_path.iterdir())


def test_tokens_and_tls_on_both_ports(serve, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("localhost")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    flags = ("--evaluators", "none", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
    server = serve(*flags, env={"SPANSCORE_TOKEN": "full", "SPANSCORE_INGEST_TOKEN": "send"})
    server.tls = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    basic = "Basic " + base64.b64encode(b"anyone:full").decode()

    def statuses(authorization):
        headers = JSON | ({"Authorization": authorization} if authorization else {})
        posts = [server.post(path, QUERY, headers) for path in ("/v1/traces", "/api/sql")]
        gets = [server.post(path, None, headers, "GET") for path in ("/", "/healthz")]
        return [reply.status for reply in posts + gets]

    assert statuses(None) == statuses("Bearer wrong") == [401, 401, 401, 200]
    assert statuses("Bearer send") == [200, 403, 403, 200]
    assert statuses("Bearer full") == statuses(basic) == [200] * 4

    credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes())
    options = [("grpc.ssl_target_name_override", "localhost")]
    with grpc.secure_channel(server.grpc, credentials, options) as channel:
        export, body = channel.unary_unary(EXPORT), request(trace({})).SerializeToString()
        with pytest.raises(grpc.RpcError) as refusal:
            export(body)
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
        export(body, metadata=[("authorization", "Bearer send")])

    done = command("sql", "SELECT count(*) AS n FROM spans", "--db", server.db, "--format", "json")
    assert json.loads(done.stdout) == [{"n": 1}]
    assert stat.S_IMODE((tmp_path / "test.duckdb.server").stat().st_mode) == 0o600
