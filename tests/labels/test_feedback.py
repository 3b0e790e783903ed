"""End users' thumbs, through the API and `spanscore.feedback()`."""

import os
import subprocess
import sys

import pytest

import spanscore
from spanscore.tracing import outbox
from support.labelled_traces import call, label, refusal
from support.mock_openai import MockOpenAI, Response, error
from support.process import ENVIRONMENT, eventually
from support.spans import agent, id_of, trace

AGENT = """
import sys, spanscore
spanscore.connect(sys.argv[1], service="thumbed", token="for-sending-only")

@spanscore.agent
def answer(question):
    assert spanscore.feedback(False, comment="Too slow.", user=7)
    return "Soon."

answer("When?")
"""


def new_id():
    return os.urandom(16).hex()


def rows(server, trace_id, columns):
    return server.sql(f"SELECT {columns} FROM scores WHERE trace_id = '{trace_id}' ORDER BY ALL")


def test_one_line_in_a_traced_program_with_only_the_ingest_token(embed):
    server = embed(token="for-everything", ingest_token="for-sending-only")
    subprocess.run([sys.executable, "-c", AGENT, server.url], env=ENVIRONMENT, check=True)
    server.flush()
    columns = "input, s.name, role, passed, explanation, author, span_id = root_span_id"
    assert server.sql(f"SELECT {columns} FROM scores s JOIN traces USING (trace_id)") == [
        ["When?", "user_feedback", "end_user", False, "Too slow.", "7", True]
    ]
    server.headers = {"Authorization": "Bearer for-sending-only"}
    item = {"trace_id": new_id(), "name": "polite", "label": "pass", "role": "reviewer"}
    assert server.api("annotations", [item]).status == 403
    assert "for end users" in refusal(server, "feedback", [item])


def test_a_thumb_waits_for_its_trace_and_a_user_may_change_it(server):
    spans = trace(agent())
    for up, user in [(True, "a"), ("👍", "b"), ("Thumbs Down", "a"), (-1, "c")]:
        comment = "Half an emoji: \ud83e"
        assert spanscore.feedback(up, id_of(spans), user=user, comment=comment, url=server.url)
    eventually(lambda: len(rows(server, id_of(spans), "author")) == 3)
    server.scored(spans)
    root = spans[-1].span_id.hex()
    expected = [["a", False, root], ["b", True, root], ["c", False, root]]
    assert rows(server, id_of(spans), "author, passed, span_id") == expected


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"up": True}, "no trace is running"),
        ({"up": "meh", "trace_id": "a" * 32}, "True for a thumb up"),
        ({"up": None, "trace_id": "a" * 32}, "True for a thumb up"),
        ({"up": True, "trace_id": "order-12"}, "not 32 hex digits"),
        ({"up": True, "trace_id": "a" * 32, "name": "a b"}, "letters, digits"),
    ],
)
def test_a_mistake_is_logged_and_never_raised(server, caplog, arguments, complaint):
    assert spanscore.feedback(**arguments, url=server.url) is False
    assert complaint in caplog.text


def test_a_busy_collector_is_tried_again_and_a_refusal_is_logged(monkeypatch, caplog):
    monkeypatch.setattr(outbox, "_RETRY_SECONDS", (0, 0))
    replies = iter([error(503, "Busy."), Response({}), error(401, "No token.")])
    with MockOpenAI(lambda _: next(replies)) as mock:
        spanscore.feedback(True, 255, url=mock.url)
        eventually(lambda: len(mock.requests) == 2)
        spanscore.feedback(True, "0x" + "AB" * 16, url=mock.url)
        eventually(lambda: "lost 1" in caplog.text)
    sent = [request.body[0]["trace_id"] for request in mock.requests]
    assert sent == [f"{255:032x}"] * 2 + ["ab" * 16]
    assert "No token." in caplog.text


@pytest.mark.parametrize(
    ("fields", "role"),
    [
        ({"name": "user_feedback", "score": 1}, "end_user"),
        ({"name": "thumbs", "label": "down"}, "end_user"),
        ({"name": "helpful", "label": "thumbs_up"}, "end_user"),
        ({"name": "helpful", "label": "yes", "role": "end_user"}, "end_user"),
        ({"name": "thumbs", "label": "up", "role": "reviewer"}, "reviewer"),
        ({"name": "trend", "label": "up"}, "reviewer"),
        ({"name": "helpful", "label": "good"}, "reviewer"),
    ],
    ids=str,
)
def test_who_gave_a_label(server, fields, role):
    call(server, "annotations", [fields | {"trace_id": (trace_id := new_id())}])
    assert rows(server, trace_id, "source, role") == [["human", role]]


def test_thumbs_are_counted_apart_from_reviewers_labels(server):
    label(server, "counted", {new_id(): word for word in ("thumbs_up", "👎", "thumbs down")})
    report = call(server, "agreement")
    assert {"name": "counted", "up": 1, "down": 2, "other": 0} in report["feedback"]
    assert "counted" not in [entry["name"] for entry in report["scores"]]


def test_a_label_with_no_role_reads_as_it_always_has(server):
    item = {"trace_id": (trace_id := new_id()), "name": "as_before"}
    assert call(server, "annotations", [item | {"label": "thumbs_down"}]) == {"stored": 1}
    assert rows(server, trace_id, "label, score, passed") == [["thumbs_down", None, None]]
    call(server, "annotations", [item | {"label": "good"}, item | {"score": 0.2, "author": "b"}])
    assert rows(server, trace_id, "label, score, passed") == [
        ["good", None, True],
        [None, 0.2, False],
    ]


@pytest.mark.parametrize("fields", [{"role": "boss"}, {"role": ["reviewer"]}, {"passed": "yes"}])
def test_one_bad_label_refuses_the_list(server, fields):
    item = {"trace_id": (trace_id := new_id()), "name": "refused", "label": "good"}
    assert f"Item 2: {min(fields)} must be" in refusal(server, "annotations", [item, item | fields])
    assert rows(server, trace_id, "name") == []
