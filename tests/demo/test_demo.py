import json
import subprocess
from itertools import takewhile
from urllib.request import urlopen

from support.process import ENVIRONMENT, SPANSCORE


def test_the_demo_ends_at_a_dashboard_with_failures_of_every_kind(tmp_path):
    flags = ["--port", "0", "--grpc-port", "0"]
    with subprocess.Popen(
        [SPANSCORE, "demo", *flags],
        stdout=subprocess.PIPE,
        text=True,
        cwd=tmp_path,
        env=ENVIRONMENT,
    ) as demo:
        try:
            lines = filter(None, map(str.strip, demo.stdout))
            report = " ".join(takewhile("Or open the dashboard:".__ne__, lines))
            assert "'1234', which the user gave as an order" in report
            assert (
                "action_claims: cancel_order failed" in report and "retrieval_relevance:" in report
            )
            url = next(lines)

            def sql(query):
                with urlopen(f"{url}api/sql", json.dumps({"sql": query}).encode()) as reply:
                    return json.load(reply)["rows"]

            with urlopen(url) as reply:
                overview = reply.read()
            assert b"thumbs down" in overview and b"could not be scored" not in overview
            first_issue = overview.partition(b"data-row>")[2]
            assert first_issue.startswith(b"cancel_order ")
            with urlopen(f"{url}compare") as reply:
                assert b"cancel_order: errors went from" in reply.read()
            assert sql(
                "SELECT count(DISTINCT user_id) > 50, max(turns) > 2 FROM conversations"
            ) == [[True, True]]
            with urlopen(f"{url}api/agreement", b"{}") as reply:
                [checked] = json.load(reply)["scores"]
            assert checked["pass_rate"]["queue"] == "tool-check"
            assert sql(
                "SELECT count(DISTINCT service), count(DISTINCT hour(start_time)) > 10, "
                "bool_or(status = 'error') FROM traces"
            ) == [[3, True, True]]
            assert sql(
                "SELECT count(DISTINCT name) FILTER (NOT passed), count(DISTINCT status) "
                "FROM scores WHERE source = 'code'"
            ) == [[8, 3]]
            assert sql("SELECT count(*) > 5 FROM scores WHERE fault = 'claim_after_error'") == [
                [True]
            ]
            [[first], [revised]] = sql("SELECT passed_rows FROM experiments ORDER BY started_at")
            assert 0 < first < revised
        finally:
            demo.terminate()
    assert demo.returncode == 0 and not list(tmp_path.iterdir())
