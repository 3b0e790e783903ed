"""The main paths, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browsing import browser, page  # noqa: F401
from tests.building import STATUS, TRACK, id_of
from tests.dashboard.test_safety import MARKUP, poisoned
from tests.dashboard.visiting import stored, turn

expect.set_options(timeout=60_000)


@pytest.fixture
def tab(page):  # noqa: F811
    page.set_default_timeout(60_000)
    return page


def test_from_a_failure_on_the_overview_to_its_ground_truth(site, tab):
    stored(site, "clicked", turn(), wrong := turn(TRACK, question="When does it come?"))
    tab.goto(site.url)
    tab.get_by_label("Service").select_option("clicked")
    tab.wait_for_url("**/?service=clicked*")
    tab.get_by_role("region", name="function_choice").get_by_text("1 did not pass").click()
    expect(tab.locator("#total")).to_have_text("1 trace")
    tab.get_by_text("It has shipped.").click()
    tab.wait_for_url(f"**/traces/{id_of(wrong)}")
    expect(tab.locator("mark")).to_have_text(["order_status", "shipping_status"])
    tab.locator("#scores a").first.click()
    expect(tab.locator(".span[open] .message").first).to_contain_text("When does it come?")

    tab.get_by_text("Start from the calls that were made").click()
    tab.get_by_text("Save and score again").click()
    expect(tab.locator("#scores tr.pass")).to_have_count(2)
    tab.get_by_label("Your name").fill("Kim")
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Label as fail").click()
    expect(tab.locator(".labels li")).to_contain_text(["function_choice fail"])
    expect(tab.get_by_label("Your name")).to_have_value("Kim")


def test_the_keyboard_is_enough(site, tab):
    older, newer = (turn(question=f"Key {n}?", minutes_ago=n) for n in (30, 1))
    stored(site, "keys", older, newer, turn())
    tab.goto(f"{site.url}/?service=keys")
    tab.locator(".chart a[tabindex='0']").first.focus()
    for _ in range(3):
        tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".tip")).to_contain_text("1 trace, 0 did not pass")

    tab.goto(f"{site.url}/traces?service=keys")
    tab.keyboard.type("/key\n")
    tab.wait_for_url("**/traces?q=key&service=keys*")
    tab.keyboard.type("jjkj\n")
    tab.wait_for_url(f"**/traces/{id_of(older)}")
    tab.keyboard.type("jj\n")
    expect(tab.locator(".span[open] .kind")).to_have_text("llm")


def test_a_query_is_run_and_downloaded(site, tab):
    tab.goto(f"{site.url}/sql")
    tab.get_by_label("Query").fill("SELECT '=1' AS a, count(")
    tab.get_by_role("button", name="trace_id").first.click()
    tab.keyboard.type(") * 0 AS n FROM traces")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("#result td")).to_have_text(["=1", "0"])
    with tab.expect_download() as download:
        tab.get_by_text("Download CSV").click()
    assert Path(download.value.path()).read_text("utf-8-sig").split() == ["a,n", "'=1,0"]


def test_pages_fit_a_narrow_window_and_keep_their_theme(site, tab):
    stored(site, "narrow", spans := poisoned(MARKUP + "x" * 300))
    tab.set_viewport_size({"width": 380, "height": 700})
    tab.goto(f"{site.url}/experiments")
    tab.locator("#theme").click()
    lists = [f"{path}?service=narrow" for path in ("/", "/traces", "/conversations")]
    opened = f"/traces/{id_of(spans)}?span={spans[0].span_id.hex()}"
    for path in [*lists, opened, "/sql?ready=tools"]:
        tab.goto(site.url + path)
        assert tab.evaluate("document.documentElement.scrollWidth") == 380, path
        expect(tab.locator("html")).to_have_css("color-scheme", "dark")


def test_with_a_token_the_overview_follows_the_first_traces(serve, tab):
    flags = ("--evaluators", "function_choice")
    server = serve(*flags, env={"SPANSCORE_TOKEN": "secret"}, token="secret")
    tab.clock.install()
    tab.goto(server.url.replace("//", "//anyone:secret@"))
    expect(tab.locator("pre").first).to_contain_text("OTEL_EXPORTER_OTLP_HEADERS")
    rate = tab.locator(".scores .figure")
    for call, shown in [(STATUS, "100%"), (TRACK, "50.0%")]:
        stored(server, "live", turn(call))
        tab.clock.fast_forward(60_000)
        expect(rate).to_have_text(shown)
    tab.get_by_role("link", name="SQL").click()
    tab.get_by_role("button", name="Run").click()
    expect(tab.locator("#result tbody tr")).to_have_count(1)
