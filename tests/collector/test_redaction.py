import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.collector.otlp.signals import LOGS, TRACES, Decoded
from spanscore.collector.otlp.to_rows import to_rows
from spanscore.collector.redaction import Redactor
from spanscore.config.file import Redact
from spanscore.util.secret_patterns import PRESETS, may_hold_key
from support.spans import agent, id_of, llm, pairs, request, trace, value

CARD = "4111 1111 1111 1111"
KEY = "sk-" + "a1" * 16
redact = Redactor(Redact(presets=["email", "card", "api_key"]), b"salt")
by_default = Redactor(Redact(), b"salt")
HEX = "0f3a9c41d2e87b65a1c09e4f7d3b2a68"
UUID = "550e8400-e29b-41d4-a716-446655440000"


def test_secrets_never_reach_the_disk_and_scores_still_tell_them_apart(serve):
    config = '[redact]\npresets = ["email", "card", "api_key"]\npatterns = ["ACME-[0-9]+"]'
    server = serve("--evaluators", "parameter_extraction", config=config)
    secrets = ["ann@shop.example", "4111 1111 1111 1111", "sk-" + "a1" * 16, "ACME-77"]
    text = " and ".join(secrets)
    call = {"name": "order_status", "arguments": {"order_number": secrets[0]}}
    spans = trace(agent(text) | {text: [{"deep": text}]}, llm(call, question=text))
    spans[1].name = spans[1].status.message = spans[1].trace_state = text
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
    "text",
    [
        "Order 4111111111111112, at 1798182195919446700 or 0.4111111111111111",
        "12-4111-1111-1111-1111-77",
        "The task-management-and-planning-tool is at @home",
        "pk_customer_orders_primary, logo@2x.png",
        "data:image/png;base64," + "Ab" * 100 + "/4111111111111111/" + "Ab" * 9,
    ],
    ids=lambda text: text[:30],
)
def test_look_alikes_are_spared(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("我的邮箱是ann@shop.example请回复", "我的邮箱是#请回复"),
        ("卡号4111111111111111。密钥" + KEY + "请保密", "卡号#。密钥#请保密"),
        ("josé@tienda.example, CORP\\john@shop.example", "#, CORP\\#"),
        ("?to=Ann%20ann%40shop.example&x=1", "?to=Ann%20#&x=1"),
        ("Hi,\\nann@shop.example", "Hi,\\n#"),
        ("OPENAI_" + KEY, "OPENAI_#"),
        (f"order 2024 {CARD} 123", "order 2024 # 123"),
        (f"{CARD} 5555 5555 5555 4444", "# #"),
        (CARD.replace(" ", "\u00a0"), "#"),
        ("3782-822463-10005.", "#."),
        ('{"card": 4111111111111111}', '{"card":"#"}'),
        ('{"to": "ann\\u0040shop.example"}', '{"to":"#"}'),
    ],
    ids=ascii,
)
def test_a_secret_goes_and_the_text_around_it_stays(text, left):
    assert re.sub(r"\[\w+:[a-z]{6}\]", "#", redact(text)) == left


def test_other_values_in_redacted_json_stay_exact():
    record = json.loads(redact(json.dumps({"id": 10**30 + 1, "to": "a@b.example " * 200})))
    assert record["id"] == 10**30 + 1 and "@" not in record["to"]


def test_json_inside_json_cannot_nest_past_the_redactor():
    text = "ann@shop.example"
    for _ in range(12):
        text = "[" * 60 + json.dumps(text) + "]" * 60
    assert "ann@" not in redact(text)


def test_a_pattern_for_numbers_spares_indices_and_bytes():
    numbers = Redactor(Redact(patterns=[r"\d+"]), b"salt")
    redacted = numbers({"documents.0.id": "7", "image": {"$bytes": "MTIz0000"}})
    assert redacted["documents.0.id"].startswith("[redacted:")
    assert redacted["image"] == {"$bytes": "MTIz0000"}


def put_everywhere(text):
    """A span or a log record for each place where a sender can put text."""
    spans = trace({"a": text}, {text: 1}, {"a": [{"b": json.dumps({"c": text})}]}, *[{}] * 5)
    spans[0].name = spans[1].status.message = spans[2].trace_state = text
    spans[3].events.add(name="exception", attributes=pairs({"a": text}))
    spans[4].links.add(attributes=pairs({"a": text}))
    records = [{"body": value(text)}, {"attributes": pairs({"a": text})}, {"event_name": text}]
    logs = LOGS.request(resource_logs=[{"scope_logs": [{"log_records": records}]}])
    return [(TRACES, Decoded(request(spans, text), [])), (LOGS, Decoded(logs, []))]


def test_keys_are_masked_everywhere_unless_that_is_turned_off():
    off = Redactor(Redact(keys=False), b"salt")
    for sent in put_everywhere(f"with\n{KEY}"):
        assert KEY not in repr(to_rows(*sent, by_default))
        assert to_rows(*sent, off) == to_rows(*sent)


KEYS = [
    ("Bearer #.", HEX),
    ("curl -H 'X-API-Key: #'", UUID),
    ("https://maps.example/?q=1&api_key=#&z=2", HEX),
    ("Authorization: Basic #", "dXNlcjpwYXNzd29yZDEyMw=="),
    ("AWS_SECRET_ACCESS_KEY=#", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
    ('{"arguments":"{\\"apiKey\\":\\"#\\"}"}', HEX),
    ("use #", "sk-ant-api03-" + "Zq7_x-" * 3 + "Ab1" * 9),
    ("task_runner_of_the_network_provider_api_key=#", HEX),
    ("use #", "ghp_" + "Ab1" * 12),
    ("-----BEGIN PRIVATE KEY-----\n#-----END PRIVATE KEY-----", "MIIEvQ+/" * 8 + "\n"),
]


@pytest.mark.parametrize(("around", "key"), KEYS)
def test_a_key_is_known_by_its_form_or_its_name(around, key):
    [row] = to_rows(
        TRACES, Decoded(request(trace({"a": around.replace("#", key)})), []), by_default
    ).spans
    assert re.sub(r"\[api_key:[a-z]{6}\]", "#", json.loads(row.attributes)["a"]) == around


@pytest.mark.parametrize("header", ["x-api-key", "x_api_key", "authorization"])
def test_a_headers_value_is_masked_throughout_its_span(header):
    spans = trace({f"http.request.header.{header}": [HEX], "question": f"My key is {HEX}"})
    assert HEX not in repr(to_rows(TRACES, Decoded(request(spans), []), by_default))


@pytest.mark.parametrize(
    "value",
    [
        {"order": "ORD-2024-000012345678", "id": "call_Ab1Ab1Ab1Ab1Ab1Ab1Ab1Ab1", "commit": HEX},
        {"id": f"pk_{HEX}", "sku": f"sk-{UUID}", "ref": "ASIA2024000012345678"},
        {"api_key_id": UUID, "authorization": "AUTH-2024-88213-0001", "page_token": HEX},
        f"task-{HEX} xai-grok-4-fast-reasoning-2025 hf_model_2024_checkpoint_final",
        "The bearer responsibilities, with Bearer YOUR_ACCESS_TOKEN_123 or sk-" + "x" * 40,
        "api_key=settings.openai_api_key, api_key = os.environ.get",
        "Ab1_" * 20 + f"-{KEY}",
    ],
    ids=lambda value: str(value)[:30],
)
def test_ordinary_ids_are_never_masked(value):
    assert by_default(value) == value and by_default(json.dumps(value)) == json.dumps(value)


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*(a.replace("#", k) for a, k in KEYS), KEY, *'\n"\\é a'])))
def test_the_quick_search_misses_no_key(pieces):
    if any(PRESETS["api_key"](text := "".join(pieces), 1)):
        assert may_hold_key(text) and may_hold_key(json.dumps(text).encode())
