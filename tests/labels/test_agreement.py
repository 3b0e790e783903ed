"""Evaluators against labels, through the API and the command."""

import csv
import io
import os

import pytest

from spanscore.labels.kappa import Matrix, kappa_interval
from support.labelled_traces import (
    REASON,
    agreement,
    call,
    evaluation,
    label,
    queue,
    refusal,
    run,
    scored,
)
from support.spans import agent, id_of, llm, trace


@pytest.fixture(scope="module")
def known(server):
    """20 and 15 agreed, 5 missed and 10 false alarms. A threshold of 0.3 would be better."""
    ids = scored(server, "known", [0.9] * 25 + [0.4] * 10 + [0.2] * 15)
    people = [True] * 20 + [False] * 5 + [True] * 10 + [False] * 15
    label(server, "known", zip(ids, people, strict=True), explanation="=A1 \x1b[2J")
    return ids


def test_the_figures_of_a_known_matrix(server, known):
    entry = agreement(server, "known")
    assert entry["matrix"] == Matrix(20, 5, 10, 15)._asdict()
    assert (entry["accuracy"], entry["kappa"], entry["faults_caught"]) == (0.7, 0.4, 0.75)
    assert entry["false_alarms"] == pytest.approx(1 / 3)
    assert entry["kappa_interval"] == list(kappa_interval(Matrix(20, 5, 10, 15)))
    assert (entry["threshold"]["best"], entry["threshold"]["accuracy"]) == (0.3, 0.9)
    assert entry["pass_rate"]["evaluator"] == 0.5
    assert entry["pass_rate"]["corrected"] == pytest.approx(0.6)


def test_disagreements_come_with_both_sides_reasons(server, known):
    found = agreement(server, "known")["disagreements"]
    assert {it["trace_id"] for it in found} == set(known[20:35])
    assert [it["kind"] for it in found[:3]] == ["false_pass", "false_fail", "false_pass"]
    first = found[0]
    assert first["input"] == f"Question {known.index(first['trace_id'])}?"
    assert (first["explanation"], first["labels"][0]["author"]) == (REASON, "first")
    assert len(agreement(server, "known", limit=2)["disagreements"]) == 2


def test_the_command_prints_each_format(server, known):
    text = run(server, "agreement", "--score", "known")
    assert "0.40 (95%: 0.14 to 0.63)" in text
    assert "Disagreements (15 of 15)" in text
    assert "\x1b" not in text
    assert "Disagreements (3 of 15)" in run(server, "agreement")
    assert run(server, "agreement", "--score", "known", "--format", "json")[0]["kappa"] == 0.4
    table = run(server, "agreement", "--score", "known", "--format", "csv")
    [row] = csv.DictReader(io.StringIO(table))
    assert (row["name"], row["false_pass"], row["kappa"]) == ("known", "5", "0.4")


def test_mistakes_in_asking_are_named(server, known, tmp_path):
    assert "There is no database" in run(tmp_path / "none.duckdb", "agreement", status=2)
    assert "Did you mean known?" in run(server, "agreement", "--score", "knwon", status=2)
    assert "no queue named 'x'" in run(server, "agreement", "--queue", "x", status=2)
    assert "Did you mean known?" in run(server, "agreement", "--label", "knwon", status=2)
    assert "Did you mean score?" in refusal(server, "agreement", {"scor": "known"})


def test_several_reviewers_vote_and_are_compared(server):
    ids = scored(server, "voted", [1] * 5)
    votes = {"a": "PPFFP", "b": "PFFPU", "c": "PP"}
    words = {"P": "pass", "F": "fail", "U": "unsure"}
    for author, said in votes.items():
        label(server, "voted", zip(ids, map(words.get, said), strict=False), author)
    entry = agreement(server, "voted")
    assert entry["matrix"] == Matrix(3, 1, 0, 0)._asdict()
    assert entry["left_out"]["split"] == 1
    reviewers = entry["reviewers"]
    assert (reviewers["names"], reviewers["shared"]) == (["a", "b", "c"], 4)
    assert reviewers["pairs"][0] == {"names": ["a", "b"], "shared": 4, "agreement": 0.5, "kappa": 0}
    assert set(reviewers["differ_on"]) == {ids[1], ids[3]}


def test_what_cannot_be_compared_is_counted_and_is_no_fail(server):
    broken = {"gen_ai.evaluation.name": "gaps", "error.type": "timeout"}
    traces = [trace(agent() | it) for it in (evaluation("gaps", 1), evaluation("gaps", 1), broken)]
    server.scored(*traces)
    ids = [*map(id_of, traces), os.urandom(16).hex()]
    label(server, "gaps", zip(ids, [True, "unsure", True, True], strict=True))
    entry = agreement(server, "gaps")
    assert (entry["labelled"], entry["matrix"]) == (4, Matrix(1, 0, 0, 0)._asdict())
    left_out = {reason for reason, count in entry["left_out"].items() if count}
    assert left_out == {"no_verdict", "failed", "not_scored"}
    assert entry["kappa"] is entry["kappa_interval"] is entry["threshold"] is None
    assert "undefined" in run(server, "agreement", "--score", "gaps")


def test_labels_that_all_pass_do_not_vouch_for_an_evaluator(server):
    label(server, "lenient", dict.fromkeys(scored(server, "lenient", [1] * 25), True))
    entry = agreement(server, "lenient")
    assert (entry["accuracy"], entry["reading"]) == (1, "one verdict only")
    assert entry["pass_rate"]["interval"][0] < 0.9


def test_a_label_speaks_for_its_trace_or_for_one_of_several_scored_spans(server):
    spans = trace(agent(), llm() | evaluation("steps", 1), llm() | evaluation("steps", 0))
    server.scored(spans)
    label(server, "steps", {id_of(spans): False})
    assert agreement(server, "steps")["matrix"] == Matrix(0, 0, 0, 1)._asdict()
    label(server, "steps", {id_of(spans): False}, span_id=spans[0].span_id.hex())
    assert agreement(server, "steps")["matrix"] == Matrix(0, 1, 0, 1)._asdict()


def test_labels_of_another_name(server):
    ids = scored(server, "machine", [1, 0])
    label(server, "overall", zip(ids, ["good", "bad"], strict=True))
    assert not agreement(server, "overall")["has_evaluator"]
    assert agreement(server, "machine", label="overall")["kappa"] == 1


def test_the_true_pass_rate_comes_from_a_random_queue(server):
    ids = scored(server, "sampled", [1] * 60 + [0] * 20)
    # People fail every other one of the evaluator's passes.
    truth = {trace_id: n < 60 and n % 2 == 0 for n, trace_id in enumerate(ids)}
    order = queue(server, "sampled", sample=60)
    label(server, "sampled", {trace_id: truth[trace_id] for trace_id in order[:9]})
    assert "needs 10 labels" in agreement(server, "sampled")["pass_rate_note"]

    label(server, "sampled", {trace_id: truth[trace_id] for trace_id in order[:50]})
    passes = [truth[trace_id] for trace_id in order[:50] if trace_id in ids[:60]]
    rate = agreement(server, "sampled")["pass_rate"]
    assert rate["corrected"] == pytest.approx(0.75 * sum(passes) / len(passes))
    assert (rate["evaluator"], rate["labels"], rate["traces"]) == (0.75, 50, 80)

    # Neither labels that someone chose to give, nor later traffic, move it.
    label(server, "sampled", dict.fromkeys(set(ids) - set(order), True))
    scored(server, "sampled", [0] * 20)
    assert agreement(server, "sampled")["pass_rate"] == rate


def test_labels_that_were_picked_give_no_pass_rate(server):
    scored(server, "picked", [1] * 20 + [0] * 12)
    failures = queue(server, "picked", filter={"verdict": "not_passed"})
    label(server, "picked", dict.fromkeys(failures, False))
    entry = agreement(server, "picked")
    assert entry["pass_rate"] is None
    assert "not known to be a random sample" in entry["pass_rate_note"]
    assert "A filter picked 12 of these" in " ".join(entry["notes"])
    assert agreement(server, "picked")["can_assume_random"]
    assert agreement(server, "picked", assume_random=True)["pass_rate"]["labels"] == 12


def test_a_label_neither_overwrites_a_score_nor_blends_with_it(server):
    [trace_id] = scored(server, "apart", [0.9])
    label(server, "apart", {trace_id: False}, score=0)
    call(server, "feedback", [{"trace_id": trace_id, "name": "apart", "label": "thumbs_up"}])
    rows = server.sql("SELECT role, score, passed FROM scores WHERE name = 'apart' ORDER BY role")
    assert rows == [["end_user", None, True], ["reviewer", 0, False], [None, 0.9, True]]
    [[attributes]] = server.sql(f"SELECT attributes FROM spans WHERE trace_id = '{trace_id}'")
    assert (attributes["eval.apart.score"], attributes["annotation.apart.score"]) == (0.9, 0)
    entry = agreement(server, "apart")
    assert (entry["matrix"]["false_pass"], entry["reviewers"]["names"]) == (1, ["first"])
