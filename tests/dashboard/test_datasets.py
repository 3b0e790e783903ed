"""Add to a dataset, in the dashboard and by the commands."""

import json

import pytest

import spanscore
from spanscore import load_dataset
from support.labelled_traces import run
from support.pages import get, stored, turn
from support.spans import STATUS, TRACK, id_of
from tests.dashboard.test_safety import MARKUP, assert_inert


@pytest.fixture(scope="module")
def chat(site):
    first = turn(question="Where is my vase?", minutes_ago=2, session="vase")
    second = turn(TRACK, question=f"Yes {MARKUP}", minutes_ago=1, session="vase")
    stored(site, "added", first, second, turn(question="Where is my vase?"))
    site.api("expectations", [{"trace_id": id_of(second), "answer": ["Friday", "Fri"]}])
    site.flush()
    return first, second


def followed(site, path, **query):
    page = get(site, get(site, path, **query).one("#to-dataset")["href"])
    assert_inert(page)
    body = site.post(page.one("#download")["href"], None, {}, "GET").body
    return page, list(map(json.loads, body.splitlines()))


def test_a_traces_row_keeps_its_history_its_truth_and_its_origin(site, chat):
    _, [row] = followed(site, f"/traces/{id_of(chat[1])}")
    assert (row["data"], row["target"]) == (f"Yes {MARKUP}", ["Friday", "Fri"])
    assert row["expected"] == {"tool_calls": [STATUS]}
    assert [it["role"] for it in row["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert row["metadata"]["trace_id"] == id_of(chat[1])
    [issue] = row["metadata"]["issues"]
    assert issue["score"] == "function_choice"
    assert followed(site, f"/issues/{issue['issue_id']}")[1] == [row]


def test_a_list_gives_each_conversation_once(site, chat):
    page, rows = followed(site, "/traces", service="added")
    assert len(rows) == 2 and "the same conversation again" in page.text
    assert "nothing to add" in get(site, "/dataset", trace="0" * 32).text
    assert get(site, "/dataset.jsonl", 400, service="none")


def test_the_commands_make_the_same_rows_of_live_traces_only(site, chat, tmp_path):
    _, [row] = followed(site, f"/traces/{id_of(chat[1])}")
    offline = spanscore.evaluate([{"data": "Yes"}], str.upper, {"no": lambda: False}, url=site.url)
    site.flush()
    ids = offline.rows[0].trace_id, id_of(chat[1])
    query = f"SELECT trace_id FROM scores WHERE trace_id IN {ids}"
    assert "offline run" in run(site, "dataset", "make", tmp_path / "a.jsonl", query)
    run(site, "dataset", "add", tmp_path / "b.jsonl", *ids)
    assert load_dataset(tmp_path / "a.jsonl") == load_dataset(tmp_path / "b.jsonl") == [row]
    assert "is no issue" in run(site, "dataset", "add", tmp_path / "b.jsonl", "abc", status=2)
