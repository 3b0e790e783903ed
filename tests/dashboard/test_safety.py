from urllib.parse import urlencode

import pytest

from support.pages import FORM, Page, form_token, get, stored, submit, turn
from support.spans import agent, id_of, llm, pairs, retriever, tool, trace

MARKUP = """'"></textarea></title><x-evil onclick="a()">{{ 7*7 }}\0"""
IMAGE = "data:image/png;base64," + "QUJD" * 5000


def poisoned(text):
    """A trace with the text in every field that a sender controls."""
    call, other = ({"name": text + end, "arguments": {text: text + end}} for end in "12")
    truth = agent(text, text, tool_calls=[other, call | {"arguments": {}}], documents=[text])
    grade = {"gen_ai.evaluation.name": text, "gen_ai.evaluation.explanation": text}
    spans = trace(
        truth | {"session.id": text, "spanscore.expected.answer": text, text: text} | grade,
        llm(call, question=text, text=text, tools=[{"name": text}]) | {"llm.model_name": text},
        tool(call, text),
        retriever(text, [text]) | {"retrieval.documents.0.document.id": f"{text}!"},
    )
    for span in spans:
        span.name, span.status.code, span.status.message = text, 2, text
        span.events.add(name=text, attributes=pairs({text: text}))
    return spans


def pages_of(site, service, spans):
    query = f"SELECT s.*, 1 AS \"<x-evil>\" FROM spans s WHERE trace_id = '{id_of(spans)}'"
    return [
        *(get(site, path, service=service) for path in ("/", "/traces", "/conversations")),
        get(site, f"/traces/{id_of(spans)}"),
        Page(submit(site, "/sql", sql=query)),
    ]


def assert_inert(page):
    for element in page.all():
        assert element.tag != "x-evil" and not {"onclick", "style"} & element.attributes.keys()
        assert element.tag != "script" or (element["src"] and not element.text)
    assert "\0" not in page.html
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_markup_is_text_in_every_field(site):
    stored(site, MARKUP, spans := poisoned(MARKUP))
    said = dict.fromkeys(("label", "explanation", "author"), MARKUP)
    assert submit(site, f"/traces/{id_of(spans)}/label", name="tone", **said).status == 303
    asked = dict.fromkeys(("q", "score", "reason", "session", "chosen", "version"), MARKUP)
    pages = [
        *pages_of(site, MARKUP, spans),
        get(site, "/traces", **asked),
        get(site, "/", 400, since=MARKUP),
        get(site, "/sql", q=MARKUP),
        Page(submit(site, "/sql", sql=f"SELECT {MARKUP}")),
    ]
    for page in pages:
        assert_inert(page)
        assert "<x-evil" in page.text


def test_huge_values_and_images_are_cut(site):
    stored(site, "huge", spans := poisoned(f"{IMAGE} {'word ' * 30_000}"))
    for page in pages_of(site, "huge", spans):
        assert page.status == 200 and len(page.html) < 200_000 and "QUJD" * 50 not in page.html
    longer = get(site, f"/traces/{id_of(spans)}", span=spans[2].span_id.hex())
    assert "word " * 2000 in longer.one(f"#span-{spans[2].span_id.hex()}").text


def test_odd_times_break_no_page(site):
    traces = [turn(session="odd") for _ in range(3)]
    for spans, times in zip(traces, [(1, 2**63), (2**64 - 2, 2**64 - 1), (10**18, 1)], strict=True):
        for span in spans:
            span.start_time_unix_nano, span.end_time_unix_nano = times
    stored(site, "odd", *traces)
    assert get(site, "/", service="odd", since="all").all(".chart a")
    for trace_id in get(site, "/traces", service="odd").trace_ids():
        assert get(site, f"/traces/{trace_id}").all(".span")


@pytest.mark.parametrize("path", ["/traces/{}/truth", "/traces/{}/label", "/sql", "/sql.csv"])
def test_forms_are_refused_from_other_sites(site, path):
    site.send(spans := turn(), service="forged")
    path = path.format(id_of(spans))
    fields = {"answer": "a", "name": "forged", "label": "pass", "sql": "SELECT 1"}
    assert site.post(path, urlencode(fields), FORM).status == 403
    body = urlencode(fields | {"form_token": form_token(site)})
    assert site.post(path, body, FORM | {"Origin": "https://other.example"}).status == 403
    assert site.rows("name", "scores", spans, "AND source = 'human'") == []
    assert site.post(path, body, FORM | {"Origin": site.url}).status in (200, 303)
