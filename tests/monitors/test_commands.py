"""`spanscore tail` and `spanscore report`, on a file that no server holds."""

import json

import pytest
from typer.testing import CliRunner

from spanscore.cli.commands import app
from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.service.collector import Collector
from support.monitored_collector import Watching, aged, bad, good, many
from support.spans import STATUS, agent, id_of, llm, trace

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r\n[red]it's"
NASTY = trace(agent(HOSTILE, tool_calls=[STATUS]), llm({"name": HOSTILE, "arguments": {}}))
BROKEN = good()
BROKEN[-1].status.code, BROKEN[-1].status.message = 2, HOSTILE


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("commands") / "a.duckdb"
    settings = with_evaluators(ConfigFile(), "function_choice,answer_similarity")
    with Collector(path, settings) as collector:
        sender = Watching(collector)
        sender.send([*aged(many(3), 3 * 86_400), bad(**{"spanscore.experiment.id": "run"})])
        sender.send([*many(4), trace(agent(tool_calls=[STATUS]), llm()), *many(15, good)])
        sender.send([NASTY, BROKEN], service=HOSTILE)
        collector.scoring.flush()

    def invoke(*arguments, code=0):
        done = CliRunner().invoke(app, [*arguments, "--db", str(path)])
        assert done.exit_code == code, done.output
        return done.output

    return invoke


def test_tail_prints_the_latest_or_only_the_failures(run):
    def tailed(*flags):
        lines = run("tail", "--no-follow", "--format", "json", *flags).splitlines()
        return [json.loads(line) for line in lines]

    assert len(tailed()) == 10 and tailed("-n", "0") == []
    assert len(tailed("-n", "100")) == 25
    assert len(tailed("-n", "100", "--failures")) == 10
    nasty, broken = tailed("--service", HOSTILE)
    assert (nasty["trace_id"], broken["error"]) == (id_of(NASTY), HOSTILE)
    assert [(s["status"], s["passed"]) for s in nasty["scores"]] == [
        ("skipped", None),
        ("scored", False),
    ]
    text = run("tail", "--no-follow", "-n", "3")
    assert [line.split()[1] for line in text.splitlines() if line[0] != " "] == [
        "pass",
        "FAIL",
        "ERROR",
    ]


@pytest.mark.parametrize("command", [["tail", "--no-follow"], ["report", "--top", "20"]])
@pytest.mark.parametrize("format", ["table", "json"])
def test_span_text_cannot_steer_a_terminal(run, command, format):
    text = run(*command, "--format", format)
    assert "title" in text and all(c.isprintable() or c == "\n" for c in text)


def test_report_counts_a_windows_live_traces(run):
    report = json.loads(run("report", "--format", "json", "--service", "shop"))
    similarity, choice = report["scores"]
    assert (similarity["pass_rate"], similarity["skipped"]) == (None, 20)
    assert choice["pass_rate"] == 0.75
    assert choice["interval"] == pytest.approx([0.531, 0.888], abs=1e-3)
    tools = [(t["called"], t["expected"], t["traces"]) for t in report["mischosen_tools"]]
    assert tools == [("shipping_status", "order_status", 4), (None, None, 1)]
    assert len(report["worst_traces"]) == 5
    assert "53.1% to 88.8%" in run("report", "--service", "shop")
    assert " 2 traces, 1 errors" in run("report", "--service", HOSTILE)
    assert " 3 traces" in run("report", "--window", "7d", "--until", "1d")
    assert "No trace" in run("report", "--until", "2020-01-01")
    assert "not a duration" in run("report", "--window", "soon", code=2)
    assert "--until" in run("report", "--until", "0001-01-01", code=2)


@pytest.mark.parametrize("body", [{"after": -1}, {"last": 10**9}, {"failure": True}, []])
def test_a_bad_request_for_the_tail_is_refused(shared, body):
    assert shared.api("tail", body).status == 400
