import pytest

from spanscore.evaluators.registry import BUILTINS
from spanscore.issues.requests import request_kinds
from support.issues import SCORE, WRONG_TOOL, from_now, run, sent_score, wrong
from support.spans import TRACK, id_of


def test_counts_follow_rescoring_and_deletion_under_one_id(service):
    service.scored(run(minutes_ago=9), release="1.0")
    first, second, _ = service.scored(
        wrong(user="ann", minutes_ago=5), wrong(user="ann"), wrong(user="bob"), release="1.1"
    )
    columns = "issue_id, title, score, fault, subject, traces, users, first_version"
    [[issue_id, *facts]] = service.issues(columns)
    assert facts == [WRONG_TOOL, SCORE, "unexpected_call", "shipping_status", 3, 2, "1.1"]
    service.call("expectations", [{"trace_id": id_of(first), "tool_calls": [TRACK]}])
    service.call("delete", {"trace_ids": [id_of(second)]})
    [late] = service.scored(wrong(), release="1.2")
    assert service.issues("issue_id, traces, users") == [[issue_id, 2, 1]]
    members = service.server.sql(f"FROM issue_traces WHERE issue_id = '{issue_id}'")
    assert len(members) == 2 and [issue_id, id_of(late), late[0].span_id.hex()] in members


def test_tool_errors_and_senders_scores_get_titles_too(service):
    errors = ["503 from payments", "Timed out", "Order 503 not found", "HTTP 429", "Out of paper"]
    service.scored(
        *(run(error=error) for error in errors),
        sent_score("length", "Far too long.", by="CODE", fault="replyTooLong", subject="summary"),
        *(sent_score("tone", f"It returned {n}.", by="CODE") for n in range(2)),
        sent_score("groundedness", "As the first release wrote it.", by="CODE"),
    )
    assert service.issues("title, score, traces") == [
        ["The tone check fails", "tone", 2],
        ["order_status is down or times out", None, 2],
        ["Reply too long (summary)", "length", 1],
        ["The answer is not borne out by its sources", "groundedness", 1],
        ["order_status cannot find what it is asked for", None, 1],
        ["order_status fails with an error", None, 1],
        ["order_status hits a rate limit", None, 1],
    ]


def test_every_built_in_fault_has_a_title(tracker):
    titled = {fault for [fault] in tracker.sql("SELECT fault FROM private.fault_titles")}
    assert {fault for builtin in BUILTINS.values() for fault in builtin.faults} - titled == set()


def test_only_a_new_trace_brings_a_resolved_issue_back(service):
    [known] = service.scored(wrong(minutes_ago=-5))
    service.set_state("resolved")
    service.call("expectations", [{"trace_id": id_of(known), "answer": "Scored again."}])
    service.scored(wrong(minutes_ago=60))
    assert service.issues("state, traces") == [["resolved", 2]]
    [again] = service.scored(from_now(wrong()))
    assert service.issues("state, traces") == [["regressed", 3]]
    service.dismiss(again)
    assert service.issues("state, traces, dismissed") == [["resolved", 2, 1]]


def test_an_issue_is_described_against_healthy_traces_and_sent_to_a_queue(service):
    asked = ["Where is my parcel 7?", "My parcel is late, where is it?", "Is order 5 paid?"]
    service.scored(*(run(minutes_ago=30) for _ in range(12)), release="1.0")
    bad = service.scored(
        *(wrong(question=q, user="ann", error="Timed out") for q in asked * 2), release="1.1"
    )
    [issue_id] = [key for key, score in service.issues("issue_id, score") if score]
    found = service.call("issues/get", {"issue_id": issue_id, "examples": 2})
    assert {(it["dimension"], it["value"]) for it in found["in_common"]} == {
        *(("release", "1.1"), ("user", "ann"))
    }
    assert [list(it.values()) for it in found["releases"]] == [["1.1", 6, 6], ["1.0", 12, 0]]
    assert [it["title"] for it in found["together_with"]] == [
        "shipping_status is down or times out"
    ]
    assert [(it["traces"], it["words"][0]) for it in found["requests"]] == [
        *((4, "parcel"), (2, "order"))
    ]
    assert len(found["examples"]) == 2 and sum(found["trend"].values()) == 6
    listed = service.call("issues", {"service": service.name, "release": "1.0"})
    assert listed["issues"] == []
    queues = [service.call("issues/queue", {"issue_id": issue_id}) for _ in range(2)]
    assert queues[0]["name"] != queues[1]["name"] and queues[0]["score"] == SCORE
    assert set(queues[0]["trace_ids"]) == set(map(id_of, bad))


def test_requests_are_sorted_by_their_words_in_any_script():
    asked = ["Yes please", "yes please!", "我的包裹在哪里", "我的包裹到哪里了", "Cancel it", "?"]
    kinds = request_kinds(dict(zip("abcdef", asked, strict=True)), 6)
    assert [kind.traces for kind in kinds] == [2, 2, 1, 1]


@pytest.mark.parametrize(
    ("route", "body", "complaint"),
    [
        ("issues/state", {"issue_id": "0" * 12, "state": "muted"}, "There is no issue"),
        ("issues/state", {"issue_id": "0" * 12, "state": "regressed"}, "state cannot be"),
        ("issues/get", {"issue_id": "x' OR 'a' = 'a"}, "only letters, digits"),
        ("issues/queue", {"issue_id": "0" * 12}, "There is no issue"),
        ("dismissals", {"trace_id": "0" * 32}, "Send a JSON list"),
        ("dismissals", [{"trace_id": "0" * 32}], "name must be"),
        ("dismissals", [{"trace_id": "0" * 32, "name": "a", "dismissed": "no"}], "true or false"),
    ],
)
def test_a_bad_request_names_its_fault(tracker, route, body, complaint):
    reply = tracker.api(route, body)
    assert reply.status == 400 and complaint in reply.json()["error"]
