from base64 import b64encode
from urllib.parse import quote, urlencode

import pytest

from spanscore.dashboard.markdown import markdown, unmarked
from support.pages import FORM, form_token, get, run_query, stored, submit, turn
from support.spans import agent, id_of, llm, pairs, retriever, tool, trace

MARKUP = """'"></textarea></title><x-evil onclick="a()">{{ 7*7 }}\0"""
LISTS = ("/", "/issues", "/traces", "/conversations", "/tools")
IMAGE = "data:image/png;base64," + "QUJD" * 5000


def poisoned(text):
    """A trace with the text in every field that a sender controls."""
    call, other = ({"name": text + end, "arguments": {text: text + end}} for end in "12")
    truth = agent(text, text, tool_calls=[other, call | {"arguments": {}}], documents=[text])
    grade = {"gen_ai.evaluation.name": text, "gen_ai.evaluation.explanation": text}
    spans = trace(
        truth
        | {"session.id": text, "user.id": text, "spanscore.expected.answer": text, text: text}
        | grade,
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
    [[issue_id], *_] = site.rows("issue_id", "issue_traces", spans)
    return [
        *(get(site, path, service=service) for path in LISTS),
        get(site, f"/issues/{issue_id}"),
        *(get(site, "/breakdown", service=service, by=by) for by in ("user", "model", "tool")),
        get(site, f"/traces/{id_of(spans)}"),
        get(site, f"/traces/{id_of(spans)}/spans/{spans[0].span_id.hex()}"),
        run_query(site, query),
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
        get(site, "/conversations", service=MARKUP, q="<x-evil"),
        get(site, f"/conversations/{quote(MARKUP, safe='')}", q="<x-evil"),
        get(site, "/tools", service=MARKUP, tool=MARKUP + "1"),
        get(site, "/compare", before=MARKUP, after="b"),
        get(site, "/", 400, since=MARKUP),
        get(site, "/sql", q=MARKUP),
        run_query(site, f"SELECT {MARKUP}"),
    ]
    for page in pages:
        assert_inert(page)
        assert "<x-evil" in page.text


def test_huge_values_and_images_are_cut(site):
    stored(site, "huge", spans := poisoned(f"{IMAGE} {'word ' * 30_000}"))
    for page in pages_of(site, "huge", spans):
        most = 200_000 if page.all("main") else 600_000
        assert page.status == 200 and len(page.html) < most and "QUJD" * 50 not in page.html
    longer = get(site, f"/traces/{id_of(spans)}", span=spans[2].span_id.hex())
    assert "word " * 2000 in longer.one("#chosen").text


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**a** <b>", "<strong>a</strong> &lt;b&gt;"),
        ("[a](javascript:b()) [c](/sql)", "[a](javascript:b()) [c](/sql)"),
        ("[a](https://b.example)", 'target="_blank" rel="noreferrer">a</a>'),
        ('![a"<](https://b.example/c.png)', ">Image ↗ a&#34;&lt;</a>"),
        (f"![a]({IMAGE})", "<p>a [image/png data]</p>"),
        ("|a|\n|--:|\n|1|", '<td class="num">1</td>'),
        ("- " * 30 + "deep", "- - deep"),
        ("|a" * 40 + "\n" + "|-" * 40, "|a|a"),
        ("[a]: https://b.example\n\n[a]", "<p>[a]</p>"),
        ("# a", "<h3>a</h3>"),
        ('{"a": "*b* <c>"}', "*b* &lt;c&gt;"),
    ],
    ids=lambda text: text[:12],
)
def test_markdown_loads_and_runs_nothing(text, html):
    rendered = markdown(text)
    assert html in rendered and "<img" not in rendered and "style=" not in rendered


def test_an_excerpt_has_only_the_words():
    assert unmarked("## Sales\n\n- **North** is `up`\n- [more](https://a.example)") == (
        "Sales North is up more"
    )


def test_a_browser_with_the_ingest_token_is_asked_again(embed):
    server = embed(token="full", ingest_token="ingest")
    server.headers = {"Authorization": "Basic " + b64encode(b"me:ingest").decode()}
    assert "Basic" in get(server, "/", 401).headers["WWW-Authenticate"]
    assert server.api("flush").status == 403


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
