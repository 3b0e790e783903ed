"""Rows with earlier turns, scripts, and the issues that rows were made from."""

import asyncio

import pytest

import spanscore
from spanscore import compare
from spanscore.api.experiments import stored_experiment
from spanscore.client.location import Location
from spanscore.experiments import recorder

EARLIER = [{"role": "user", "content": "Order 7?"}, {"role": "assistant", "content": "Cancel it?"}]
ASKED = {"role": "user", "content": "Yes"}


def evaluate(rows, executor, evaluators=None, **options):
    evaluators = evaluators or {"said": lambda output: True}
    return spanscore.evaluate(rows, executor, evaluators, **{"store": False} | options)


@spanscore.tool
def cancel_order(number: str) -> dict:
    return {"error": "Too late."} if number == "7" else {"status": "cancelled"}


@pytest.mark.parametrize(
    ("executor", "given"),
    [
        (lambda question, messages: [question, messages], ["Yes", EARLIER]),
        (lambda messages, question: [question, messages], ["Yes", EARLIER]),
        (lambda question, *, messages=None: [question, messages], ["Yes", EARLIER]),
        (lambda messages: messages, [*EARLIER, ASKED]),
        (lambda session_id, messages: [len(session_id), messages], [32, [*EARLIER, ASKED]]),
        (lambda question, messages: messages.pop(), EARLIER[1]),
    ],
)
def test_an_executor_gets_what_it_asks_for(executor, given):
    result = evaluate([{"data": "Yes", "messages": EARLIER}], executor, repeats=2)
    assert [row.output for row in result.rows] == [given, given]


def test_an_executor_that_cannot_see_the_history_is_warned_of(caplog):
    assert evaluate([{"data": "Yes"}], lambda messages: messages).rows[0].output == "Yes"
    assert (
        evaluate([{"data": "Yes"}], lambda q, session_id="own": session_id).rows[0].output == "own"
    )
    assert not caplog.text
    evaluate([{"data": "Yes", "messages": EARLIER}], str.upper)
    assert "earlier turns of 1 row" in caplog.text


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"turns": "Hello"}, "turns must list"),
        ({"turns": [{"target": 1}]}, "turns must list"),
        ({"data": "Hello", "messages": ["Hi"]}, "messages must be a list"),
    ],
)
def test_a_malformed_conversation_is_refused(row, complaint):
    with pytest.raises(ValueError, match=complaint):
        evaluate([row], str.upper)


def echo(question, messages, session_id):
    if question == "boom":
        raise KeyError(question)
    return None if question == "hush" else f"{len(messages)} {question}"


async def slow_echo(question, messages, session_id):
    await asyncio.sleep(0)
    return echo(question, messages, session_id)


@pytest.mark.parametrize(
    ("executor", "options"),
    [
        (echo, {}),
        (echo, {"concurrency_limit": 3}),
        (slow_echo, {}),
        (lambda q, messages, session_id: slow_echo(q, messages, session_id), {}),
    ],
)
def test_a_script_is_played_in_order_and_is_as_good_as_its_worst_turn(executor, options):
    rows = [
        {"turns": ["a", {"data": "b", "target": "2 b"}, "c"], "target": "4 c"},
        {"turns": ["a", {"data": "b", "target": "no"}, "c"], "target": "4 c"},
        {"turns": ["a", "boom", "c"]},
        {"turns": [{"data": "hush", "target": "x"}, "b"], "target": "1 b"},
    ]
    result = evaluate(rows, executor, ["exact_match"], **options)
    good, wrong, broken, silent = result.rows
    assert (good.status, good.data, good.output) == ("passed", ["a", "b", "c"], "4 c")
    assert (wrong.output, wrong.trace_id) == ("2 b", wrong.turns[1]["trace_id"])
    assert wrong.outcomes["exact_match"].explanation.startswith("Turn 2: ")
    assert broken.error.startswith("Turn 2: The executor raised") and len(broken.turns) == 2
    assert silent.is_unanswered


def test_a_script_is_one_session_to_its_scores_and_in_storage():
    seen = {"whole": [], "next": [], "sessions": set()}

    def agent(question, session_id):
        seen["sessions"].add(session_id)
        return f"Done: {cancel_order('8')['status']}." if question == "Yes" else "Cancel it?"

    def whole(input, messages):
        seen["whole"].append([input, *(message.role for message in messages)])
        return True

    def reaction(next_messages):
        seen["next"].append([message.text for message in next_messages])
        return True

    whole.scope = "conversation"
    rows = [{"turns": ["Order 8?", "Yes", "Thanks"]}]
    result = evaluate(rows, agent, [whole, reaction], store=True)
    said = ["user", "assistant"]
    assert seen["whole"] == [["Order 8?", *said, *said, "tool", "assistant", *said]]
    assert seen["next"] == [["Yes", "Done: cancelled."], ["Thanks", "Cancel it?"]]
    stored = spanscore.query("""
        SELECT input, session_id, count(*) AS scored FROM traces JOIN scores s USING (trace_id)
        WHERE s.status = 'scored' GROUP BY input, session_id, start_time ORDER BY start_time""")
    [session] = seen["sessions"]
    assert [[*row.values()] for row in stored] == [[q, session, 1] for q in rows[0]["turns"]]
    assert compare(result.experiment_id, result).before.rows[0].turns == result.rows[0].turns


def test_rows_are_paired_by_their_history_and_a_new_target_is_no_gain():
    def run(*targets):
        histories = ([], EARLIER, [EARLIER[0], ASKED | {"role": "assistant"}])
        rows = [
            {"data": "Yes", "messages": earlier, "target": target}
            for earlier, target in zip(histories, targets, strict=True)
            if target
        ]
        return evaluate(rows, lambda question, messages: str(len(messages)), ["exact_match"])

    comparison = compare(run("0", "2", "wrong"), run(None, "2", "2"))
    assert (comparison.only_before, comparison.new_targets) == (1, 1)
    difference = comparison.differences["exact_match"]
    assert (difference.rows, difference.flips) == (1, [])


def test_a_run_says_which_issues_still_reproduce():
    issues = [
        {"issue_id": "1", "title": "It loops", "score": "progress", "fault": "repeated_call"},
        {"issue_id": "2", "title": "It is blank", "score": "progress", "fault": "blank_reply"},
        {"issue_id": "3", "title": "It fails", "subject": "cancel_order"},
        {"issue_id": "4", "title": "It is rude", "score": "polite"},
    ]

    def run(number, answer):
        rows = [{"data": "Cancel it", "metadata": {"issues": issues}}]
        return evaluate(rows, lambda _: cancel_order(number) and answer, ["progress"])

    broken, fixed = run("7", ""), run("8", "It is cancelled.")
    states = {issue.issue_id: issue.state for issue in broken.issues}
    assert states == {"1": "gone", "2": "reproduces", "3": "reproduces", "4": "not checked"}
    assert "could not be checked in 1 row (its score did not run)" in str(broken.issues[2])
    assert compare(broken, fixed).regressions == []
    assert "An issue is back. It is blank" in compare(fixed, broken).regressions[0]


def test_a_run_that_stops_saving_is_interrupted(monkeypatch):
    monkeypatch.setattr(recorder.Recorder, "_save_last", lambda self: killed(self))

    def killed(self):
        self._status = "running"
        self._save()

    evaluate([{"data": "a"}], str.upper, name="killed", store=True)
    with Location.of(None).store() as client:
        statuses = [client.call(stored_experiment, {"run": "killed"})["status"]]
        age = "UPDATE private.experiments SET saved_at = now() - INTERVAL 21 SECOND"
        client._service.writer.write(lambda cursor: cursor.execute(age))
        statuses += client.query("SELECT status FROM experiments").rows[0]
    assert statuses == ["running", "interrupted"]
