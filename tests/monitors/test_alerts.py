"""From stored traces to alerts that explain themselves."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from spanscore.api import operations
from spanscore.api.scoring import rescore
from spanscore.config.retention import Retention
from spanscore.storage.errors import StorageError
from spanscore.upkeep.retention import prune
from support.monitored_collector import URL, aged, bad, good, many
from support.spans import STATUS, TRACK, agent, id_of, llm, trace

FLOOR = '[[monitor]]\nscore = "function_choice"\nmin_pass_rate = 0.9\n'
HOSTILE = "<!channel> <https://evil.example|click> @here \x1b[2J & more"


def wrong_number(number="4321"):
    call = STATUS | {"arguments": {"order_number": number}}
    return trace(agent(tool_calls=[STATUS]), llm(call))


def slices(alert):
    return {each["dimension"]: each["value"] for each in alert["details"]["slices"]}


def test_with_no_configuration_a_fall_from_the_baseline_names_parameter_model_and_version(watching):
    watching.start()
    watching.scored(many(100, good))
    culprits = [wrong_number(str(5000 + n)) for n in range(30)]
    for spans in culprits:
        [model] = [pair for pair in spans[0].attributes if pair.key == "llm.model_name"]
        model.value.string_value = "tiny"
    watching.scored(culprits, version="2.0")
    [alert] = watching.alerts()
    assert (alert["monitor"], alert["details"]["baseline"]) == ("parameter_extraction", 1)
    assert slices(alert) == {
        "parameter": "order_number in order_status",
        "model": "tiny",
        "service_version": "2.0",
    }
    assert [reason["traces"] for reason in alert["details"]["reasons"]] == [30]
    assert len(set(alert["example_trace_ids"]) & set(map(id_of, culprits))) == 5


def test_a_call_that_was_never_made_is_named(watching):
    watching.start(FLOOR)
    watching.scored([trace(agent(tool_calls=[STATUS]), llm()) for _ in range(12)])
    [alert] = watching.alerts()
    assert alert["summary"] == (
        "The pass rate of function_choice fell to 0.0% over the last 12 traces, against a floor of "
        "90.0%; 12 of the 12 bad traces called nothing where order_status was expected."
    )


def test_filters_choose_by_service_model_and_attribute(watching):
    filters = {
        "bank": 'service = "bank"',
        "shop": 'service = ["shop", "other"]',
        "gold": 'user.tier = "gold", model = "gpt-4o-mini"',
        "silver": 'user.tier = "silver"',
        "big": 'model = "gpt-4o"',
        "new": 'service.version = "2.0"',
    }
    tables = (f'{FLOOR}name = "{name}"\nfilter = {{ {by} }}\n' for name, by in filters.items())
    watching.start("[alerts]\nbaselines = false\n" + "".join(tables))
    watching.scored(many(15, **{"user.tier": "gold"}), service="bank", version="2.0")
    assert watching.states() == [("bank", "firing"), ("gold", "firing"), ("new", "firing")]


def test_errors_latency_and_cost_are_read_from_traces(watching):
    limits = ["max_error_rate = 0.1", 'max_latency = "0.5s"', "max_cost = 0.001", "max_cost = 9"]
    watching.start("".join(f"[[monitor]]\n{limit}\n" for limit in limits))
    traces = [trace(agent(tool_calls=[STATUS]), llm(STATUS, tokens=100_000)) for _ in range(20)]
    for spans in traces:
        spans[-1].status.code, spans[-1].status.message = 2, "The pool is empty"
    watching.scored(traces)
    cost, errors, latency = watching.alerts()
    assert "rose to $0.015" in cost["summary"] and "over 0.5 s rose to 100.0%" in latency["summary"]
    assert errors["details"]["reasons"][0]["reason"] == "agent: The pool is empty"
    assert watching.figure("traces_total", status="error") == 20
    assert watching.figure("agent_cost_dollars_total") == pytest.approx(0.3)


def test_imports_experiments_and_backfills_raise_nothing(watching):
    watching.start(FLOOR)
    watching.scored(aged(many(30), 1000))
    watching.scored(many(30, **{"spanscore.experiment.id": "run"}))
    watching.send(many(30))
    watching.collector.scoring.flush()
    # As if the rule had not run when they came.
    watching.collector.writer.write(lambda cursor: cursor.execute("DELETE FROM private.scores"))
    watching.step()
    rescore(watching.collector, {"names": ["function_choice"]})
    watching.collector.scoring.flush()
    watching.step()
    assert watching.collector.queries.run("SELECT count(*) FROM scores").rows == [[60]]
    assert watching.alerts() == []
    watching.scored(many(10))
    assert [alert["details"]["traces"] for alert in watching.alerts()] == [10]


def test_ground_truth_that_comes_later_counts(watching):
    watching.start(FLOOR)
    traces = watching.scored(many(30, good))
    truth = [{"trace_id": id_of(spans), "tool_calls": []} for spans in traces]
    operations()["expectations"](watching.collector, truth)
    watching.scored([])
    assert [alert["details"]["traces"] for alert in watching.alerts()] == [30]


def test_peoples_labels_can_be_watched(watching):
    watching.start('[[monitor]]\nscore = "helpful"\nmin_mean = 0.8')
    labels = [
        {"trace_id": id_of(spans), "name": "helpful", "score": 0, "explanation": "Rude."}
        for spans in watching.scored(many(20, good))
    ]
    operations()["annotations"](watching.collector, labels)
    watching.step()
    [alert] = watching.alerts()
    assert alert["details"]["reasons"][0]["reason"] == "Rude."


def test_evidence_and_an_open_alert_survive_restarts_and_count_once(watching, webhook):
    config = f'{FLOOR}webhook = "{webhook.url}"'
    for traces in (many(5), many(5), many(5), many(80, good), many(5, good)):
        watching.start(config)
        watching.scored(traces)
    watching.start(config)
    watching.deliver()
    [alert] = watching.alerts()
    assert alert["details"]["traces"] == alert["details"]["slices"][0]["traces"] == 10
    assert [request.body["state"] for request in webhook.requests] == ["firing", "resolved"]
    assert "resolution" not in webhook.requests[0].body


def test_a_failed_write_loses_no_alert_and_doubles_none(watching, monkeypatch):
    watching.start(FLOOR)
    watching.send(many(15))
    watching.collector.scoring.flush()

    def full(_):
        raise StorageError("The disk is full.")

    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(watching.collector.writer, "write", full)
        watching.step()
    watching.step()
    watching.step()
    assert [alert["details"]["traces"] for alert in watching.alerts()] == [15]


def test_a_new_version_of_a_rule_starts_afresh(watching, monkeypatch):
    watching.start(FLOOR)
    watching.scored(many(15))
    monkeypatch.setattr(watching.collector, "versions", {"function_choice": "new"})
    watching.start(FLOOR)
    watching.scored(many(15))
    [alert] = watching.alerts()
    assert "was changed or removed" in alert["resolution"]


def test_span_text_stays_text_and_goes_with_its_trace(watching, webhook, caplog):
    watching.start(f'{FLOOR}webhook = "{webhook.url}"')
    calls = [{"name": HOSTILE, "arguments": {}}]
    traces = watching.scored([trace(agent(tool_calls=[STATUS]), llm(*calls)) for _ in range(12)])
    watching.deliver()
    [body] = [request.body for request in webhook.requests]
    assert "&lt;!channel&gt;" in body["text"] and "@here" not in json.dumps(body)
    assert json.dumps(body).count("<") == body["text"].count(f"<{URL}/traces/") == 5
    assert "evil" in caplog.text and "\x1b" not in caplog.text + body["text"]

    operations()["delete"](watching.collector, {"trace_ids": list(map(id_of, traces))})
    [alert] = watching.alerts()
    assert "evil" not in repr(alert) and alert["example_trace_ids"] == []
    assert alert["summary"].endswith("against a floor of 90.0%.")


def test_retention_expires_resolved_alerts_only(watching):
    watching.start(f'{FLOOR}[[monitor]]\nmax_latency = "0.1s"')
    watching.scored(many(12))
    watching.scored(many(60, good))
    prune(watching.collector, Retention(max_age="1d"))
    assert watching.states() == [("function_choice", "resolved"), ("latency", "firing")]
    then = datetime.now(UTC) - timedelta(days=2)
    ageing = f"""UPDATE private.alerts SET fired_at = '{then}';
        UPDATE private.recoveries SET resolved_at = '{then}'"""
    watching.collector.writer.write(lambda cursor: cursor.execute(ageing))
    prune(watching.collector, Retention(max_age="1d"))
    assert watching.states() == [("latency", "firing")]


def test_services_and_scores_add_no_series_and_a_late_span_no_count(watching):
    watching.start()
    watching.scored([bad()])
    series = {(s.name, *s.labels.values()) for f in watching.registry.collect() for s in f.samples}
    spans = bad(**{"eval.own.score": 1.0})
    watching.scored([spans], service="another")
    late = type(spans[0])(
        trace_id=spans[0].trace_id,
        span_id=b"latespan",
        parent_span_id=spans[-1].span_id,
        start_time_unix_nano=spans[0].start_time_unix_nano,
        end_time_unix_nano=spans[0].end_time_unix_nano,
    )
    watching.scored([[late]], service="another")
    assert watching.figure("scores_total", score="function_choice", outcome="not_passed") == 2
    assert watching.figure("scores_total", score="parameter_extraction", outcome="skipped") == 2
    assert watching.figure("tool_calls_total", tool=TRACK["name"]) == 2
    assert series == {
        (s.name, *s.labels.values()) for f in watching.registry.collect() for s in f.samples
    }


def test_heavy_traffic_is_thinned_but_tallied_whole_and_spares_rare_slices(watching, monkeypatch):
    monkeypatch.setattr("spanscore.monitors.watch._BURST_TRACES", 20)
    watching.start(f"{FLOOR}[[monitor]]\nmax_latency = '0.1s'\nfilter = {{ rare = true }}")
    watching.scored(many(1, **{"spanscore.experiment.id": "run"}))
    watching.send(many(10, good, rare=True), service="bank")
    watching.send(many(30, good), service="bank")
    watching.scored(many(25) + aged(many(25), 86_400))
    assert [alert["details"]["traces"] for alert in watching.alerts()] == [20, 10]
    assert watching.figure("scores_total", score="function_choice", outcome="not_passed") == 50
    assert watching.figure("score_value_sum", score="function_choice") == 40
    buckets = [watching.figure("trace_duration_seconds_bucket", le=le) for le in ("0.5", "1.0")]
    assert buckets == [0, 90]
