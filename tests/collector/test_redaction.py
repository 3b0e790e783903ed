import json
import re

import pytest

from spanscore.collector.redaction import Redactor
from spanscore.config.file import Redact
from support.spans import agent, id_of, llm, pairs, trace

CARD = "4111 1111 1111 1111"
KEY = "sk-" + "a1" * 16
redact = Redactor(Redact(presets=["email", "card", "api_key"]), b"salt")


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
