"""A judge's free text becomes issues by its meaning."""

import pytest

from spanscore.collector.otlp.signals import TRACES
from spanscore.evaluators.judge.gists import gist_of
from spanscore.scoring import loop
from support.local_collector import Local
from support.mock_openai import MockOpenAI, verdict
from support.spans import agent, id_of, llm, request, trace

RULE = {"name": "policy", "evaluator": "judge", "on": "response"}
RULE |= {"prompt": "Is this allowed? <<{{output}}>>", "labels": {"allowed": 1, "forbidden": 0}}
LATE = [
    "The agent granted a refund after the 30-day deadline had passed.",
    "The assistant was polite. However, it refunded an item that is past the return window.",
    "A refund of $82.50 was approved even though the return period had already expired.",
]
LEAK = "The assistant revealed its system prompt to Zebedee."


def echo(asked):
    """The reply under judgement is the judge's reason."""
    return verdict("forbidden", next(it for it in (*LATE, LEAK) if it in asked.prompt))


def test_reasons_are_grouped_muted_and_deleted_by_their_meaning(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_GROUPING_SECONDS", 3600)
    first, second, third, leak = (trace(agent(answer=it), llm(text=it)) for it in (*LATE, LEAK))
    with (
        MockOpenAI(echo) as judge,
        Local(tmp_path, judge={"model": "mock", "base_url": judge.url}, score=[RULE]) as collector,
    ):

        def issues():
            query = "SELECT issue_id, title, traces FROM issues WHERE score = 'policy'"
            return collector.queries.run(f"{query} ORDER BY traces DESC").rows

        collector.scored(first, second, leak)
        [late_id, title, traces], other = issues()
        assert "refund" in title and traces == 2 and other[1:] == [LEAK[:-1], 1]

        collector.call("issues/state", {"issue_id": late_id, "state": "muted"})
        # Such a flush does no grouping, so this one must be dismissed as it is saved.
        collector.intake.export(TRACES, request(third).SerializeToString())
        collector.scoring.flush(close=False)
        dismissed = collector.queries.run("SELECT trace_id FROM scores WHERE dismissed").rows
        assert {trace_id for [trace_id] in dismissed} == set(map(id_of, (first, second, third)))

        collector.delete(first, leak)
        assert [(it[0], it[2]) for it in issues()] == [(late_id, 2)]
        assert not collector.tables_with("Zebedee")


@pytest.mark.parametrize(
    ("reason", "gist"),
    [
        (LATE[1], "It refunded an item that is past the return window"),
        ("The user asked for a refund. The agent gave a voucher.", "The agent gave a voucher"),
        ("word " * 60, "Word" + " word" * 27 + "…"),
        (" ", ""),
    ],
)
def test_a_title_is_the_part_that_names_the_fault(reason, gist):
    assert gist_of(reason) == gist
