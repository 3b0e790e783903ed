"""Making queues, and keeping each reviewer's place in them."""

import pytest

from support.labelled_traces import call, label, queue, refusal, run, scored
from support.spans import STATUS, TRACK, agent, id_of, llm, tool, trace


@pytest.fixture(scope="module")
def ids(server):
    found = scored(server, "drawn", [0] * 10 + [1] * 30)
    thumbs = zip(found[9:12], ["down", "👎", "up"], strict=True)
    label(server, "thumbs", thumbs, author=None)
    return found


def following(server, name, reviewer, **options):
    return call(server, "queues/next", {"name": name, "reviewer": reviewer} | options)


@pytest.mark.parametrize(
    ("filter", "positions"),
    [
        ({"since": "1h"}, range(40)),
        ({"verdict": "not_passed"}, range(10)),
        ({"search": '"ANSWER 3"'}, [3, *range(30, 40)]),
        ({"feedback": "down"}, [9, 10]),
        ({"feedback": "down", "verdict": "passed"}, [10]),
    ],
    ids=str,
)
def test_a_queue_from_a_filter(server, ids, filter, positions):
    new = {"name": f"by {filter}", "score": "drawn", "filter": filter | {"service": "drawn"}}
    made = call(server, "queues/create", new)
    assert sorted(made["trace_ids"]) == sorted(ids[n] for n in positions)
    assert made["random"] == ("since" in filter)
    assert made["filter"].get("verdict") in (None, "(hidden)")


def test_queues_of_steps_ask_about_each_step_once(server):
    spans = server.scored(trace(agent(), llm(STATUS), tool(STATUS), llm(TRACK), tool(TRACK)))
    new = {"score": "stepwise", "filter": {"steps": True, "trace_ids": [id_of(spans)]}}
    for name in ("first step", "second step"):
        [span_id] = call(server, "queues/create", new | {"name": name})["span_ids"]
        assert following(server, name, "ann")["span_id"] == span_id
        said = {"name": name, "reviewer": "ann", "trace_id": id_of(spans), "label": "fail"}
        call(server, "queues/answer", said | {"note": name})
        call(server, "queues/answer", said)
        assert following(server, name, "ann")["remaining"] == 0
    notes = dict(server.rows("span_id, explanation", "scores", spans, "AND name = 'stepwise'"))
    assert notes.keys() == {spans[0].span_id.hex(), spans[2].span_id.hex()}
    assert sorted(notes.values()) == ["first step", "second step"]
    assert "lacks a label" in refusal(server, "queues/create", new | {"name": "third step"})


def test_samples_differ_and_are_shuffled(server, ids):
    new = {"score": "drawn", "sample": 20, "filter": {"service": "drawn"}}
    first, second = (call(server, "queues/create", new | {"name": n})["trace_ids"] for n in "12")
    assert len(set(first)) == 20
    assert set(second) != set(first) <= set(ids)
    assert first != sorted(first, key=ids.index)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"name": "a/b"}, "no slash"),
        ({"name": " "}, "name"),
        ({"score": "a b"}, "letters, digits and underscores"),
        ({"sample": 0}, "sample"),
        ({"sample": 10_001}, "10000"),
        ({"labels": "only"}, "2 to 9 labels"),
        ({"labels": "a,A"}, "given twice"),
        ({"labels": "a=maybe,b"}, "WORD=pass"),
        ({"labels": "warm,cold"}, "warm=pass,cold=fail"),
        ({"score": "Drawnn"}, "Did you mean drawn?"),
        ({"filter": {"since": "lately"}}, "neither a time"),
        ({"filter": {"servce": "drawn"}}, "Did you mean service?"),
        ({"filter": {"search": "' OR true --"}}, "No trace matches"),
        ({"filter": {"until": "2001-01-01"}}, "No trace matches"),
        ({"filter": {"trace_ids": []}}, "No trace matches"),
    ],
    ids=str,
)
def test_a_bad_queue_is_refused_with_the_cause(server, ids, change, complaint):
    new = {"name": "bad", "score": "drawn"} | change
    assert complaint in refusal(server, "queues/create", new)


def test_each_reviewer_has_a_place_of_their_own(server):
    scored(server, "places", [1, 1, 0])
    first, second, third = queue(server, "places", labels="kind=pass, curt=fail, unsure")
    said = {"name": "places", "reviewer": "a", "trace_id": first, "label": "kind"}
    call(server, "queues/answer", said)
    call(server, "queues/answer", said | {"label": "curt", "note": " On second thoughts. "})
    assert following(server, "places", "a") == {"trace_id": second, "remaining": 2}
    assert following(server, "places", "a", after=second)["trace_id"] == third
    assert following(server, "places", "b") == {"trace_id": first, "remaining": 3}
    columns = "author, label, passed, explanation"
    rows = server.sql(f"SELECT {columns} FROM scores WHERE name = 'places' AND role = 'reviewer'")
    assert rows == [["a", "curt", False, "On second thoughts."]]
    assert "kind, curt, unsure" in refusal(server, "queues/answer", said | {"label": "good"})
    assert "not in the queue" in refusal(server, "queues/answer", said | {"trace_id": "0" * 32})


def test_queues_under_one_name_ask_one_question(server):
    scored(server, "shared", [1, 0])
    new = {"score": "shared", "labels": "right, wrong", "filter": {"service": "shared"}}
    first = call(server, "queues/create", new | {"name": "kind", "question": "Is it kind?"})
    assert first["labels"] == {"right": True, "wrong": False}
    assert call(server, "queues/create", new | {"name": "again"})["question"] == "Is it kind?"
    for change in ({"question": "Is it brief?"}, {"labels": "right=fail, wrong=pass"}):
        assert "would replace them" in refusal(
            server, "queues/create", new | {"name": "x"} | change
        )


def test_the_commands(server):
    ids = scored(server, "typed", [1, 1, 0])
    create = ("queue", "create", "week 1", "--score", "typed", "--service", "typed", "--sample", 2)
    assert "2 of 3 traces" in run(server, *create)
    assert "already a queue" in run(server, *create, status=2)
    label(server, "typed", dict.fromkeys(ids, True))
    [listed, *_] = run(server, "queue", "list", "--format", "json")
    assert (listed["labelled"], listed["reviewers"]) == (2, {"first": 2})
    assert run(server, "agreement", "--queue", "week 1", "--format", "json")[0]["labelled"] == 2
    run(server, "queue", "delete", "week 1")
    assert "week 1" not in run(server, "queue", "list")
    assert run(server, "agreement", "--score", "typed", "--format", "json")[0]["labelled"] == 3


def test_a_deleted_trace_leaves_its_queue(server):
    scored(server, "erased", [1, 0])
    first, second = queue(server, "erased")
    run(server, "delete", "--trace", first)
    assert following(server, "erased", "a") == {"trace_id": second, "remaining": 1}
