"""Tool errors are watched by default, and one fault sends one message."""

from datetime import UTC, datetime, timedelta

from spanscore.api.monitors import tail
from spanscore.cli.monitors.report import print_report
from spanscore.cli.monitors.tail import _described
from spanscore.monitors.report import build_report
from support.monitored_collector import bad, many
from support.spans import STATUS, TRACK, agent, id_of, llm, tool, trace

NAME = STATUS["name"]


def call(result="shipped", call=STATUS):
    return trace(agent(tool_calls=[call]), llm(call), tool(call, result))


def outage():
    """The tool fails, the agent tries a wrong one, and the run ends in an error."""
    spans = trace(agent(tool_calls=[STATUS]), llm(STATUS, TRACK), tool(STATUS, "Error: 503"))
    spans[-1].status.code = 2
    return spans


def messages(watching, webhook):
    watching.deliver()
    return [(request.body["monitor"], request.body["state"]) for request in webhook.requests]


def test_a_tools_errors_alert_by_default_and_across_a_restart(watching, caplog):
    watching.start()
    watching.scored(many(60, call) + many(20, call, call=TRACK, result="Error: as ever"))
    watching.start()
    watching.scored([call(f"Error: busy for {n} s") for n in range(15)], version="1.1")
    [alert] = watching.alerts()
    assert (alert["metric"], alert["details"]["tool"]) == ("tool_errors", NAME)
    assert alert["summary"] == (
        f"The error rate of the tool {NAME} rose to 100.0% over the last 15 traces, against a "
        "baseline of 0.0%; 15 of the 15 bad traces ran version 1.1."
    )
    assert "15 × Error: busy for" in caplog.text
    assert watching.figure("tool_errors_total", tool=NAME) == 15
    watching.start()
    watching.scored(many(110, call))
    assert watching.states() == [(f"{NAME} errors", "resolved")]


def test_one_fault_that_moves_three_monitors_sends_one_message(watching, webhook, caplog):
    config = f'[alerts]\nwebhook = "{webhook.url}"\n[[monitor]]\nmetric = "error_rate"'
    watching.start(config)
    watching.scored(many(60, call))
    watching.scored(many(20, outage))
    watching.start(config)
    assert messages(watching, webhook) == [(f"{NAME} errors", "firing")]
    [first] = (request.body for request in webhook.requests)
    assert "Also: The pass rate of function_choice fell" in first["text"]
    assert [a["details"].get("part_of") for a in watching.alerts()].count(first["alert_id"]) == 2
    watching.scored(many(110, call))
    assert [state for _, state in watching.states()] == ["resolved"] * 3
    assert messages(watching, webhook)[1:] == [(f"{NAME} errors", "resolved")]
    assert (caplog.text.count("Alert ["), caplog.text.count("Resolved [")) == (1, 1)


def test_a_second_fault_is_not_hidden_by_the_first(watching, webhook):
    watching.start(f'[alerts]\nwebhook = "{webhook.url}"')
    watching.scored(many(60, call))
    watching.scored(many(12, outage))
    watching.scored(many(20, bad))
    assert [name for name, _ in messages(watching, webhook)] == [
        f"{NAME} errors",
        "function_choice",
    ]


def test_a_tool_takes_a_limit_and_senders_cannot_add_series_without_end(watching, monkeypatch):
    for module in ("setup", "prometheus"):
        monkeypatch.setattr(f"spanscore.monitors.{module}.MOST_TOOLS", 2)
    watching.start(f'[[monitor]]\ntool = "{NAME}"\nmax_error_rate = 0.1')
    watching.scored(many(12, call, result="Error: no"))
    watching.scored([call(call=STATUS | {"name": f"made_up_{n}"}) for n in range(5)])
    assert watching.states() == [(f"{NAME} errors", "firing")]
    assert sum(bool(monitor.identity.tool) for monitor in watching.watch.monitors) == 3
    assert watching.figure("tool_calls_total", tool="(other)") == 4


def test_tail_and_report_show_tool_errors(watching, capsys):
    watching.start()
    broken, *_ = watching.scored([call("Error: \x1b[31m503"), call(), call(call=TRACK)])
    [shown] = tail(watching.collector, {"failures": True})["traces"]
    assert f"TOOL ERR  {id_of(broken)}" in _described(shown)
    assert f"tool error in {NAME}: Error: \ufffd[31m503" in _described(shown)
    now = datetime.now(UTC)
    print_report(build_report(watching.collector.queries.run, now - timedelta(1), now, None, 5))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [NAME, "2", "1", "50.0%", id_of(broken), "Error:", "\ufffd[31m503"] in rows
