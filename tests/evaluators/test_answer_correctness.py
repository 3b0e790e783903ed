import asyncio
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators.answer_correctness import LONGEST_TEXT, answer_correctness
from spanscore.evaluators.case import Case
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.runner import run
from spanscore.traces.outcomes import Score, Skipped

MODELS = Models()
quick = settings(max_examples=100, derandomize=True, deadline=None)


def evaluate(output, target, input=None, models=MODELS, **options):
    case = Case(input=input, output=output, target=target)
    return asyncio.run(run(answer_correctness(models=models, **options), case))


def written_cases():
    text = Path(__file__).with_name("answer_cases.txt").read_text(encoding="utf-8")
    for block in text.split("\n\n"):
        lines = [(line[0], line[2:]) for line in block.splitlines()]
        given = dict(lines)
        for mark, answer in lines:
            if mark in "+-":
                yield given.get("?"), given["="], answer, mark == "+"


@pytest.mark.parametrize(("question", "reference", "answer", "right"), list(written_cases()))
def test_written_cases_by_the_rules(question, reference, answer, right):
    score = evaluate(answer, reference, question, inference=False)
    assert score.passed == right, score.explanation
    assert score.passed == (score.score >= 0.6)
    assert score.with_reference


@pytest.mark.parametrize(
    ("reference", "answer", "explanation"),
    [
        ("$394B", "$349B", "Expected '$394B', but the answer gives '$349B'."),
        ("Ottawa", "Toronto", "Expected 'Ottawa', but the answer does not state it."),
        ("Return it within 30 days.", "You have 60 days.", "gives '60 days' instead of '30 days'"),
        ("The order has shipped", "The order has not shipped", "opposite: 'The order has not"),
        ("It was sent with DHL.", "It was sent with UPS.", "has 'UPS' instead of 'DHL'"),
        ("Yes", "No.", "says no"),
        (["Ottawa", "Bytown"], "Toronto", "closest of 2 accepted answers"),
        ("Ottawa", "  ", "the answer is empty"),
    ],
)
def test_the_explanation_names_the_fact(reference, answer, explanation):
    assert explanation in evaluate(answer, reference).explanation


def test_the_model_passes_a_reworded_sentence_and_is_waited_for():
    answer, reference = "A required package wasn't installed.", "A dependency was missing."
    assert "in other words" in evaluate(answer, reference).explanation
    assert not evaluate("The disk was full.", reference).passed
    assert not evaluate(answer, reference, inference=False).passed
    without = evaluate(answer, reference, models=Models(ModelSettings(nli="./absent")))
    assert isinstance(without, Skipped) and without.retry


def test_any_accepted_answer_will_do():
    assert evaluate("It is Mumbai.", ["Bombay", "Mumbai"]).score == 1


def test_repeating_the_question_earns_nothing():
    question = "Who runs the Hudson Ferry?"
    references = ["Hudson Ferry", "Metro Transit"]
    assert not evaluate("The Hudson Ferry is run by the army.", references, question).passed


def test_partial_answers_are_close_calls_and_wrong_values_are_not():
    assert evaluate("Curie", "Marie Curie").uncertain
    assert not evaluate("$349B", "$394B").uncertain
    assert not evaluate("Curie", "Marie Curie", threshold=1).passed


def test_values_that_are_not_text():
    assert evaluate("It is forty-two.", 42).passed
    assert evaluate({"total": 0}, 0).passed
    assert evaluate("Yes, it is.", True).passed
    assert not evaluate("Yes, it is.", False).passed


@pytest.mark.parametrize("target", [None, "", [], [" ", None]])
def test_no_reference_is_no_score(target):
    assert isinstance(evaluate("Ottawa", target), Skipped)


def test_long_texts():
    assert evaluate("Words and words. " * 1000 + "It is Ottawa.", "Ottawa").passed
    assert isinstance(evaluate("x" * (LONGEST_TEXT + 1), "Ottawa"), Skipped)


def test_a_bad_threshold_is_refused():
    with pytest.raises(ValueError, match="threshold"):
        answer_correctness(models=MODELS, threshold=0)


PIECES = "not Yes, and is Paris New US the 30 days $ 1.5 May 2024 open closed 不 北京 は . , ( )"
texts = st.text(max_size=30) | st.lists(st.sampled_from(PIECES.split()), max_size=10).map(" ".join)


@quick
@given(texts, texts, texts)
def test_any_text_gets_a_score_with_a_reason(answer, reference, question):
    outcome = evaluate(answer, reference, question)
    if reference.strip():
        assert isinstance(outcome, Score) and 0 <= outcome.score <= 1 and outcome.explanation


@quick
@given(texts.filter(str.strip), texts)
def test_a_reference_states_itself(reference, question):
    assert evaluate(reference, reference, question).score == 1


def test_a_reference_with_values_that_go_unread_passes_nothing():
    reference = ", ".join(f"${n}" for n in range(100, 150))
    assert isinstance(evaluate(reference.replace("$149", "$999"), reference), Skipped)
