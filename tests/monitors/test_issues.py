"""What dismissals do to alerts and metrics, and what the webhook is told of issues."""

import time

from spanscore.api import issues
from support.issues import SCORE, WRONG_TOOL, from_now, run
from support.monitored_collector import URL, aged, bad, good, many
from support.spans import id_of

FLOOR = '[[monitor]]\nscore = "function_choice"\nmin_pass_rate = 0.9\n'


def dismiss(watching, traces, dismissed=True):
    items = [{"trace_id": id_of(t), "name": SCORE, "dismissed": dismissed} for t in traces]
    issues.dismiss(watching.collector, items)
    watching.step()


def set_state(watching, state):
    listed = issues.list_issues(watching.collector, {"state": "all"})["issues"]
    [issue_id] = {it["issue_id"] for it in listed if it["title"] == WRONG_TOOL}
    issues.set_state(watching.collector, {"issue_id": issue_id, "state": state})
    watching.step()


def test_an_alert_closes_once_its_failures_are_dismissed_and_a_mute_raises_none(watching):
    def figures(name):
        outcomes = ("not_passed", "dismissed")
        return [watching.figure(name, score=SCORE, outcome=outcome) for outcome in outcomes]

    watching.start(FLOOR)
    traces = watching.scored(many(14))
    dismiss(watching, traces[:2])
    assert watching.states() == [(SCORE, "firing")] and figures("recent_scores") == [12, 2]
    set_state(watching, "muted")
    watching.scored(many(12))
    [alert] = watching.alerts()
    assert "were dismissed" in alert["resolution"]
    assert figures("recent_scores") == [0, 26] and figures("scores_total") == [14, 12]


def test_a_dismissed_failure_adds_to_no_later_alert_unless_that_is_undone(watching):
    watching.start(FLOOR)
    dismiss(watching, first := watching.scored(many(6)))
    watching.scored(many(6))
    assert watching.states() == []
    dismiss(watching, first, dismissed=False)
    assert watching.states() == [(SCORE, "firing")]


def test_the_webhook_hears_of_each_issue_once_and_at_most_thrice_in_half_an_hour(watching, webhook):
    def told(minutes=0):
        watching.notices.step(time.time() + 60 * minutes)
        watching.deliver()
        bodies = [request.body for request in webhook.requests]
        webhook.requests.clear()
        return bodies

    config = f'[alerts]\nwebhook = "{webhook.url}"\nbaselines = false'
    watching.start(config)
    old = aged([run(error="Timed out")], 2 * 86_400)
    watching.scored([*old, run(error="Timed out"), bad(), good()], service="<!channel>")
    [first] = told()
    assert [it["title"] for it in first["issues"]] == [WRONG_TOOL]
    assert first["text"].startswith(f"New issue: {WRONG_TOOL} (&lt;!channel&gt;, 1 trace, since")
    assert first["issues"][0]["url"].startswith(f"{URL}/issues/")
    watching.start(config)
    assert told() == []
    for expected in (1, 1, 0):
        set_state(watching, "resolved")
        watching.scored([from_now(bad())], service="<!channel>")
        assert [body["text"][:9] for body in told()] == ["Regressed"] * expected
    for number in range(6):
        watching.send([bad()], service=f"shop-{number}")
    watching.collector.scoring.flush()
    [digest] = told(minutes=31)
    assert len(digest["issues"]) == 7 and digest["text"].endswith("|2 more issues>.")
