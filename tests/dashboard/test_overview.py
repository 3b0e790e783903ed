import re
from collections import Counter

import pytest

from spanscore.dashboard import overview
from spanscore.dashboard.formats import percent_range
from spanscore.storage.trace_filter import NO_CALL
from support.pages import get, number_in, stored, turn
from support.process import eventually
from support.spans import STATUS, TRACK, agent, id_of, llm, trace

SERVICE = "overview & co"


def order(number):
    return {"name": "order_status", "arguments": {"order_number": number}}


@pytest.fixture(scope="module")
def page(site):
    crashed = turn(minutes_ago=200)
    crashed[-1].status.code = 2
    # It has a span that passes and one that does not, and counts once.
    twice = trace(agent(tool_calls=[STATUS]), llm(STATUS), llm(TRACK))
    graded = turn(minutes_ago=30)
    good = [turn(minutes_ago=minutes) for minutes in (1, 100, 300)]
    wrong = [turn(order("77")), turn(order("88")), turn(TRACK, minutes_ago=90)]
    broken, old = turn(expected="not JSON"), turn(TRACK, minutes_ago=3000)
    stored(site, SERVICE, crashed, twice, graded, *good, *wrong, broken, old)
    stored(site, "another", turn(TRACK))
    labels = [
        {"trace_id": id_of(graded), "name": "function_choice", "label": "fail"},
        {"trace_id": id_of(graded), "name": "thumbs", "label": "down"},
    ]
    assert site.api("annotations", labels).status == 200
    return get(site, "/", service=SERVICE)


def tile(page, name):
    [found] = [tile for tile in page.all(".tile") if tile["aria-label"] == name]
    return found


def test_rates_count_the_last_days_traces_and_no_persons_label(page):
    choice = tile(page, "function_choice")
    assert choice.one(".figure").text == "77.8%"
    assert (
        choice.one(".figures").text
        == "2 did not pass 7 passed 0 uncertain 0 skipped 1 failed to score"
    )
    arguments = tile(page, "parameter_extraction").one(".figures").text
    assert arguments == "2 did not pass 6 passed 0 uncertain 1 skipped 1 failed to score"
    traces = tile(page, "Traces").text
    assert "1 thumb down" in traces and "10 4 did not pass 1 ended in an error" in traces


def test_every_count_leads_to_as_many_traces(site, page):
    counts = [
        *(link for link in page.all(".figures a") if not re.search("order=", link["href"])),
        *page.all("#tools a"),
        *page.all("#issues .num a"),
    ]
    assert len(counts) > 20
    for link in counts:
        assert get(site, link["href"]).total() == number_in(link.text), link["href"]
    assert get(site, tile(page, "function_choice").one(".figure")["href"]).total() == 9


def test_the_buckets_of_a_chart_divide_its_traces(site, page):
    seen = Counter()
    for link in tile(page, "Traces").all(".chart a"):
        listed = get(site, link["href"])
        assert listed.total() == number_in(link["aria-label"].partition(": ")[2])
        seen.update(listed.trace_ids())
    assert list(seen.values()) == [1] * 10


def test_the_gravest_issue_leads_and_a_released_link_to_a_reason_still_works(site, page):
    first = page.all("#issues tbody tr")[0]
    assert first.one(".asked").text.startswith(("order_status.order_number", "shipping_status is"))
    assert first.one(".num a").text == "2"
    reason = "In order_status, order_number: expected …, got …."
    assert get(site, "/traces", service=SERVICE, reason=reason).total() == 2


def test_the_grid_has_tools_expected_as_rows(page):
    assert {link["aria-label"] for link in page.all("#tools .fail")} == {
        "Expected order_status, chose shipping_status: 1 trace",
        f"Expected {NO_CALL}, chose shipping_status: 1 trace",
    }


@pytest.mark.parametrize(
    ("interval", "shown"),
    [((0.9981, 0.9996), "99.8–100%"), ((0.786, 0.891), "78–90%"), ((0.29, 0.57), "29–57%")],
)
def test_an_interval_is_rounded_outwards(interval, shown):
    assert percent_range(interval) == shown


def test_of_many_tools_the_confused_ones_are_kept():
    pairs = {(f"tool_{n}", f"tool_{n}"): 100 for n in range(20)} | {("y", "z"): 1}
    grid = overview._grid(pairs)
    assert "y" in grid.expected and "z" in grid.chosen and grid.tools_left_out == 14


def test_many_scores_of_one_trace_are_counted_apart(site):
    grades = [
        {"gen_ai.evaluation.name": f"grade_{n:02}", "gen_ai.evaluation.score.label": label}
        for n, label in enumerate(["pass", "fail", "so-so"] * 6)
    ]
    stored(site, "graded", trace(agent(), *grades))
    page = get(site, "/", service="graded")
    rates = [tile(page, f"grade_{n:02}").one(".figure").text for n in range(18)]
    assert rates == ["100%", "0%", "No rate"] * 6
    assert "from the sender" in tile(page, "grade_00").text


def test_old_traces_show_when_there_are_no_new_ones(site):
    stored(site, "imported", turn(minutes_ago=100_000))
    assert tile(get(site, "/", service="imported"), "Traces").one(".figure").text == "1"
    assert "No trace matches" in get(site, "/", service="imported", since="1h").text


def test_a_collectors_life_from_empty_to_alerting_and_behind(embed):
    config = """
        [[score]]
        name = "choice"
        evaluator = "function_choice"
        {}
        [[monitor]]
        score = "choice"
        window = "15m"
        min_pass_rate = 0.9
    """
    server = embed(config=config.format(""))
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={server.url}" in get(server, "/").text
    stored(server, "shop", *(turn(TRACK, minutes_ago=minutes) for minutes in [2] * 40 + [1] * 5))
    [alert] = eventually(lambda: get(server, "/").all(".alert"))
    failures, example, *_ = (get(server, link["href"]) for link in alert.all("a"))
    assert "choice" in alert.text and failures.total() == 45 and example.all("#findings .fail")
    server.stop()

    server.config.write_text(config.format('extras = "allow"'))
    server.start()
    stored(server, "shop", turn())
    # With no root span, it waits.
    server.send(turn()[:-1])
    assert "1 trace still" in eventually(lambda: get(server, "/").all("#backlog p"))[0].text
    latest, earlier = get(server, "/").all(".scores .tile")
    assert "latest version" in latest.text and latest.one(".figure").text == "100%"
    assert "earlier version" in earlier.text and earlier.one(".figure").text == "0%"
    assert get(server, earlier.one(".figure")["href"]).total() == 45
