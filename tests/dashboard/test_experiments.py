import pytest

import spanscore
from support.embedded_server import Embedded
from support.pages import get
from tests.dashboard.test_safety import MARKUP, assert_inert

CAPITALS = {"Chad": "N'Djamena", "Fiji": "Suva", "Iran": "Tehran", "Peru": "Lima", MARKUP: MARKUP}


def run(site, name, answers):
    return spanscore.evaluate(
        [{"data": country, "target": capital} for country, capital in CAPITALS.items()],
        answers.__getitem__,
        {"right": lambda output, target: (output == target, f"It said {output}.")},
        name=name,
        group_name=MARKUP,
        metadata={MARKUP: MARKUP},
        url=site.url,
    ).experiment_id


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its own, since every stored run is listed."""
    server = Embedded(tmp_path_factory.mktemp("runs"))
    yield server
    server.stop()


@pytest.fixture(scope="module")
def runs(site):
    later = CAPITALS | {"Peru": "Cusco"}
    del later["Iran"]
    ids = run(site, "old", CAPITALS | {"Fiji": "Nadi"}), run(site, f"new {MARKUP}", later)
    site.flush()
    return ids


def test_runs_are_listed_with_what_could_not_be_scored(site, runs):
    new, old = get(site, "/experiments").all("tbody tr")[:2]
    assert [cell.text for cell in new.all(".num")[:4]] == ["3 of 5", "1", "0", "1"]
    assert [run.one(".badge").text for run in (old, new)] == ["right 0.80", "right 0.75 · 1 failed"]


def test_a_runs_worst_rows_come_first_and_open_their_traces(site, runs):
    page = get(site, f"/experiments/{runs[1]}")
    assert "75.0%" in page.one(".stat").text and "0 skipped, 1 failed" in page.one(".stat").text
    wrong, failed, *_ = page.all("tbody tr")
    assert "It said Cusco." in wrong.text and "KeyError" in failed.text
    assert "It said Cusco." in get(site, wrong.one(".asked")["href"]).one("#findings").text
    assert len(get(site, "/experiments/old", rows="passed").trace_ids()) == 4
    assert get(site, "/experiments/old", 400, rows="bad") and get(site, "/experiments/none", 404)


def test_a_runs_traces_stay_out_of_the_live_pages(site, runs):
    assert get(site, "/traces", q="Fiji").total() == 0


def test_either_run_is_offered_a_comparison_of_old_with_new(site, runs):
    for run_id in runs:
        form = get(site, f"/experiments/{run_id}").one("main form")
        own, other = form.one("input"), form.one("select")
        sides = {own["name"]: own["value"], other["name"]: other.one("option")["value"]}
        assert (sides["before"], sides["after"]) == runs


def test_flipped_rows_come_first(site, runs):
    page = get(site, "/experiments/compare", before=runs[0], after=runs[1])
    rows = [(row.one(".asked").text, row["class"]) for row in page.all("#rows tbody tr")]
    assert rows[:4] == [("Iran", "fail"), ("Peru", "fail"), ("Fiji", "pass"), ("Chad", "")]
    assert "no evidence of a change" in page.one("#differences").text


def test_markup_in_a_run_is_text(site, runs):
    compared = get(site, "/experiments/compare", before=runs[0], after=runs[1])
    for page in (get(site, "/experiments"), get(site, f"/experiments/{runs[1]}"), compared):
        assert_inert(page)
        assert "<x-evil" in page.text


def test_the_comparison_agrees_with_the_gate(site, runs):
    rows = [{"data": "Chad", "target": "N'Djamena"}, {"data": "Fiji", "target": "Nadi"}]
    right = {"right": lambda output, target: output == target}
    later = spanscore.evaluate(rows, {"Fiji": "Nadi"}.get, right, url=site.url)
    page = get(site, "/experiments/compare", before=runs[0], after=later.experiment_id)
    assert [badge.text for badge in page.all(".change")] == ["↓ worse", "≠ new target"]
    assert "A regression" in page.one("#gate").text and "returns None" in page.one("#gate").text
