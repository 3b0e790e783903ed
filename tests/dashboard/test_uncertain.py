"""The uncertain count beside every rate: on the pages, in commands, metrics and alerts."""

import json

from typer.testing import CliRunner

from spanscore import evaluate
from spanscore.cli.commands import app
from support.own_evaluators import as_told
from support.pages import get
from support.process import eventually
from support.spans import agent, id_of, trace

CONFIG = '[[monitor]]\nscore = "tone"\nmin_pass_rate = 0.9\n'


def said(passed, uncertain):
    """A span with a score that another spanscore forwarded."""
    own = {"passed": passed, "uncertain": uncertain, "fault": "rude", "subject": "greet.name"}
    standard = {"gen_ai.evaluation.name": "tone", "gen_ai.evaluation.score.value": float(passed)}
    return (
        {"openinference.span.kind": "TOOL"}
        | standard
        | {f"spanscore.evaluation.{key}": value for key, value in own.items()}
    )


def test_every_rate_has_its_uncertain_count(embed):
    server = embed(config=CONFIG)
    weak = [trace(agent(), said(True, False), said(True, True))]
    weak += [trace(agent(), said(True, False), said(False, True)) for _ in range(6)]
    sure = [trace(agent(), said(False, False), said(False, True)) for _ in range(6)]
    server.scored(*weak, *sure, trace(agent(), said(True, False)))

    def command(*arguments):
        return CliRunner().invoke(app, [*arguments, "--url", server.url]).stdout

    figures = get(server, "/").one(".scores .figures")
    assert figures.text.startswith("12 did not pass 2 passed 7 uncertain 0 skipped")
    for listed in (
        get(server, figures.all("a")[2]["href"]),
        get(server, "/traces", verdict="uncertain"),
    ):
        assert set(listed.trace_ids()) == set(map(id_of, weak))
        assert len(listed.all(".exchange .uncertain")) == 7
    rows = get(server, f"/traces/{id_of(sure[0])}").all("#findings .failure")
    assert [bool(row.all(".uncertain")) for row in rows] == [False, True]
    assert [code.text for code in rows[0].all("code")] == ["rude", "greet.name"]

    [reported] = json.loads(command("report", "--format", "json"))["scores"]
    assert reported["uncertain"] == 7
    assert command("tail", "--no-follow", "--last", "20").count("(uncertain)") == 7
    assert ["tone", "27", "0.3333", "13"] in [
        line.split()[:4] for line in command("doctor").splitlines()
    ]
    metrics = server.post("/metrics", method="GET").body.decode()
    assert 'spanscore_uncertain_scores_total{score="tone"} 7.0' in metrics
    [[summary, count]] = eventually(
        lambda: server.sql("SELECT summary, details->'uncertain' FROM alerts")
    )
    assert count >= 6 and f"({count} uncertain), against" in summary

    data = [{"data": json.dumps({"score": n, "uncertain": bool(n)})} for n in (0, 1, 1)]
    run = evaluate(data=data, executor=str, evaluators=[as_told], url=server.url)
    assert "2 uncertain" in run.summaries["as_told"].sentence()
    for path in ("/experiments", f"/experiments/{run.experiment_id}"):
        assert "2 uncertain" in get(server, path).text
