"""Tokens, TLS, foreign pages and redaction."""

import base64
import json
import ssl
import stat

import grpc
import pytest
import trustme

from spanscore.collector.redaction import Redactor
from spanscore.collector.settings import Redact
from tests.building import agent, id_of, llm, pairs, request, trace
from tests.running import JSON, PROTOBUF, command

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


def test_secrets_never_reach_the_disk_and_scores_still_tell_them_apart(serve):
    config = '[redact]\npresets = ["email", "card", "api_key"]\npatterns = ["ACME-[0-9]+"]'
    server = serve("--evaluators", "parameter_extraction", config=config)
    secrets = ["ann@shop.example", "4111 1111 1111 1111", "sk-" + "a1" * 16, "ACME-77"]
    text = " and ".join(secrets)
    call = {"name": "order_status", "arguments": {"order_number": secrets[0]}}
    spans = trace(agent(text) | {text: [{"deep": text}]}, llm(call, question=text))
    spans[1].name = spans[1].status.message = text
    spans[1].events.add(name=text, attributes=pairs({"a": text}))
    server.send(spans, service=text)
    server.api("annotations", [{"trace_id": id_of(spans), "name": "note", "explanation": text}])
    for email, passed in (("ann@shop.example", True), ("bob@shop.example", False)):
        expected = [{"name": "order_status", "arguments": {"order_number": email}}]
        server.api("expectations", [{"input": text, "tool_calls": expected}])
        server.flush()
        assert server.scores(spans, "parameter_extraction") == [["scored", passed]]
    on_disk = b"".join(path.read_bytes() for path in server.folder.glob("test.duckdb*"))
    assert b"[email:" in on_disk
    assert not [secret for secret in secrets if secret.encode() in on_disk]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Order 4111111111111112, at 1798182195919446700 or 0.4111111111111111", None),
        ("The task-management-and-planning-tool is at @home", None),
        ('{"to": "Hi,\\nann@shop.example", "card": 4111111111111111}', "Hi,\n["),
        ('{"note": "4111-1111-1111-1111 123"}', "] 123"),
        ('{"to": "ann\\u0040shop.example"}', "[email:"),
    ],
)
def test_redaction_spares_look_alikes_and_keeps_json_readable(text, kept):
    redacted = Redactor(Redact(presets=["email", "card", "api_key"]), b"salt")(text)
    if kept is None:
        assert redacted == text
    else:
        assert "1111" not in redacted and "ann@" not in redacted
        assert kept in "".join(json.loads(redacted).values())
