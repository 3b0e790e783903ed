"""The example agent gets worse while a collector runs, and then gets better."""

import json
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from spanscore.cli.commands import app
from support.mock_openai import MockOpenAI, Response
from support.process import ENVIRONMENT, SPANSCORE, eventually

CONFIG = """
[[monitor]]
score = "function_choice"
window = "15m"
min_pass_rate = 0.9
webhook = "{url}/SECRET"
"""

# Each line of input is a number of questions, and how often the router is to go wrong.
AGENT = """
import sys
import spanscore
from spanscore.demo import agent

question = "What is the status of my order 1234?"
provider, healthy = spanscore.connect(sys.argv[1], service="support-agent"), agent.route

@spanscore.router(tools=list(agent.TOOLS.values()))
def degraded(question):
    return "cancel_order", {"order_number": "1234"}

for line in sys.stdin:
    count, every = map(int, line.split())
    for n in range(1, count + 1):
        agent.route = degraded if n % every == 0 else healthy
        agent.support_agent(question)
    provider.force_flush()
    print(flush=True)
"""


def agent_of(server):
    program, pipe = [sys.executable, "-c", AGENT, server.url], subprocess.PIPE
    return subprocess.Popen(program, stdin=pipe, stdout=pipe, env=ENVIRONMENT, text=True)


def samples(server):
    families = text_string_to_metric_families(server.post("/metrics", method="GET").body.decode())
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


def test_one_alert_names_the_tool_and_one_recovery_follows_a_restart(serve):
    replies = iter([Response(b"busy", 503)])
    with MockOpenAI(lambda _: next(replies, Response(b"ok"))) as slack:
        config = CONFIG.format(url=slack.url)
        server = serve("--evaluators", "function_choice", config=config)
        tail = subprocess.Popen(
            [SPANSCORE, "tail", "--db", server.db, "--failures", "-n", "100"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

        agent = agent_of(server)

        def run_agent(*spells):
            for spell in spells:
                print(*spell, file=agent.stdin, flush=True)
                assert agent.stdout.readline()
            server.flush()
            # A scrape makes the monitors check at once.
            samples(server)

        def counted(traces):
            return lambda: samples(server)["spanscore_traces_total", "ok"] == traces

        try:
            run_agent((60, 20))
            eventually(counted(60))
            assert server.sql("FROM alerts") == []
            assert "FAIL" in tail.stdout.readline()
            assert "called cancel_order" in tail.stdout.readline()

            run_agent((60, 2))
            eventually(lambda: len(slack.requests) == 2)
            refused, alert = (request.body for request in slack.requests)
            assert alert == refused and alert["state"] == "firing"
            assert "called cancel_order where order_status was expected" in alert["summary"]
            link = f"{server.url}/traces/{alert['example_trace_ids'][0]}"
            assert alert["summary"] in alert["text"] and f"<{link}|" in alert["text"]
            eventually(counted(120))
            figures = eventually(
                lambda: (s := samples(server))["spanscore_webhook_backlog",] == 0 and s
            )
            assert figures["spanscore_scores_total", "function_choice", "not_passed"] == 33
            assert figures["spanscore_alerts_open", "function_choice", "pass_rate"] == 1
            assert figures["spanscore_spans_received_total",] == 360
            assert figures["spanscore_webhook_failures_total",] == 1

            server.kill()
            server.start()
            agent.communicate()
            agent = agent_of(server)
            run_agent((20, 2), (120, 40))
            eventually(lambda: len(slack.requests) == 3)
            eventually(counted(140))
            # It has followed the collector to its new port, and missed nothing.
            lines = (line for line in tail.stdout if "FAIL" in line)
            assert len({next(lines) for _ in range(45)}) == 45
        finally:
            for process in (tail, agent):
                process.kill()
                process.wait()

        recovery = slack.requests[2].body
        assert (recovery["state"], recovery["alert_id"]) == ("resolved", alert["alert_id"])
        assert server.sql("SELECT monitor, state FROM alerts") == [["function_choice", "resolved"]]
        report = json.loads(
            CliRunner().invoke(app, ["report", "--db", str(server.db), "--format", "json"]).stdout
        )
        assert [(s["passed"], s["scored"]) for s in report["scores"]] == [(214, 260)]
        exposed = repr(server.sql("FROM alerts")) + repr(samples(server))
        server.stop()
        assert len(slack.requests) == 3

    log = server.log.read_text()
    assert log.count("Alert [function_choice]") == log.count("Resolved [function_choice]") == 1
    assert "HTTP 503" in log and "SECRET" not in log + exposed
    assert b"SECRET" not in server.db.read_bytes()
