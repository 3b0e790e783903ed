"""Recordings of real tracers, replayed through a collector."""

import json
from pathlib import Path

import pytest

from support.process import JSON, PROTOBUF, Served

# What the recorded agents' search tool returns.
POLICIES = [
    "Items can be returned within 30 days of delivery for a full refund.",
    "Gift cards never expire and can be used online or in store.",
    "Our support team is available Monday to Friday, 9am to 5pm.",
]
FOLDERS = sorted(path.parent for path in Path(__file__).parents[1].glob("captures/*/expected.json"))
RUNS = [
    pytest.param(run, id=f"{folder.name}-{run.get('scenario', number)}")
    for folder in FOLDERS
    for number, run in enumerate(json.loads((folder / "expected.json").read_text())["traces"])
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Served(tmp_path_factory.mktemp("captures"))
    for folder in FOLDERS:
        for body in sorted(folder.glob("[0-9]*")):
            _, signal, encoding = body.name.split(".")
            headers = JSON if encoding == "json" else PROTOBUF
            assert server.post(f"/v1/{signal}", body.read_bytes(), headers).status == 200
    server.flush()
    yield server
    server.kill()


@pytest.fixture(scope="module")
def found(server):
    """Each view's rows as dicts, by trace."""
    views = {"traces": "1", "tool_calls": "position", "documents": "rank", "scores": "name"}
    by_trace = {}
    for view, order in views.items():
        for [row] in server.sql(f"SELECT to_json(v) FROM {view} v ORDER BY {order}"):
            by_trace.setdefault(row["trace_id"], {name: [] for name in views})[view].append(row)
    return by_trace


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_span_is_stored(found, folder):
    expected = json.loads((folder / "expected.json").read_text())
    counts = [found[run["trace_id"]]["traces"][0]["span_count"] for run in expected["traces"]]
    assert sum(counts) == expected["span_count"]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_is_read_as_it_happened(found, run):
    rows = found[run["trace_id"]]
    [trace], calls = rows["traces"], rows["tool_calls"]
    assert trace["input"] == run["question"]
    assert trace["output"].strip() == run["answer"]
    assert [{"name": c["name"], "arguments": c["arguments"]} for c in calls] == run["tool_calls"]
    assert all(set(run["tools_offered"]) <= set(call["tools_offered"]) for call in calls)
    documents = [document["content"] for document in rows["documents"]]
    if "search_policies" in (call["name"] for call in calls) and not run["documents"]:
        assert "\n".join(documents).splitlines() == POLICIES
    else:
        assert documents == run["documents"]
    assert [call["name"] for call in calls if call["error"]] == run.get("failed_calls", [])
    for tokens in run.keys() & {"input_tokens", "output_tokens"}:
        assert (trace[tokens] or None) == run[tokens]
    assert bool(trace["cost"]) == bool(trace["input_tokens"])
    assert trace["notes"] == []
    results = [call["result"] or call["error"] for call in calls]
    assert all(results) or run.get("scenario") == "hand_off" or trace["service"] == "claude_code"


@pytest.mark.parametrize("run", RUNS)
def test_a_healthy_run_raises_no_alarm(found, run):
    scores = found[run["trace_id"]]["scores"]
    assert [
        s["explanation"] for s in scores if s["passed"] is False or s["status"] == "failed"
    ] == []
    if run["tool_calls"]:
        assert any(s["passed"] for s in scores if s["name"] == "parameter_extraction")
