import csv
import io

import pytest

from spanscore.storage.dashboard.query import READY
from support.pages import Page, get, run_query, stored, submit, turn
from support.spans import TRACK, id_of


@pytest.mark.parametrize("question", READY)
def test_the_ready_questions_run(site, question):
    assert get(site, "/sql", ready=question).all("#result th")


def test_the_schema_has_the_public_views_only(site):
    schema = get(site, "/sql").one("#schema")
    views = [summary.text for summary in schema.all("summary")]
    assert views[:3] == ["traces", "scores", "spans"] and "pending" not in views
    assert "start_timetimestamptz" in schema.text


def test_a_result_links_to_its_traces_and_says_when_it_is_cut(site):
    stored(site, "asked", spans := turn(TRACK))
    query = "SELECT trace_id FROM traces, range(300) WHERE service = 'asked'"
    result = run_query(site, query).one("#result")
    assert result.one("h2").text == "The first 200 rows"
    assert {link["href"] for link in result.all("a")} == {f"/traces/{id_of(spans)}"}


def test_a_link_does_not_run_a_query(site):
    page = get(site, "/sql", q="SELECT 1")
    assert page.one("textarea").text == "SELECT 1" and not page.all("#result")
    signed = submit(site, "/sql", sql="SELECT 1").headers["Location"]
    assert get(site, signed).all("#result")
    assert not get(site, signed.replace("SELECT+1", "SELECT+2")).all("#result")


@pytest.mark.parametrize(
    ("query", "ending"),
    [
        ("SELECT 'é',\n a b c", "LINE 2:  a b c\n             ^"),
        ("SELECT 1,\n nope FROM range(3)", "LINE 2:  nope FROM range(3)\n         ^^^^"),
        ("SELECT 'a'::INT", "Could not convert string 'a' to INT32"),
        ("explain SELECT 1", "rewritten before it runs."),
        ("-- nothing", "The query is empty."),
    ],
)
def test_an_error_is_about_the_text_that_was_typed(site, query, ending):
    assert run_query(site, query).one(".notice").raw.endswith(ending)


@pytest.mark.parametrize("path", ["/sql", "/sql.csv"])
@pytest.mark.parametrize("query", ["SELECT nothing", "DELETE FROM private.spans", ""])
def test_a_refused_query_stays_in_the_editor(site, path, query):
    page = run_query(site, query, path)
    assert page.status == 400 and page.one(".notice").text and page.one("textarea").text == query


def test_no_cell_of_a_download_is_a_formula(site):
    query = """SELECT '=1+1' AS "@sum", ' +a', E'\\t-b', -2.5, '-3', NULL, ['=c'], E'é,"\\n'"""
    reply = submit(site, "/sql.csv", sql=query)
    assert "attachment" in reply.headers["Content-Disposition"]
    header, row = csv.reader(io.StringIO(reply.body.decode("utf-8-sig"), newline=""))
    assert header[0] == "'@sum"
    assert row == ["'=1+1", "' +a", "'\t-b", "-2.5", "-3", "", '["=c"]', 'é,"\n']


def test_a_download_is_never_cut_silently(site):
    page = Page(submit(site, "/sql.csv", sql="FROM range(100001)"))
    assert page.status == 400 and "spanscore export" in page.text
