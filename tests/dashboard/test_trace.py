import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore.dashboard.traces.calls import compared_calls
from spanscore.dashboard.traces.timeline import timeline
from spanscore.traces.model import Expected, Span, ToolCall, Trace
from support.pages import Page, get, stored, submit, turn
from support.spans import STATUS, TRACK, agent, id_of, llm, retriever, trace


def opened(site, spans, **query):
    return get(site, f"/traces/{id_of(spans)}", **query)


def test_a_trace_shows_what_differs_and_why(site):
    wanted = {"name": "book", "arguments": {"city": "Oslo", "seats": 2}}
    made = {"name": "book", "arguments": {"city": "oslo", "seats": 3}}
    spans = trace(
        agent(tool_calls=[wanted], documents=["doc-1", "doc-9"]),
        llm(made, question="Book two seats."),
        retriever("seats", ["On pets.", "On seats."]),
    )
    stored(site, "one", spans)
    page = opened(site, spans)
    assert [mark.text for mark in page.all("mark")] == ["seats: 2", "seats: 3"]
    assert "seats: expected 2, got 3" in page.all("#scores tr")[0].text
    documents = page.one(".documents")
    badges = [badge.text for badge in documents.all(".badge")]
    assert badges == ["✕not relevant", "✓relevant", "✕expected, but not retrieved"]
    assert "doc-9" in documents.one("footer").text
    root, router, _ = page.all(".span")
    assert not root.all("summary .badge")
    assert [b.text for b in router.all(".span-row .badge")] == [
        "✕parameter_extraction",
        "✓function_choice",
    ]
    assert "Book two seats." in router.all(".message")[0].text
    assert "llm.model_name" in router.all(".pairs")[0].text


@pytest.mark.parametrize(
    ("made", "expected", "faults"),
    [
        ("ab", "ba", [None, None]),
        ("ac", "ab", [None, "wrong tool"]),
        ("a", "", ["not expected"]),
        ("c", "ab", ["wrong tool", "never called"]),
    ],
)
def test_calls_are_paired(made, expected, faults):
    truth = Expected(tool_calls=[{"name": name} for name in expected])
    rows, _ = compared_calls(Trace(tool_calls=[ToolCall(name) for name in made], expected=truth))
    assert [row.fault for row in rows] == faults


def test_a_nested_difference_marks_the_argument_that_holds_it():
    wanted = {"to": {"city": "Oslo"}, "n": {"$any_of": [1, 2]}, "items": [1], "left": 1}
    call = ToolCall("a", {"to": {"city": "Rome"}, "n": 2, "items": [2], "extra": 1})
    truth = Expected(tool_calls=[{"name": "a", "arguments": wanted}])
    [row], _ = compared_calls(Trace(tool_calls=[call], expected=truth))
    assert row.differing == {"to", "items", "left", "extra"}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 99), st.integers(0, 99)), min_size=1))
def test_any_spans_have_one_row_each_within_the_axis(shapes):
    spans = [
        Span(span_id=str(n), parent_span_id=str(parent), start_ns=start, end_ns=end)
        for n, (parent, start, end) in enumerate(shapes)
    ]
    rows = timeline(spans)
    assert sorted(int(row.span.span_id) for row in rows) == list(range(len(spans)))
    assert all(row.left >= 0 and 0 < row.left + row.width < 100.02 for row in rows)


def test_a_trace_opens_before_it_is_assembled(site):
    spans = turn()[:-1]
    site.send(spans, service="early")
    page = opened(site, spans)
    assert "not assembled yet" in page.text and len(page.all(".span")) == 2
    for missing in ("0" * 32, "nonsense"):
        assert get(site, f"/traces/{missing}", 404)


def test_ground_truth_is_set_and_removed_for_one_trace_or_for_its_question(site):
    one, other = (turn(question="Where is my kettle?") for _ in range(2))
    stored(site, "truth", one, other)
    path, calls = f"/traces/{id_of(one)}/truth", json.dumps([TRACK])

    assert submit(site, path, tool_calls=calls).status == 303
    site.flush()
    verdicts = [site.scores(spans, "function_choice", "passed") for spans in (one, other)]
    assert verdicts == [[[False]], [[True]]]
    assert opened(site, one).all("#truth textarea")[1].text == calls

    submit(site, path, tool_calls=calls, answer='["a", "b"]', scope="question")
    site.flush()
    assert site.scores(other, "function_choice", "passed") == [[False]]
    assert "Expected a or b" in opened(site, other).one(".said").text

    listed = site.api("expectations/list", {"search": "KETTLE"}).json()["expectations"]
    assert {(item["trace_id"], item["input"]) for item in listed} == {
        (trace_id, "Where is my kettle?") for trace_id in (id_of(one), None)
    }
    for button in get(site, "/ground-truth", search="kettle").all("tbody button"):
        assert submit(site, "/ground-truth", **{button["name"]: button["value"]}).status == 303
    site.flush()
    verdicts = [site.scores(spans, "function_choice", "passed") for spans in (one, other)]
    assert verdicts == [[[True]], [[True]]]
    assert site.sql("FROM private.expectations e WHERE e::VARCHAR LIKE '%kettle%'") == []


@pytest.mark.parametrize(
    ("form", "fields", "complaint"),
    [
        ("truth", {"tool_calls": "[{"}, "not JSON"),
        ("truth", {"tool_calls": "[{}]"}, 'needs a "name"'),
        ("label", {"name": "two words", "label": "pass"}, "letters, digits"),
    ],
)
def test_a_refused_form_keeps_what_was_typed(site, form, fields, complaint):
    site.send(spans := turn(), service="refused")
    typed = {"answer": "My words", "explanation": "My words"}
    page = Page(submit(site, f"/traces/{id_of(spans)}/{form}", **fields, **typed))
    assert page.status == 400 and complaint in page.one(f"#{form} .notice").text
    assert page.all(f"#{form} textarea")[0].text == "My words"


def test_a_label_stands_beside_the_score(site):
    stored(site, "labelled", spans := turn(STATUS))
    said = {"name": "function_choice", "label": "fail", "author": "Zoë", "explanation": "Too slow"}
    assert submit(site, f"/traces/{id_of(spans)}/label", **said).status == 303
    own = "AND name = 'function_choice' ORDER BY source"
    assert site.rows("source, passed, role", "scores", spans, own) == [
        ["code", True, None],
        ["human", False, "reviewer"],
    ]
    page = opened(site, spans)
    assert "Too slow Reviewer Zoë" in page.one(".labels").text
    assert not page.all("#scores .fail")
