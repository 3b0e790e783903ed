import pytest

from spanscore.dashboard.charts import Axis
from spanscore.storage.slices.groups import Release
from spanscore.storage.trace_filter import TraceFilter, time_at
from support.pages import get, number_in

pytestmark = pytest.mark.usefixtures("complaint")


def cells(row):
    return [cell.text for cell in row.all("td")]


def test_the_overview_counts_tool_errors_and_marks_the_release(site):
    page = get(site, "/", service="released")
    [tile] = [it for it in page.all(".tile") if it["aria-label"] == "Tool errors"]
    assert (
        get(site, tile.one(".figure")["href"]).total() == number_in(tile.one(".figure").text) == 13
    )
    assert tile.one("text").text == "1.1"
    assert all(chart.all(".release") for chart in page.all(".chart"))
    assert "shipping_status is down or times out" in page.one("#issues").text


@pytest.mark.parametrize(
    ("name", "value", "traces"),
    [
        ("user", "maria-released", 3),
        ("release", "1.0", 24),
        ("model", "gpt-4o-mini", 51),
        ("tool", "order_status", 26),
        ("tool_error", "any", 13),
    ],
)
def test_a_filter_narrows_the_overview_and_follows_to_the_other_pages(site, name, value, traces):
    page = get(site, "/", service="released", **{name: value})
    assert number_in(page.all(".traffic .figure")[0].text) == traces
    assert get(site, page.all(".top nav a")[2]["href"]).total() == traces


def test_the_tools_page_leads_from_a_tool_to_its_errors(site):
    broken, sound = get(site, "/tools", service="released").all("#tool-list tbody tr")
    assert cells(broken)[:3] == ["shipping_status", "52.0%13", "25"] and cells(sound)[1] == "0"
    assert get(site, broken.all("a")[1]["href"]).total() == 13
    page = get(site, broken.one(".asked")["href"])
    assert "13 errors, or 52.0%" in page.all(".tile")[0].text and page.all(".scores .tile")


def test_a_breakdown_has_a_row_for_each_value(site):
    new, old = get(site, "/breakdown", service="released").all("#groups tbody tr")
    assert cells(new)[:4] == ["1.1 Compare with 1.0", "27", "0", "48.1%13"]
    assert cells(old)[:4] == ["1.0", "24", "0", "0"]
    users = get(site, "/breakdown", service="released", by="user", sort="cost").all(".asked")
    assert [user.text for user in users] == ["bob", "maria-released"]


def test_a_comparison_opens_on_the_latest_release_or_says_why_it_cannot(site):
    finding = get(site, "/compare", service="released").one("#finding")
    assert "shipping_status: errors went from 0.0% to 100.0%" in finding.text
    assert get(site, finding.one("a")["href"]).total() == 13
    assert "two models" in get(site, "/compare", service="released", by="model").text
    mistyped = get(site, "/compare", service="released", before="1.0", after="1.11")
    assert "Did you mean 1.1?" in mistyped.one(".empty").text


def test_the_labels_of_releases_do_not_overlap():
    minutes = {"a": 5, "b": 20, "c": 20.1, "d": 20.2, "e": 39}
    releases = [Release(name, "s", time_at(int(at * 6e7)), "z") for name, at in minutes.items()]
    marks = Axis.over(0, 40 * 6 * 10**7 - 1, TraceFilter(), releases).marks
    assert [(mark.label, mark.label_is_left) for mark in marks] == [
        *(("e", True), ("d", False), ("c", True), ("", True), ("a", False))
    ]
