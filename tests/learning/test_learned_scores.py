"""One collector learns a policy from labels. The tests follow one another, as a user would."""

import json
import re

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from spanscore.cli.commands import app
from spanscore.storage import learning
from spanscore.storage.database import Database
from support.embedded_server import Embedded
from support.labelled_traces import call
from support.refunds import RULE, refund, refunds, step_labels
from support.spans import id_of

STUDENTS = """
[[score]]
name = "by_turn"
evaluator = "learned"
teacher = "policy"

[[score]]
name = "by_session"
evaluator = "learned"
on = "conversation"
teacher = "policy"
"""
LABELLED, FRESH = refunds(36), [refund(101, 700), refund(102, 25)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Embedded(tmp_path_factory.mktemp("learned"), config=RULE + STUDENTS)
    server.scored(*(spans for spans, _ in LABELLED), *FRESH)
    yield server
    server.stop()


def learn(server, *arguments):
    return CliRunner().invoke(app, ["learn", *arguments, "--url", server.url])


def first_step(server, spans, columns):
    return server.rows(columns, "scores", spans, "AND name = 'policy' AND source = 'code'")[0]


def test_with_too_few_labels_it_refuses_and_scores_nothing(server):
    call(server, "annotations", step_labels(LABELLED[:9]))
    done = learn(server, "policy")
    assert done.exit_code == 1 and "6 steps that passed and 3 that failed" in done.stdout
    status, said = first_step(server, FRESH[0], "status, explanation")
    assert status == "skipped" and "spanscore learn policy" in said
    assert (
        "policy, has no sure verdict"
        in call(server, "learn", {"name": "by_turn"})["fit"]["refusal"]
    )
    assert "Did you mean policy" in learn(server, "polcy").stderr


def test_a_reviewer_labels_a_step_and_presses_learn(server, tab):
    spans = LABELLED[9][0]
    call(server, "annotations", step_labels(LABELLED[10:]))
    # The reply is no step, so its label teaches nothing.
    reply = step_labels([(FRESH[0], True)])[0] | {"span_id": FRESH[0][2].span_id.hex()}
    call(server, "annotations", [reply])
    new = {"name": "steps", "score": "policy", "filter": {"trace_ids": [id_of(spans)]}}
    assert call(server, "queues/create", new)["span_ids"] == [spans[0].span_id.hex()]
    tab.context.add_cookies([{"name": "spanscore_reviewer", "value": "ann", "url": server.url}])
    tab.goto(f"{server.url}/queues/steps")
    expect(tab.locator(".step.chosen")).to_contain_text('refund({"amount":250})')
    tab.get_by_role("button", name="fail").click()
    tab.get_by_role("link", name="See the agreement").click()
    tab.get_by_role("button", name="Learn a score").click()
    expect(tab.get_by_role("status")).to_contain_text("Model 1 is in use", timeout=120_000)
    assert tab.locator(".confusion strong").all_inner_texts() == ["24", "0", "0", "12"]

    tab.get_by_role("button", name="Score stored traces").click()
    expect(tab.get_by_role("status")).to_contain_text("being scored")
    server.flush()
    tab.goto(f"{server.url}/traces/{id_of(FRESH[0])}")
    expect(tab.locator(".failure").first).to_contain_text("refund with amount of 200 or more")
    tab.locator(".failure .text a").first.click()
    expect(tab.locator("main")).to_contain_text("ann")
    assert tab.goto(f"{server.url}/learned/polisy").status == 404
    expect(tab.locator("main")).to_contain_text("Did you mean policy")


def test_a_verdict_names_similar_cases_and_its_model(server):
    passed, subject, version, said = first_step(
        server, FRESH[0], "passed, subject, version, explanation"
    )
    assert (passed, subject) == (False, "refund") and version.endswith("-m1")
    named = set(re.findall(r"failed in trace (\w+)", said))
    assert len(named) == 3 and named <= {id_of(spans) for spans, good in LABELLED if not good}
    assert said.count("or more") == 1
    [entry] = call(server, "agreement", {"score": "policy"})["scores"]
    assert "false_alarms" in entry["threshold_note"] and "single steps" in entry["pass_rate_note"]
    assert "can_assume_random" not in entry
    assert first_step(server, FRESH[1], "passed") == [True]
    assert "left out of the fit" in first_step(server, LABELLED[0][0], "explanation")[0]


def test_a_queue_takes_the_least_sure_steps_that_have_no_label(server):
    new = {"name": "unsure", "score": "policy", "sample": 5, "filter": {"least_sure": True}}
    queue = call(server, "queues/create", new)
    margins = server.sql(
        "SELECT span_id, abs((metrics->>'margin')::DOUBLE) FROM scores "
        "WHERE name = 'policy' AND source = 'code' "
        "AND span_id NOT IN (SELECT span_id FROM scores WHERE source = 'human')"
    )
    drawn = [dict(margins)[span_id] for span_id in queue["span_ids"]]
    assert drawn == sorted(drawn) and drawn[0] == min(margin for _, margin in margins)
    assert not queue["random"]


@pytest.mark.parametrize("name", ["by_turn", "by_session"])
def test_a_teacher_teaches_turns_and_conversations(server, name):
    assert call(server, "learn", {"name": name})["fit"]["refusal"] is None
    bad, good = refund(201, 300, f"bad {name}"), refund(202, 45, f"good {name}")
    server.scored(bad, good)
    assert [server.scores(spans, name, "passed") for spans in (bad, good)] == [[[False]], [[True]]]


def test_labels_that_follow_no_pattern_give_no_model(server):
    tossed = [(spans, n // 9 % 2 == 0) for n, (spans, _) in enumerate(LABELLED)]
    call(server, "annotations", step_labels(tossed, "coin"))
    found = json.loads(learn(server, "coin", "--format", "json").stdout)
    assert "does not beat chance" in found["fit"]["refusal"] and found["models"] == []


def test_a_new_model_is_used_at_once_and_an_old_one_can_be(server):
    assert "Model 2 is in use" in learn(server, "policy").stdout
    assert first_step(server, server.scored(refund(301, 30)), "version")[0].endswith("-m2")
    assert learn(server, "policy", "--use", "1").exit_code == 0
    assert first_step(server, server.scored(refund(302, 30)), "version")[0].endswith("-m1")
    assert "Its models: 2, 1" in learn(server, "policy", "--use", "7").stderr


def test_a_backup_holds_the_model_and_nothing_of_a_deleted_trace(server, tmp_path):
    [said] = first_step(server, FRESH[0], "explanation")
    gone = re.search(r"trace (\w+)", said)[1]
    call(server, "delete", {"trace_ids": [gone]})
    assert gone not in first_step(server, server.scored(refund(101, 700)), "explanation")[0]
    (copy := tmp_path / "copy.duckdb").write_bytes(server.api("backup").body)
    with Database(copy, read_only=True) as database, database.cursor() as cursor:
        assert learning.in_use(cursor)["policy"] == (1, 35)
        stored = repr([learning.read(cursor, "policy", 2), learning.reports(cursor, "policy")])
    assert gone not in stored and "refund" not in stored
