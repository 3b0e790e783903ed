"""A rule on the conversation scores a session whole, once, on its latest turn."""

import json
import time

from spanscore import evaluate
from spanscore.collector.otlp.signals import TRACES
from spanscore.evaluators.selection import Selection
from spanscore.storage.scoring import sessions
from spanscore.traces.model import Trace
from spanscore.traces.transcripts import NO_CONVERSATION
from support.own_evaluators import WHOLE
from support.spans import KIND, STATUS, agent, id_of, llm, request, tool, trace


class Chat:
    def __init__(self, collector):
        self.collector, self.id = collector, f"whole-{time.time_ns()}"

    def turn(self, question, answer, *steps):
        root = agent(question, answer) | {"session.id": self.id, "whole": True}
        return trace({key: value for key, value in root.items() if value is not None}, *steps)

    def rows(self):
        return self.collector.queries.run(
            "SELECT trace_id, explanation::JSON, metrics.session_turns, uncertain FROM scores "
            f"JOIN traces USING (trace_id) WHERE scores.name = 'whole' AND session_id = '{self.id}'"
        ).rows


def prompt(*messages):
    fields = (
        (n, key, text)
        for n, m in enumerate(messages)
        for key, text in zip(("role", "content"), m, strict=True)
    )
    return {KIND: "LLM"} | {f"llm.input_messages.{n}.message.{key}": v for n, key, v in fields}


def test_it_reads_every_turn_and_its_one_row_moves_to_the_latest(collector):
    chat = Chat(collector)
    first = chat.turn("Where?", "Unknown.", llm(STATUS), tool(STATUS, '{"error": "down"}'))
    paused, resumed = chat.turn("Cancel it.", None), chat.turn("Cancel it.", "Done.")
    last = chat.turn("Thanks.", "Bye.", prompt(("system", "Be brief."), ("user", "Thanks.")))
    collector.scored(resumed, first, paused)
    said = [f"assistant: {STATUS['name']}", "tool: Failed: down", "assistant: Unknown."]
    said = ["user: Where?", *said, "user: Cancel it.", "assistant: Done."]
    assert chat.rows() == [[id_of(resumed), ["Where?", *said], 3, False]]
    collector.scored(last)
    said = ["Where?", "system: Be brief.", *said, "user: Thanks.", "assistant: Bye."]
    assert chat.rows() == [[id_of(last), said, 4, False]]
    collector.call("score", {"names": ["whole"], "all": True})
    collector.scoring.flush()
    assert chat.rows() == [[id_of(last), said, 4, False]]


def test_it_waits_until_the_session_is_quiet_and_is_no_backlog_meanwhile(collector):
    chat = Chat(collector)
    collector.intake.export(TRACES, request(chat.turn("Hi.", "Hello.")).SerializeToString())
    collector.scoring.flush(close=False)
    with collector.database.cursor() as cursor:
        assert chat.rows() == [] == cursor.execute("FROM private.pending").fetchall()
        assert not sessions.any_due(cursor, time.time() - 300, 0)
    collector.writer.write(lambda cursor: sessions.enqueue_due(time.time(), 0, cursor))
    collector.scoring.flush(close=False)
    assert len(chat.rows()) == 1


def test_untraced_turns_come_from_the_history_and_a_trace_alone_is_skipped(collector):
    chat, alone = Chat(collector), trace(agent() | {"whole": True})
    history = prompt(("user", "Hi."), ("assistant", "Hello."), ("user", "Bye."))
    collector.scored(chat.turn("Bye.", "Bye!", history), alone)
    said = ["Hi.", "user: Hi.", "assistant: Hello.", "user: Bye.", "assistant: Bye!"]
    assert chat.rows()[0][1] == said
    query = f"SELECT explanation FROM scores WHERE name = 'whole' AND trace_id = '{id_of(alone)}'"
    assert collector.queries.run(query).rows == [[NO_CONVERSATION]]


def test_a_session_that_was_not_read_whole_is_uncertain(collector, monkeypatch):
    monkeypatch.setattr(sessions, "_MOST_STEPS", 1)
    chat = Chat(collector)
    collector.scored(*(chat.turn(f"Q{n}", f"A{n}") for n in range(4)))
    [[_, said, turns, uncertain]] = chat.rows()
    assert said[:3] == ["Q2", "user: [2 earlier turns left out]", "user: Q2"]
    assert (turns, uncertain) == (4, True)


def test_a_deleted_turn_is_quoted_nowhere_even_after_an_import(collector):
    chat = Chat(collector)
    turns = [chat.turn("I am at 9 Quince Lane.", "Noted."), chat.turn("Bye.", "Bye!")]
    collector.scored(*turns)
    before = chat.rows()
    collector.move_out_and_in(*turns)
    assert chat.rows() == before
    collector.delete(turns[0])
    assert collector.tables_with("Quince") == set()
    collector.scoring.flush()
    assert chat.rows() == [[id_of(turns[1]), ["Bye.", "user: Bye.", "assistant: Bye!"], 1, False]]


def test_a_sample_takes_whole_sessions():
    def taken(session):
        turns = (Trace(f"{session} {n}", session_id=session) for n in range(5))
        return {Selection(sample=0.5).takes(turn, list, by_session=True) for turn in turns}

    assert {frozenset(taken(f"s{n}")) for n in range(20)} == {frozenset({x}) for x in (True, False)}


def test_offline_the_conversation_is_the_row(tmp_path):
    rule = {key: WHOLE[key] for key in ("name", "evaluator", "on")}
    rows = [{"data": "Hi."}]
    [row] = evaluate(rows, lambda _: "Hello.", [rule], db=tmp_path / "a.duckdb").rows
    assert json.loads(row.outcomes["whole"].explanation)[1:] == ["user: Hi.", "assistant: Hello."]
