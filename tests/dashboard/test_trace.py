import json
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore.dashboard.failures import Failure
from spanscore.dashboard.traces import images
from spanscore.dashboard.traces.calls import compared_calls
from spanscore.dashboard.traces.findings import failures_in
from spanscore.dashboard.traces.timeline import timeline
from spanscore.storage.read_back import StoredLog, StoredTrace
from spanscore.traces.model import Event, Expected, Span, ToolCall, Trace
from support.long_run import ERROR, RAISED_AT, long_run, png
from support.pages import Page, get, stored, submit, turn
from support.spans import STATUS, TRACK, agent, id_of, llm, retriever, trace

PNG = b64encode(png()).decode()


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
    assert "seats: expected 2, got 3" in page.all("#findings .failure")[0].text
    assert "✓function_choice" in page.one("#scores summary").text
    documents = page.one("#documents")
    badges = [badge.text for badge in documents.all(".badge")]
    assert badges == ["–not relevant", "✓relevant", "✕expected, but not retrieved"]
    assert "doc-9" in documents.one("footer").text
    root, router, _ = page.all(".span")
    assert not root.all(".sign") and router.one(".sign").text == "✕"
    chosen = opened(site, spans, span=router.one("a")["data-span"]).one("#chosen")
    assert "Book two seats." in chosen.all(".message")[0].text
    assert "llm.model_name" in chosen.one("#attributes").text


def test_a_long_run_opens_at_what_went_wrong(site):
    stored(site, "long", spans := long_run(12, broken=7))
    page = opened(site, spans, service="long", page=2)
    [error] = page.all("#findings .failure .tool")
    assert RAISED_AT in page.one(".traceback summary").text and error["title"] == "a tool failed"
    assert page.one(".traceback pre").text.endswith(ERROR)
    assert len(page.all(".span")) == 50 and len(page.all("#all-searches a")) == 12
    assert page.all("#summary a")[0]["href"] == "/traces?service=long&page=2"
    assert page.all(".said .num")[1].text == "1,204"
    [image] = page.all("main img")
    served = site.post(image["src"], None, {}, "GET")
    assert (served.body, served.headers["Content-Type"]) == (png(), "image/png")
    for missing in ("images/0", "spans/0"):
        assert get(site, f"/traces/{id_of(spans)}/{missing}", 404)


def test_only_the_branches_that_hold_a_fault_begin_open():
    steps = [Span(span_id=f"step{n}", parent_span_id="root") for n in range(20)]
    calls = [Span(span_id=f"call{n}", parent_span_id=f"step{n}") for n in range(20)]
    rows = timeline([Span(span_id="root"), *steps, *calls], {"call7"})
    assert [row.span.span_id for row in rows if row.is_open] == ["root", "step7"]


def test_an_error_is_listed_where_it_was_raised_and_at_the_root():
    names = ["root", "step", "model", "waits"]
    spans = [
        Span(span_id=name, parent_span_id=parent, name=name, status="error", status_message=text)
        for name, parent, text in zip(
            names, [None, "root", "step", "root"], [*["429"] * 3, "GraphInterrupt"], strict=True
        )
    ]
    spans[2].events = [Event("exception", {"exception.stacktrace": "E\n at a (b.js:1)\n at c"})]
    ended, raised = failures_in(Trace("t", spans, spans[0]), [])
    assert (ended.span_id, ended.raised_at, raised.span_id) == ("root", "at a (b.js:1)", "model")


@pytest.mark.parametrize(
    "shape",
    [
        {"source": {"type": "base64", "media_type": "image/png", "data": PNG}},
        {"inline_data": {"data": PNG.replace("+", "-").replace("/", "_")}},
        {"image_url": {"url": f"data:image/png;base64,{PNG}"}},
    ],
    ids=["anthropic", "gemini", "openai"],
)
def test_an_image_is_found_in_any_shape(shape):
    linked = {"image_url": {"url": "https://a.example/b.png"}}
    text = json.dumps({"messages": json.dumps([shape, linked, shape])})
    found = StoredTrace("t", 0, 0, logs=[StoredLog("s", "", 0, text, "{}")])
    [digest], addresses = images.gallery(found, "s")
    assert images.find(found, digest).content == png() and addresses == ["https://a.example/b.png"]


def test_without_ground_truth_a_failure_marks_the_argument_that_it_is_about():
    calls = [ToolCall("book", {"to": {"city": "Rome"}, "n": 2}, span_id=id) for id in "ab"]
    blame = Failure("not_passed", "any", None, "t", "b", subject="book.to.city")
    rows, _ = compared_calls(Trace(tool_calls=calls), [blame])
    assert [(row.fault, "to" in row.differing) for row in rows] == [
        (None, False),
        ("wrong arguments", True),
    ]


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
    assert [(item["trace_id"], item["input"]) for item in listed] == [(None, "Where is my kettle?")]
    for button in get(site, "/ground-truth", search="kettle").all("tbody button"):
        assert submit(site, "/ground-truth", **{button["name"]: button["value"]}).status == 303
    site.flush()
    verdicts = [site.scores(spans, "function_choice", "passed") for spans in (one, other)]
    assert verdicts == [[[True]], [[True]]]
    assert site.sql("FROM private.expectations e WHERE e::VARCHAR LIKE '%kettle%'") == []


def test_the_notice_says_what_became_of_the_ground_truth(site):
    stored(site, "noticed", bare := trace(agent("Is it on its way?")), called := turn())

    def notice(spans, **fields):
        place = submit(site, f"/traces/{id_of(spans)}/truth", **fields).headers["Location"]
        site.flush()
        return get(site, place).one("#summary .notice").text

    assert "No score of this trace uses it" in notice(bare, answer="Yes")
    assert "Nothing was changed" in notice(bare, answer="Yes")
    assert "is removed" in notice(bare, answer="")
    assert site.rows("expected_answer", "traces", bare) == [[None]]
    assert "came with the trace's spans" in notice(called, tool_calls="")
    assert "use ground truth: function_choice" in notice(called, tool_calls="[]")


def test_ground_truth_for_a_question_goes_with_its_history(site):
    def after(offer):
        said = [("user", "Where is it?"), ("assistant", offer), ("user", "Yes please")]
        step = {"openinference.span.kind": "LLM", "output.value": "Done."}
        step["input.value"] = json.dumps([{"role": role, "content": text} for role, text in said])
        return trace(agent("Yes please"), step)

    offers = ("Shall I cancel it?", "shall I  cancel it?", "Shall I track it?")
    traces = [*map(after, offers), trace(agent("Yes please"))]
    bare = [turn(question=text, minutes_ago=9 - n, session="s") for n, text in enumerate("AB")]
    stored(site, "followed", *traces, *bare)
    submit(site, f"/traces/{id_of(traces[0])}/truth", answer="Cancelled", scope="question")
    site.flush()
    found = [site.rows("expected_answer", "traces", spans)[0][0] for spans in traces]
    assert found == ["Cancelled", "Cancelled", None, None]
    assert "Shall I cancel it?" in get(site, "/ground-truth", search="yes please").text
    assert [len(opened(site, spans).all("#truth .choice")) for spans in bare] == [1, 0]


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
    assert not page.all("#findings .fail")
    submit(site, f"/traces/{id_of(spans)}/label", **said | {"label": "pass", "explanation": ""})
    assert "pass Too slow" in opened(site, spans).one(".labels").text
    fields = opened(site, spans).all(".labels input") + opened(site, spans).all(".labels button")
    submit(site, f"/traces/{id_of(spans)}/label", **{it["name"]: it["value"] for it in fields})
    assert not opened(site, spans).all(".labels")
