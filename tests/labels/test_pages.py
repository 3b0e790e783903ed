"""The pages for queues and agreement, in a browser and as they are sent."""

import re
import tomllib
from html import unescape
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.browsing import browser, page  # noqa: F401
from tests.building import agent, id_of, llm, retriever, tool, trace
from tests.labels.labelled import call, evaluation, label, queue, scored

MARKUP = "</textarea>\"'><img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture
def tab(page):  # noqa: F811
    return page


def get(server, path, status=200, **query):
    reply = server.post(f"{path}?{urlencode(query)}", headers={}, method="GET")
    assert reply.status == status, reply.body
    return reply.body.decode()


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)


def shown(tab):
    return tab.input_value("[name=trace_id]")


def test_from_a_new_queue_to_its_agreement_by_keyboard(server, tab):
    scored(server, "keyed", [1, 1, 1])
    tab.goto(f"{server.url}/queues?score=keyed&service=keyed&since=lately")
    tab.fill("[name=name]", "Week 1 & 2?")
    press(tab, "Enter")
    assert "neither a time" in tab.inner_text("[role=alert]")
    tab.fill("[name=since]", "1d")
    press(tab, "Enter")
    tab.keyboard.type("Zoë")
    press(tab, "Enter")

    first = shown(tab)
    tab.keyboard.press("n")
    tab.keyboard.type("1 thing is missing")
    tab.keyboard.press("Escape")
    press(tab, "2")
    assert "You disagree" in tab.inner_text("#reveal")
    skipped = shown(tab)
    press(tab, "ArrowRight")
    assert tab.locator("#reveal").count() == 0
    third = shown(tab)
    press(tab, "2")
    press(tab, "ArrowLeft")
    assert shown(tab) == third
    press(tab, "1")
    assert "You skipped 1 trace" in tab.inner_text("main")
    press(tab, "r")
    press(tab, "3")

    columns = "trace_id, label, explanation, author"
    rows = server.sql(f"SELECT {columns} FROM scores WHERE name = 'keyed' AND role = 'reviewer'")
    assert {trace_id: rest for trace_id, *rest in rows} == {
        first: ["fail", "1 thing is missing", "Zoë"],
        skipped: ["unsure", None, "Zoë"],
        third: ["pass", None, "Zoë"],
    }
    press(tab, "Enter")
    assert tab.locator(".confusion strong").all_inner_texts() == ["1", "1", "0", "0"]
    assert "1 thing is missing" in tab.inner_text(".disagreements")
    with tab.expect_download() as download:
        tab.click("text=Download as examples")
    [example] = tomllib.loads(download.value.path().read_text())["examples"]
    assert (example["trace_id"], example["passed"]) == (first, False)

    tab.goto(f"{server.url}/queues")
    tab.once("dialog", lambda dialog: dialog.accept())
    with tab.expect_navigation():
        tab.get_by_label("Delete Week 1 & 2?").click()
    assert "Week 1" not in tab.inner_text("main")


def test_no_verdict_reaches_the_browser_before_the_reviewers_own(server):
    """A trace that passed and one that failed give the same page, but for their ids."""
    traces = [trace(agent() | evaluation("blind", score), llm()) for score in (0.93, 0.07)]
    server.send(*traces, service="blind")
    server.flush()
    good, bad = map(id_of, traces)
    label(server, "blind", {good: True, bad: False}, "another", explanation="Their note.")
    call(server, "feedback", [{"trace_id": bad, "name": "blind", "label": "thumbs_down"}])
    pages = []
    for trace_id in (good, bad):
        queue(server, "blind", filter={"trace_ids": [trace_id]})
        sent = get(server, "/queues/blind", reviewer="me", trace=trace_id, after=trace_id)
        pages.append(sent.replace(trace_id, "ID"))
        label(server, "blind", {trace_id: True}, "me")
        assert "own reason" in get(server, "/queues/blind", reviewer="me", trace=trace_id)
        call(server, "queues/delete", {"name": "blind"})
    assert pages[0] == pages[1]
    assert not re.search("own reason|Their note", pages[0])


def test_what_people_and_spans_say_stays_text(server, tab):
    step = {"name": MARKUP, "arguments": {MARKUP: MARKUP}}
    root = agent(MARKUP, MARKUP, tool_calls=[step]) | evaluation("marked", 1)
    steps = retriever(MARKUP, [MARKUP]), llm(step, question=MARKUP), tool(step, MARKUP)
    server.send(spans := trace(root, *steps), service=MARKUP)
    server.flush()
    new = {"name": "a<img src=x>", "score": "marked", "question": MARKUP}
    new |= {"labels": ["<img>=fail", "fine"], "filter": {"service": MARKUP}}
    call(server, "queues/create", new)
    said = {"name": new["name"], "trace_id": id_of(spans), "label": "<img>", "note": MARKUP}
    for reviewer in (MARKUP, "<img>"):
        call(server, "queues/answer", said | {"reviewer": reviewer})
    review = f"/queues/{new['name']}?{urlencode({'reviewer': MARKUP, 'trace': id_of(spans)})}"
    tab.set_viewport_size({"width": 390, "height": 700})
    for path in ("/queues", review, "/agreement?score=marked"):
        tab.goto(server.url + path)
        assert "<img src=x" in tab.inner_text("main")
        assert tab.locator("main img, main script").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_a_form_without_our_token_changes_nothing(server):
    [trace_id] = scored(server, "guarded", [1])
    queue(server, "guarded")
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = urlencode({"reviewer": "a", "trace_id": trace_id, "label": "pass"})
    assert server.post("/queues/guarded", answer, headers).status == 403
    assert server.post("/queues", "delete=guarded", headers).status == 403
    assert call(server, "queues/next", {"name": "guarded", "reviewer": "a"})["remaining"] == 1


def test_whoever_drew_their_own_sample_can_say_so(server):
    label(server, "own", dict.fromkeys(scored(server, "own", [1] * 11)[:10], True))
    [link] = re.findall('href="(.*)">I drew', get(server, "/agreement", score="own"))
    assert "as you said" in get(
        server, "/agreement", **dict(parse_qsl(urlsplit(unescape(link)).query))
    )


def test_pages_with_little_or_nothing_to_show(server):
    ids = scored(server, "sparse", [1, 1])
    queue(server, "sparse")
    assert "No reviewer has labelled" in get(server, "/agreement", score="sparse")
    assert "not in this queue" in get(server, "/queues/sparse", 404, reviewer="a", trace="1")
    assert "no such queue" in get(server, "/queues/none", 404)
    assert "no score" in get(server, "/agreement", 400, score="none")
    for author in "ab":
        label(server, "sparse", dict.fromkeys(ids, True), author)
        label(server, "mood", dict.fromkeys(ids, "calm"), author)
    assert "Undefined until" in get(server, "/agreement", score="sparse")
    assert "No evaluator has scored" in get(server, "/agreement", score="mood")
    assert "Needs both passes and fails" in get(server, "/agreement")
    assert "nothing to compare" in get(server, "/agreement", label="mood")
