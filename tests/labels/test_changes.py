"""Labels that are given again or removed, and ground truth that comes after them."""

import pytest

from spanscore.collector.otlp.signals import BadRequest
from support.local_collector import Local
from support.pages import turn
from support.spans import STATUS, TRACK, id_of


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Local(tmp_path_factory.mktemp("changes")) as collector:
        yield collector


def labels(local, spans):
    query = f"""SELECT author, passed, explanation FROM scores
        WHERE source = 'human' AND trace_id = '{id_of(spans)}' ORDER BY author"""
    return local.queries.run(query).rows


def test_an_answer_keeps_its_note_until_it_is_removed(local):
    local.scored(spans := turn())
    local.call("queues/create", {"name": "q", "score": "tone"})
    said = {"name": "q", "trace_id": id_of(spans), "reviewer": "a"}
    local.call("queues/answer", said | {"label": "pass", "note": "A private remark."})
    local.call("queues/answer", said | {"label": "fail"})
    local.call("annotations", [{"trace_id": id_of(spans), "name": "tone", "score": -1}])
    assert labels(local, spans) == [["a", False, "A private remark."], [None, False, None]]

    local.call("queues/answer", said | {"remove": True})
    assert labels(local, spans) == [[None, False, None]]
    assert not local.tables_with("private remark")
    assert local.call("queues/next", {"name": "q", "reviewer": "a"})["trace_id"] == id_of(spans)
    with pytest.raises(BadRequest, match="give no label"):
        local.call("annotations", [{"name": "tone", "label": "bad", "remove": True}])


def test_a_removed_thumb_is_not_counted(local):
    thumb = {"trace_id": "1" * 32, "name": "user_feedback"}
    local.call("feedback", [thumb | {"label": "thumbs_up"}])
    local.call("feedback", [thumb | {"remove": True}])
    assert local.call("agreement", {})["feedback"] == []


@pytest.mark.parametrize("by_question", [False, True])
def test_a_false_alarm_stays_one_after_it_gets_its_right_answer(local, by_question):
    local.scored(spans := turn(TRACK, STATUS, question=(question := f"Is it {by_question}?")))
    place = {"trace_id": id_of(spans)}
    local.call("annotations", [place | {"name": f"by_{by_question}", "label": "pass"}])
    for calls in ([STATUS], [TRACK]):
        truth = {"input": question} if by_question else place
        local.call("expectations", [truth | {"tool_calls": calls}])
        local.scoring.flush()
    passed = f"FROM scores WHERE source = 'code' AND passed AND trace_id = '{id_of(spans)}'"
    assert local.queries.run(passed).rows
    asked = {"score": "function_choice", "label": f"by_{by_question}"}
    [entry] = local.call("agreement", asked)["scores"]
    assert (entry["matrix"]["false_fail"], entry["accuracy"]) == (1, 0)
    assert any("verdict that they had before" in note for note in entry["notes"])
    local.delete(spans)
    assert "reviewed_scores" not in local.tables_with(id_of(spans))
