"""The main paths, in Chromium. They are in one module, so that it is started once."""

import tomllib
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from support.issues import WRONG_TOOL, Service, wrong
from support.labelled_traces import call, evaluation, scored
from support.long_run import RAISED_AT, long_run
from support.pages import stored, turn
from support.spans import STATUS, TRACK, agent, id_of, llm, retriever, tool, trace
from tests.dashboard.test_safety import LISTS, MARKUP, poisoned

TAGS = "</textarea>\"'><img src=x onerror=alert(1)><script>alert(2)</script>"

expect.set_options(timeout=60_000)


def in_view(tab, *elements):
    for element in elements:
        expect(element).to_be_in_viewport()
    assert tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]


@pytest.fixture(scope="module")
def long_trace(site):
    stored(site, "research", spans := long_run())
    return id_of(spans)


def test_a_complaint_leads_to_its_conversation(site, complaint, screen):
    screen.goto(f"{site.url}/conversations")
    screen.get_by_text("More filters").click()
    screen.get_by_label("From, in UTC").fill("2020-01-01T00:00")
    screen.get_by_label("Search").fill("no parcel maria-released")
    press(screen, "Enter")
    expect(screen.locator(".chip")).to_contain_text("2020-01-01")
    in_view(screen, screen.locator("mark", has_text="parcel"))
    screen.get_by_text("Has my lamp shipped?").click()
    in_view(screen, screen.locator(".turn[aria-current]", has_text="no parcel did"))
    expect(screen.locator(".turn").nth(1).locator(".failure")).to_contain_text("503 from")


def test_a_bad_release_leads_to_its_tool(site, complaint, screen):
    screen.goto(f"{site.url}/?service=released")
    screen.get_by_role("link", name="Compare with 1.0").click()
    in_view(screen, screen.locator("#finding.fail", has_text="shipping_status: errors"))
    screen.get_by_role("link", name="See those traces").click()
    expect(screen.locator("#total")).to_have_text("13 traces")
    in_view(screen, screen.get_by_text("503 from the carrier").first)


def test_a_run_of_200_spans_is_read_from_its_first_screen(site, long_trace, screen):
    screen.goto(f"{site.url}/traces/{long_trace}")
    tree, chosen = screen.locator("#tree"), screen.locator("#chosen")
    in_view(screen, screen.locator("#findings summary", has_text=RAISED_AT), tree)
    screen.evaluate("window.neverLeft = true")
    screen.get_by_role("link", name="read_ledger →").click()
    in_view(screen, chosen.get_by_text('{"page":38}').first)
    screen.keyboard.type("k")
    expect(chosen.locator("h2")).to_have_text("llm plan")
    for _ in range(2):
        screen.keyboard.press("ArrowLeft")
    expect(chosen.locator("h2")).to_contain_text("page_38")
    expect(tree.locator(".span.tool")).to_be_hidden()
    chosen.get_by_text("Close").click()

    screen.get_by_label("Find a span").fill("llm answer")
    expect(tree.locator("a:visible .name")).to_have_text(["research_agent", "answer"])
    tree.get_by_text("answer").click()
    expect(chosen.locator(".markdown td").first).to_have_text("North")
    chosen.locator("img").scroll_into_view_if_needed()
    expect(chosen.locator("img")).to_have_js_property("naturalWidth", 240)
    assert screen.evaluate("neverLeft")


def test_from_a_failure_on_the_overview_to_its_ground_truth(site, tab):
    stored(site, "clicked", turn(), wrong := turn(TRACK, question="When does it come?"))
    tab.goto(site.url)
    tab.get_by_label("Service").select_option("clicked")
    tab.wait_for_url("**/?*service=clicked")
    tab.get_by_role("region", name="function_choice").get_by_text("1 did not pass").click()
    expect(tab.locator("#total")).to_have_text("1 trace")
    tab.get_by_text("It has shipped.").click()
    tab.wait_for_url(f"**/traces/{id_of(wrong)}?*")
    expect(tab.locator("mark")).to_have_text(["order_status", "shipping_status"])
    tab.locator("#findings a").first.click()
    expect(tab.locator("#chosen .message").first).to_contain_text("When does it come?")
    tab.go_back()

    tab.get_by_text("Start from the calls that were made").click()
    tab.get_by_text("Save and score again").click()
    expect(tab.locator("#scores .badge.pass")).to_have_count(2)
    tab.get_by_label("Your name").fill("Kim")
    tab.keyboard.press("Enter")
    tab.get_by_label("Expected answer").fill("Not yet saved")
    tab.get_by_role("button", name="Label as fail").click()
    expect(tab.locator(".labels li")).to_contain_text(["function_choice fail"])
    expect(tab.get_by_label("Your name")).to_have_value("Kim")
    expect(tab.get_by_label("Expected answer")).to_have_value("Not yet saved")


def test_the_keyboard_is_enough(site, tab):
    older, newer = (turn(question=f"Key {n}?", minutes_ago=n) for n in (30, 1))
    stored(site, "keys", older, newer, turn())
    tab.goto(f"{site.url}/?service=keys")
    tab.locator(".traffic .chart a[tabindex='0']").first.focus()
    for _ in range(3):
        tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".tip")).to_contain_text("1 trace, 0 did not pass")

    tab.goto(f"{site.url}/traces?service=keys")
    tab.keyboard.type("/key\n")
    tab.wait_for_url("**/traces?q=key&*service=keys")
    tab.keyboard.type("jjkj\n")
    tab.wait_for_url(f"**/traces/{id_of(older)}?*")
    tab.keyboard.type("jj")
    expect(tab.locator("#chosen .kind")).to_have_text("llm")
    tab.keyboard.press("u")
    tab.wait_for_url("**/traces?q=key&*service=keys")


def test_a_query_is_run_and_downloaded(site, tab):
    tab.goto(f"{site.url}/sql")
    tab.get_by_label("Query").fill("SELECT '=1' AS a, count(")
    tab.get_by_role("button", name="trace_id").first.click()
    tab.keyboard.type(") * 0 AS n FROM traces")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("#result td")).to_have_text(["=1", "0"])
    tab.get_by_role("link", name="Experiments").click()
    tab.go_back()
    expect(tab.locator("#result td")).to_have_text(["=1", "0"])
    with tab.expect_download() as download:
        tab.get_by_text("Download CSV").click()
    assert Path(download.value.path()).read_text("utf-8-sig").split() == ["a,n", "'=1,0"]


def test_pages_fit_a_narrow_window_and_keep_their_theme(site, tab):
    stored(site, "narrow", spans := poisoned(MARKUP + "x" * 300))
    tab.set_viewport_size({"width": 380, "height": 700})
    tab.goto(f"{site.url}/experiments")
    tab.locator("#theme").click()
    lists = [f"{path}?service=narrow" for path in (*LISTS, "/breakdown", "/compare")]
    opened = f"/traces/{id_of(spans)}?span={spans[0].span_id.hex()}"
    for path in [*lists, opened, "/sql?ready=tools"]:
        tab.goto(site.url + path)
        assert tab.evaluate("document.documentElement.scrollWidth") == 380, path
        expect(tab.locator("html")).to_have_css("color-scheme", "dark")


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)


def shown(tab):
    return tab.input_value("[name=trace_id]")


def test_from_a_new_queue_to_its_agreement_by_keyboard(site, tab):
    scored(site, "keyed", [1, 1, 1])
    tab.goto(f"{site.url}/queues?score=keyed&service=keyed&since=lately")
    tab.fill("[name=name]", "Week 1 & 2?")
    press(tab, "Enter")
    assert "neither a time" in tab.inner_text("[role=alert]")
    tab.fill("[name=since]", "1d")
    press(tab, "Enter")
    tab.locator("input:focus").press_sequentially("Zoë")
    press(tab, "Enter")

    first = shown(tab)
    tab.keyboard.press("n")
    tab.keyboard.type("1 thing is missing")
    tab.keyboard.press("Escape")
    press(tab, "2")
    assert "You disagree" in tab.inner_text("#reveal")
    skipped = shown(tab)
    tab.fill("[name=note]", "Come back to this")
    tab.keyboard.press("Escape")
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
    rows = site.sql(f"SELECT {columns} FROM scores WHERE name = 'keyed' AND role = 'reviewer'")
    assert {trace_id: rest for trace_id, *rest in rows} == {
        first: ["fail", "1 thing is missing", "Zoë"],
        skipped: ["unsure", "Come back to this", "Zoë"],
        third: ["pass", None, "Zoë"],
    }
    expect(tab.get_by_role("link", name="See the agreement")).to_be_focused()
    press(tab, "Enter")
    assert tab.locator(".confusion strong").all_inner_texts() == ["1", "1", "0", "0"]
    assert "1 thing is missing" in tab.inner_text(".disagreements")
    with tab.expect_download() as download:
        tab.click("text=Download as examples")
    [example] = tomllib.loads(download.value.path().read_text())["examples"]
    assert (example["trace_id"], example["passed"]) == (first, False)

    tab.goto(f"{site.url}/queues")
    tab.once("dialog", lambda dialog: dialog.accept())
    with tab.expect_navigation():
        tab.get_by_label("Delete Week 1 & 2?").click()
    assert "Week 1" not in tab.inner_text("main")


def test_what_people_and_spans_say_stays_text(site, tab):
    step = {"name": TAGS, "arguments": {TAGS: TAGS}}
    root = agent(TAGS, TAGS, tool_calls=[step], documents=["a"]) | evaluation("marked", 1)
    steps = retriever(TAGS, [TAGS]), llm(step, question=TAGS), tool(step, TAGS)
    site.send(spans := trace(root, *steps), service=TAGS)
    site.flush()
    new = {"name": "a<img src=x>", "score": "marked", "question": TAGS}
    new |= {"labels": ["<img>=fail", "good"], "filter": {"service": TAGS}}
    call(site, "queues/create", new)
    said = {"name": new["name"], "trace_id": id_of(spans), "label": "<img>", "note": TAGS}
    for reviewer in (TAGS, "<img>"):
        call(site, "queues/answer", said | {"reviewer": reviewer})
    review = f"/queues/{new['name']}?trace={id_of(spans)}"
    tab.context.add_cookies([{"name": "spanscore_reviewer", "value": quote(TAGS), "url": site.url}])
    tab.set_viewport_size({"width": 390, "height": 700})
    for path in ("/queues", review, "/agreement?score=marked"):
        tab.goto(site.url + path)
        assert "<img src=x" in tab.inner_text("main")
        assert tab.locator("main img, main script").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_with_a_token_the_overview_follows_the_first_traces(embed, tab):
    server = embed("function_choice", token="secret")
    tab.clock.install()
    tab.goto(server.url.replace("//", "//anyone:secret@"))
    expect(tab.locator("pre").first).to_contain_text("OTEL_EXPORTER_OTLP_HEADERS")
    tab.locator("pre").first.select_text()
    rate = tab.locator(".scores .figure")
    for made, share in [(STATUS, "100%"), (TRACK, "50.0%")]:
        stored(server, "live", turn(made))
        tab.clock.fast_forward(60_000)
        expect(rate).to_have_text(share)
    rate.select_text()
    stored(server, "live", turn())
    tab.clock.fast_forward(60_000)
    expect(tab.locator("#pause")).to_have_text("Paused for your selection")
    tab.get_by_role("link", name="SQL").click()
    tab.get_by_role("button", name="Run").click()
    expect(tab.locator("#result tbody tr")).to_have_count(1)


def test_an_issue_is_worked_through_from_the_overview_by_keys(site, tab):
    service = Service(site, "triage")
    *_, newest = service.scored(*(wrong(minutes_ago=minutes) for minutes in (3, 2, 1)))
    toast, examples = tab.locator("#toast"), tab.locator(".example")
    tab.set_viewport_size({"width": 390, "height": 740})
    tab.goto(f"{site.url}/?service=triage")
    in_view(tab, tab.get_by_text(WRONG_TOOL))
    tab.keyboard.press("j")
    press(tab, "Enter")
    # With no row in focus, the key must not pick one.
    tab.keyboard.type("xjx")
    expect(examples).to_have_count(2)
    in_view(tab, toast.get_by_text("2 other traces"))
    assert service.dismissed() == {id_of(newest)}
    tab.keyboard.press("z")
    expect(toast).to_contain_text("counts as a failure again")
    tab.keyboard.press("r")
    expect(tab.locator("#state")).to_contain_text("Resolved")
    expect(examples).to_have_count(3)
    press(tab, "q")
    assert "/queues/" in tab.url


def test_a_false_alarm_is_dismissed_from_a_list_and_its_like_muted(site, tab):
    service = Service(site, "alarms")
    traces = service.scored(*(wrong(minutes_ago=minutes) for minutes in (1, 2, 3)))
    toast = tab.locator("#toast")
    tab.set_viewport_size({"width": 390, "height": 740})
    tab.goto(f"{site.url}/traces/{id_of(traces[2])}")
    expect(tab.locator("#findings").get_by_text("Not a fault")).to_be_in_viewport(ratio=1)
    tab.keyboard.press("x")
    expect(toast).to_contain_text("Dismissed")
    expect(tab.locator("#findings .failure")).to_have_count(0)
    tab.goto(f"{site.url}/traces?service=alarms&verdict=not_passed")
    tab.keyboard.type("jx")
    expect(toast).to_contain_text("1 other trace")
    expect(tab.locator(f"[data-row][href*='{id_of(traces[1])}']")).to_be_focused()
    tab.keyboard.press("m")
    expect(tab.locator("#total")).to_have_text("0 traces")
    assert service.issues() == [[WRONG_TOOL, "muted", 3]]
