from urllib.parse import parse_qsl, urlsplit

import pytest

from spanscore.dashboard.filters import OF_TRACES
from support.pages import get, stored, submit, turn
from support.spans import TRACK, id_of


def test_a_row_has_its_verdict_in_words_and_names_what_failed(site):
    good, bad = turn(minutes_ago=1), turn(TRACK, question="Where is it?", answer="No idea.")
    stored(site, "rows", good, bad)
    first, second = get(site, "/traces", service="rows").all("tbody tr")
    assert (first["class"], first.all(".sign")[0]["aria-label"]) == ("fail", "did not pass")
    assert "Where is it? No idea." in first.text and "Expected order_status; called" in first.text
    assert second["class"] == "pass"
    assert [b.text for b in second.all(".badge")] == ["✓2 passed"]


def test_a_filtered_list_becomes_a_queue_of_the_same_traces(site):
    wanted = turn(TRACK, question="My lamp?")
    stored(site, "queued", wanted, turn(TRACK), turn(question="My lamp?"))
    asked = {"service": "queued", "q": "lamp", "score": "function_choice", "verdict": "not_passed"}
    link = get(site, "/traces", since="all", **asked).one("#new-queue")["href"]
    assert (
        submit(site, "/queues", name="lamps", **dict(parse_qsl(urlsplit(link).query))).status == 303
    )
    following = site.api("queues/next", {"name": "lamps", "reviewer": "a"}).json()
    assert following == {"trace_id": id_of(wanted), "remaining": 1}
    assert not get(site, "/traces", chosen=TRACK["name"], **asked).all("#new-queue")


def test_search_takes_text_as_it_is_in_any_letter_case(site):
    wanted = turn(question="Is 100% of ÉCLAIR_x 'fresh'?", answer="A back\\slash (yes")
    stored(site, "search", wanted, turn(question="Is 1000 of éclairsx fresh?"))
    for text in ("100%", "éclair_X", "'fresh'", "k\\s", " (YES "):
        assert get(site, "/traces", service="search", q=text).trace_ids() == [id_of(wanted)], text
    assert get(site, "/traces", q="' OR 1=1 -- $q \0").total() == 0
    found = get(site, "/traces", 303, q=id_of(wanted).upper())
    assert found.headers["Location"] == f"/traces/{id_of(wanted)}"


def test_pages_hold_each_trace_once_while_more_arrive(site):
    traces = [turn(minutes_ago=minutes) for minutes in range(1, 61)]
    stored(site, "paged", *traces)
    first = get(site, "/traces", service="paged")
    stored(site, "paged", turn())
    second = get(site, first.one("footer a")["href"])
    assert first.trace_ids() + second.trace_ids() == list(map(id_of, traces))
    assert get(site, "/traces", service="paged", order="oldest").trace_ids()[0] == id_of(traces[-1])
    assert "past the end of 61 traces" in get(site, "/traces", service="paged", page=9).text


def test_a_trace_whose_tool_failed_is_marked_and_can_be_filtered(site, complaint):
    asked = {"service": "released", "user": "maria-released"}
    states = [row["class"] for row in get(site, "/traces", **asked).all("tbody tr")]
    assert states == ["pass", "tool", "pass"]
    row = get(site, "/traces", tool_error="shipping_status", **asked).one("tbody tr")
    assert "shipping_status failed" in row.one(".badges").text and "503 from" in row.text
    page = get(site, row.one(".asked")["href"])
    assert "503 from" in page.one("#findings").text and "maria-released" in page.one(".facts").text
    assert [link["aria-current"] for link in page.all("#conversation li a")] == ["", "page", ""]


def test_every_filter_has_a_control_that_keeps_its_value(site):
    given = dict.fromkeys(OF_TRACES, "x") | {"verdict": "passed", "status": "ok", "cost": "unknown"}
    given |= {"since": "2026-01-02T03:04:05", "until": "2026-02-03T00:00:00"}
    given |= {"slower": "5", "feedback": "up"}
    del given["upto"], given["trace_ids"]
    form = get(site, "/traces", **given).one(".filters")
    kept = {field["name"]: field["value"] for field in form.all("input")}
    for select in form.all("select"):
        [chosen] = [it for it in select.all("option") if "selected" in it.attributes]
        kept.setdefault(select["name"], chosen["value"])
    assert kept == given


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        ("/?since=yesterday", "since: 'yesterday' is neither a time"),
        ("/?since=1h&until=2h", "ends before it begins"),
        ("/traces?verdict=red", "verdict: 'red' is not one of not_passed"),
        ("/traces?page=0", "page: '0' is not a whole number"),
        ("/traces?page=" + "9" * 5000, "is not a whole number"),
        ("/traces?slower=nan", "slower: 'nan' is not a number"),
        ("/traces?order=cost;DROP", "order: "),
        ("/conversations?upto=%C2%B2", "upto: "),
        ("/experiments/compare?before=a", "Choose two runs"),
        ("/breakdown?by=colour", "by: 'colour' is not one of service"),
        ("/breakdown?sort=cost;DROP", "sort: "),
        ("/compare?by=user", "by: 'user' is not one of release"),
        ("/sql?ready=mistake", "Did you mean mistakes?"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_address_is_explained(site, address, complaint):
    assert complaint in get(site, address, 400).one("main").text


@pytest.mark.parametrize(
    "query",
    [
        "utm_source=mail",
        "since=0001-01-01&until=9999-12-31",
        "page=9007199254740991",
        "q=%ff&reason=%00",
    ],
)
def test_extreme_values_are_answered(site, query):
    assert get(site, f"/traces?{query}") and get(site, f"/conversations?{query}")
