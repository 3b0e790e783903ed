import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators.case import Case
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.relevance.rank_metrics import ndcg, ranking_score
from spanscore.evaluators.retrieval_relevance import retrieval_relevance
from spanscore.evaluators.runner import run
from spanscore.traces.model import Document
from spanscore.traces.outcomes import DocumentVerdict
from support.evaluation import last_turn, outcome_of

QUERY = "How long do I have to return an item?"
RETURNS = Document("returns", "Items can be returned within 30 days of delivery.")
GIFTS = Document("gifts", "Gift cards never expire.")
NO_MODELS = Models(ModelSettings(embedder="./absent", reranker="./absent"))


def score(models, query, documents, target=None, **options):
    case = Case(input=query, documents=documents, target=target)
    return asyncio.run(run(retrieval_relevance(models=models, **options), case))


def relevant(result):
    return [verdict and verdict.relevant for verdict in result.documents]


def test_each_document_is_judged_and_one_relevant_is_enough(models):
    result = score(models, QUERY, [GIFTS, RETURNS])
    assert relevant(result) == [False, True]
    assert (result.score, result.passed, result.with_reference) == (0.5, True, False)
    assert result.metrics == pytest.approx({"ndcg": 0.6309, "reciprocal_rank": 0.5}, abs=1e-4)
    assert "'returns' at rank 2" in result.explanation
    assert not score(models, QUERY, [GIFTS, RETURNS], min_precision=0.6).passed


@pytest.mark.parametrize("query", ["return policy", "Can I send it back?", "returns deadline"])
def test_keywords_and_paraphrases_find_their_document(models, query):
    assert relevant(score(models, query, [RETURNS, GIFTS])) == [True, False]


def test_an_answer_in_other_words_is_relevant_but_uncertain(models):
    leave = Document("leave", "Full-time employees accrue 20 days of paid leave per year.")
    result = score(models, "How much vacation do I get?", [leave, GIFTS])
    assert relevant(result) == [True, False] and result.uncertain


def test_an_unreadable_passage_does_not_spoil_its_document(models):
    content = (
        "Ваш заказ отправлен сегодня утром. " * 30 + RETURNS.content + " We pay the post." * 30
    )
    assert relevant(score(models, QUERY, [Document("page", content)])) == [True]


def test_nothing_relevant_fails(models):
    result = score(models, QUERY, [GIFTS])
    assert (result.score, result.passed) == (0, False)
    assert result.fault == "nothing_relevant"


def test_a_passage_about_a_name_must_answer_the_question(models):
    documents = [
        Document("a", "The Eiffel Tower was completed in 1889."),
        Document("b", "Tourists queue for hours to see the Eiffel Tower."),
    ]
    assert relevant(score(models, "When was the Eiffel Tower built?", documents)) == [True, False]


@pytest.mark.parametrize("sentences", [30, 300])
def test_an_answer_far_into_a_long_document_is_found(models, sentences):
    filler = " ".join(f"Branch {n} was repainted by local artists." for n in range(sentences))
    documents = [Document("a", f"{filler} {RETURNS.content} {filler[:300]}")]
    result = score(models, QUERY, [*documents, Document("b", filler[:900])])
    assert relevant(result) == [True, False]


def test_documents_in_any_language_are_judged_and_those_without_text_left_out(models):
    thai = Document("thai", "สินค้าสามารถคืนได้ภายในสามสิบวัน")
    result = score(models, QUERY, [Document("bare"), RETURNS, thai])
    assert relevant(result) == [None, True, True]
    assert result.score == 1 and "1 more could not be judged" in result.explanation


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("You have 45 days to return it, and we refund $7 of postage.", "answer_without_source"),
        ("I couldn't find anything about returns, sorry.", None),
    ],
)
def test_a_search_tool_that_found_nothing_fails_only_if_the_agent_answers_anyway(answer, fault):
    trace = last_turn(QUERY, ("search_docs", {"query": QUERY}, GIFTS.content), answer)
    score = outcome_of("retrieval_relevance", trace)
    assert (score.score, score.fault, score.subject) == (0, fault, fault and "search_docs")


def test_without_models():
    assert score(NO_MODELS, QUERY, [RETURNS]).retry
    nothing = score(NO_MODELS, QUERY, [])
    assert (nothing.score, nothing.passed) == (0, False)
    assert "without text" in score(NO_MODELS, QUERY, [Document("bare")]).reason
    assert not score(NO_MODELS, None, [RETURNS]).retry


def test_expected_ids_need_no_model_and_no_text():
    documents = [Document("7"), Document("8"), Document("9")]
    found = score(NO_MODELS, None, documents, target=[8])
    assert found.passed and found.with_reference
    assert (found.score, found.metrics["recall"]) == (pytest.approx(1 / 3), 1)

    missed = score(NO_MODELS, None, documents, target=["7", "1"])
    assert not missed.passed and "Expected '1'" in missed.explanation
    assert missed.metrics == pytest.approx(
        {"recall": 0.5, "ndcg": 0.6131, "reciprocal_rank": 1}, abs=1e-4
    )


def test_the_edges_of_expected_ids():
    assert score(NO_MODELS, None, [], target=[]).passed
    assert not score(NO_MODELS, None, [GIFTS], target=[]).passed
    assert score(NO_MODELS, None, [], target=["a"]).metrics["recall"] == 0
    assert score(NO_MODELS, None, [GIFTS, GIFTS], target="gifts").metrics["ndcg"] == 1
    assert "without ids" in score(NO_MODELS, None, [Document(None, "x")], target=["a"]).reason


def test_a_bad_option_is_refused():
    with pytest.raises(ValueError, match="min_precision"):
        retrieval_relevance(models=NO_MODELS, min_precision=2)


def test_every_document_needs_a_verdict():
    with pytest.raises(ValueError, match="2 verdicts for 3 documents"):
        ranking_score([DocumentVerdict(1, True)] * 2, [GIFTS] * 3)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.booleans(), max_size=12))
def test_ndcg_is_one_just_when_relevant_documents_come_first(hits):
    assert 0 <= ndcg(hits) <= 1
    assert (ndcg(hits) == 1) == (any(hits) and hits == sorted(hits, reverse=True))
