"""Where a collector's judge spends its calls."""

import pytest

from spanscore.cli.serve import with_judge
from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.evaluators.lanes import Lane
from spanscore.storage.arrow import append
from spanscore.storage.rows import CONFIRM, REVIEW, PendingRow, trace_key
from spanscore.storage.scoring import work
from spanscore.util.errors import InputError
from support.local_collector import Local
from support.mock_openai import MockOpenAI, completion, error, first_label, verdict
from support.spans import STATUS, TRACK, agent, id_of, llm, tool, trace

POLICY = "Never look up a parcel on a Sunday."
PROMISE = "Let me check that for you."
SCORES = [{"name": "progress"}, {"name": "data_leak"}]
CAP = 100_000


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with MockOpenAI() as server:
        judge = {"model": "mock", "base_url": server.url, "cascade": True}
        judge |= {"retries": 0, "daily_tokens": CAP}
        with Local(tmp_path_factory.mktemp("judged"), judge=judge, score=SCORES) as collector:
            yield collector, server


@pytest.fixture
def judged(running):
    """Scores a trace. Returns its rows by name and step, and the requests that it caused."""
    collector, server = running

    def score(spans, respond=first_label, columns="passed, uncertain, source"):
        server.respond, server.requests = respond, []
        if spans:
            collector.scored(spans)
            score.spans = spans
        else:
            collector.call("score", {"all": True})
            collector.scoring.flush()
        rows = collector.queries.run(
            f"SELECT name, span_id, {columns} FROM scores WHERE trace_id = '{id_of(score.spans)}'"
        ).rows
        places = {span.span_id.hex(): at // 2 + 1 for at, span in enumerate(score.spans[:-1])}
        found = {(name, places.get(span_id)): tuple(rest) for name, span_id, *rest in rows}
        return found, server.requests

    return score


def turn(answer):
    """Two steps that were offered their tools, which is all that is known of their fit."""
    said = {
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": POLICY,
    }
    said |= {
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.content": "Hm?",
    }
    steps = llm(STATUS) | said, tool(STATUS), llm(TRACK) | said, tool(TRACK, "in Leeds")
    return trace(agent("Hm?", answer), *steps)


def test_a_turns_uncertain_passes_take_one_call_that_shows_the_system_prompt(judged):
    rows, [request] = judged(turn("It is in Leeds."), columns="uncertain, source, input_tokens")
    assert POLICY in request.prompt and "Step 2: shipping_status" in request.prompt
    steps = {rows["function_choice", step] for step in (1, 2)}
    assert steps == {(False, "llm", 100), (False, "llm", None)}
    assert rows["progress", None] == (False, "code", None)

    again, requests = judged(None, columns="uncertain, source, input_tokens")
    assert again == rows and not requests


@pytest.mark.parametrize(
    ("label", "key"),
    [("function_choice in step 2", ("function_choice", 2)), ("data_leak", ("data_leak", None))],
)
def test_a_review_fails_the_one_score_that_it_names(judged, label, key):
    rows, _ = judged(turn(f"It is {key[0]}."), lambda _: verdict(label))
    assert {k: row for k, row in rows.items() if not row[0]} == {key: (False, False, "llm")}


def test_a_confirmed_failure_keeps_its_fault_and_spares_the_review(judged):
    rows, [request] = judged(turn(PROMISE), lambda _: verdict("stalls"), "uncertain, source, fault")
    assert rows["progress", None] == (False, "llm", "unkept_promise") and "stalls" in request.labels


def test_a_false_alarm_is_cleared_before_the_turn_is_reviewed(judged):
    rows, requests = judged(turn(f"Well. {PROMISE}"))
    assert [request.labels[0] for request in requests] == ["progresses", "none"]
    assert set(rows.values()) == {(True, False, "llm"), (True, False, "code")}


def test_in_an_outage_the_local_verdict_stands_until_the_judge_is_back(running, judged):
    spans, columns = turn(f"So. {PROMISE}"), "source, explanation"
    for _ in range(2):
        source, said = judged(spans, lambda _: error(503, "Down."), columns)[0]["progress", None]
        assert source == "code" and said.count("This close call stands") == 1
    assert judged(spans, columns=columns)[0]["progress", None][0] == "llm"


def test_a_sure_pass_waits_for_the_review_that_may_overrule_it(running, judged):
    def respond(request):
        with running[0].database.cursor() as cursor:
            waiting.update(cursor.execute("SELECT name, stage FROM private.pending").fetchall())
        return first_label(request)

    waiting = {}
    judged(turn("It is on its way."), respond)
    assert waiting["data_leak"] == REVIEW


def test_failures_come_first_and_a_review_waits_for_the_local_scores(running):
    def row(trace_id, revision, stage, lane=Lane.JUDGE):
        return PendingRow(trace_key(trace_id), trace_id, "x", lane, 1, revision, None, stage)

    rows = [row("old failure", 1, CONFIRM), row("pass", 2, REVIEW), row("busy", 3, REVIEW)]
    with running[0].database.cursor() as cursor:
        cursor.begin()
        append(cursor, "pending", [*rows, row("busy", 3, None, Lane.MODEL)])
        taken = [
            work.next_pending(cursor, work.Backlog(Lane.JUDGE, ["x"], 1), n, 0, []) for n in (1, 9)
        ]
        cursor.rollback()
    assert taken == [rows[:1], rows[:2]]


def test_reviews_leave_part_of_the_daily_cap_to_failures(judged):
    judged(turn("A costly one."), lambda _: completion(verdict("none"), tokens=(CAP * 8 // 10, 1)))
    rows, requests = judged(turn("One too many."), columns="explanation")
    assert not requests and "80% that reviews may take" in rows["function_choice", 1][0]
    assert judged(turn(f"Now. {PROMISE}"))[0]["progress", None] == (True, False, "llm")


def test_the_flags_need_no_file_and_send_no_key_to_another_server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    local, bare = "http://127.0.0.1:9/v1", with_evaluators(ConfigFile())
    assert with_judge(bare, "small", local).judge.cascade
    table = {
        "model": "big",
        "base_url": "http://127.0.0.1:8/v1",
        "api_key_env": "KEY",
        "retries": 1,
    }
    filed = with_evaluators(ConfigFile.model_validate({"judge": table}))
    assert with_judge(filed, "small", None).judge.api_key_env == "KEY"
    moved = with_judge(filed, "small", local).judge
    assert (moved.url, moved.api_key_env, moved.retries) == (local, None, 1)
    wrong = {"needs --judge": (None, local), "OPENAI_API_KEY": ("big", None), "http": ("big", "x")}
    for complaint, flags in wrong.items():
        with pytest.raises(InputError, match=complaint):
            with_judge(bare, *flags)
