"""A judge that hangs or fails is an alert, and never passes for health."""

import threading
import tomllib

import pytest

from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.service.collector import Collector
from support.mock_openai import MockOpenAI, error, first_label
from support.monitored_collector import Watching, aged, good, many
from support.process import eventually

CONFIG = """
[judge]
model = "gpt-4o-mini"
base_url = "{judge}"

[[score]]
name = "polite"
evaluator = "judge"
prompt = "Is this reply polite? {{{{output}}}}"
labels = {{ polite = 1, rude = 0 }}

[[monitor]]
score = "polite"
min_pass_rate = 0.9
webhook = "{webhook}"

[alerts]
max_backlog = "0.5s"
"""


def test_a_backlog_and_a_failing_judge_alert_and_recover(tmp_path, webhook, monkeypatch):
    monkeypatch.setattr("spanscore.monitors.lag._LONGEST_PAUSE_SECONDS", 0)
    answering, replies = threading.Event(), iter(range(10**6))

    def traces(count):
        return [good(**{"output.value": f"Reply {next(replies)}."}) for _ in range(count)]

    def stepped_until(condition):
        eventually(lambda: watching.step() or condition())

    with MockOpenAI(lambda request: answering.wait() and first_label(request)) as judge:
        config = CONFIG.format(judge=judge.url, webhook=webhook.url)
        settings = with_evaluators(ConfigFile(**tomllib.loads(config)), "none")
        with Collector(tmp_path / "a.duckdb", settings) as collector:
            watching = Watching(collector)
            watching.start(config)
            watching.send(aged(traces(5), 86_400))
            stepped_until(lambda: watching.figure("scoring_lag_seconds", score="polite") > 1)
            assert watching.alerts() == []
            watching.send(traces(5))
            stepped_until(lambda: watching.figure("scoring_backlog_traces", score="polite") == 10)
            stepped_until(lambda: watching.alerts("state = 'firing'"))
            answering.set()
            collector.scoring.flush()
            stepped_until(lambda: not watching.alerts("state = 'firing'"))
            assert {alert["metric"] for alert in watching.alerts()} == {"backlog"}
            assert watching.figure("judge_tokens_total", score="polite", direction="input") == 1000
            assert watching.figure("judge_cost_dollars_total", score="polite") == pytest.approx(
                27e-5
            )

            watching.start(config.replace("0.5s", "1h"))
            judge.respond = lambda _: error(400, "No such model.")
            watching.scored(traces(12))
            [alert] = watching.alerts("state = 'firing'")
            assert (alert["monitor"], alert["metric"]) == ("polite evaluator", "evaluator_failures")
            assert "No such model" in alert["details"]["reasons"][0]["reason"]
            assert alert["details"]["slices"] == []
            judge.respond = first_label
            watching.scored(many(40, good))
            assert watching.alerts("state = 'firing'") == []
            watching.deliver()

    told = [(request.body["metric"], request.body["state"]) for request in webhook.requests]
    assert told[-4:] == [
        (metric, state)
        for metric in ("backlog", "evaluator_failures")
        for state in ("firing", "resolved")
    ]


def test_a_missing_model_is_an_alert(watching):
    watching.start('[alerts]\nmax_backlog = "0.01s"')
    lag = watching.watch.lag
    [monitor] = [m for m in watching.watch.monitors if m.identity.name == "missing model"]
    lag.queues["function_choice"] = lag.queues["function_choice"]._replace(parked=25)
    assert monitor.breach(100) is None
    assert monitor.breach(101).statement.endswith("25 for function_choice")
    assert monitor.recovery(102) is None
    lag.queues["function_choice"] = lag.queues["function_choice"]._replace(parked=0)
    assert monitor.recovery(103)
