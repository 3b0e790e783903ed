"""Whether the retrieved documents are the expected ones, or else relevant to the query."""

import asyncio
from dataclasses import replace
from typing import Any

from spanscore.evaluators import lanes
from spanscore.evaluators.case import Case
from spanscore.evaluators.explanations import as_text, listing, show
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.relevance.blend import Blend
from spanscore.evaluators.relevance.rank_metrics import ndcg, ranking_score
from spanscore.evaluators.relevance.signals import (
    MOST_EMBEDDED,
    Reading,
    Shortlist,
    Signals,
    rerank,
    shortlist,
)
from spanscore.evaluators.runner import Evaluator, missing
from spanscore.traces.model import Document
from spanscore.traces.outcomes import DocumentVerdict, Outcome, Score, Skipped

MOST_DOCUMENTS = 100
LONGEST_QUESTION = 1000
CLOSE_CALL = 0.1
# No labelled passage that looked unrelated was lifted this high by the reranker.
MOST_IF_UNRELATED = 0.25


def retrieval_relevance(
    *,
    models: Models,
    threshold: float = 0.5,
    min_precision: float = 0.0,
    min_cosine: float = Blend().min_cosine,
) -> Evaluator:
    """Precision is the score. It passes if a relevant document came back, or all expected ones.

    A document is relevant from `threshold` up. `min_cosine` is the cosine at which the embedder's
    related texts begin, and needs raising for one that puts all texts close together.
    """
    options = {"threshold": threshold, "min_precision": min_precision, "min_cosine": min_cosine}
    for name, value in options.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {value}")
    blend = Blend(min_cosine=min_cosine)

    async def evaluate(case: Case, documents: list[Document]) -> Outcome:
        if case.target is not None:
            return _against_ids(documents, case.target, min_precision)
        query = "" if case.input is None else without_media(as_text(case.input)).strip()
        if not documents:
            return ranking_score([], [], query=query)
        texts = [without_media(each.content or "").strip() for each in documents[:MOST_DOCUMENTS]]
        if not any(texts):
            return Skipped(
                "The documents came without text. Record their content, or give the relevant "
                "ids in spanscore.expected.documents."
            )
        if case.input is None:
            return missing(case, "input")
        if not query:
            return Skipped("The query holds no text to compare the documents with.")
        lanes.require(lanes.Lane.MODEL)
        outcome = await by_models(query, documents, texts)
        # An agent's query may be terse jargon for what the user asked in plain words.
        asked = (case.trace.input or "")[:LONGEST_QUESTION].strip() if case.trace else ""
        if isinstance(outcome, Score) and not outcome.score and asked not in ("", query):
            second = await by_models(asked, documents, texts)
            return second if isinstance(second, Score) and second.score else outcome
        return outcome

    async def by_models(query: str, documents: list[Document], texts: list[str]) -> Outcome:
        present = {at: text for at, text in enumerate(texts) if text}
        lists = await asyncio.gather(*(shortlist(models, query, t) for t in present.values()))
        top = max(each.cosine or 0 for listed in lists for each in listed.passages.values())

        def is_unrelated(signals: Signals) -> bool:
            return threshold > MOST_IF_UNRELATED and blend.is_unrelated(signals, top)

        async def reading_of(listed: Shortlist) -> Reading | UnreadableText:
            try:
                return await rerank(models, query, listed, is_unrelated)
            except UnreadableText as error:
                return error

        results = dict(zip(present, await asyncio.gather(*map(reading_of, lists)), strict=True))
        readings = {at: each for at, each in results.items() if isinstance(each, Reading)}
        if not readings:
            return Skipped(str(next(iter(results.values()))))
        verdicts: list[DocumentVerdict | None] = [None] * len(documents)
        for at, reading in readings.items():
            relevance = max(blend.relevance(query, each, top) for each in reading.passages)
            verdicts[at] = DocumentVerdict(relevance, relevance >= threshold)
        score = ranking_score(verdicts, documents, query=query, min_precision=min_precision)
        best = max(verdict.relevance for verdict in verdicts if verdict)
        if not score.passed and best < threshold and len(readings) < len(documents):
            return Skipped(f"{score.explanation} One of those may be relevant.", uncertain=True)
        score = replace(score, uncertain=abs(best - threshold) < CLOSE_CALL)
        return _with_caveats(score, list(readings.values()))

    return evaluate


def _with_caveats(score: Score, readings: list[Reading]) -> Score:
    explanation = score.explanation
    if any(reading.partial for reading in readings):
        explanation += (
            f" Of a long document, the {MOST_EMBEDDED} passages that share most words with the "
            "query were read."
        )
    unavailable = next((each.unavailable for each in readings if each.unavailable), None)
    if unavailable:
        explanation += f" Scored with one model of two for now. {unavailable}"
    return replace(score, explanation=explanation, retry=unavailable is not None)


def _against_ids(documents: list[Document], target: Any, min_precision: float) -> Outcome:
    ids = target if isinstance(target, list | tuple | set | frozenset) else [target]
    expected = dict.fromkeys(str(each) for each in ids)
    if not expected and not documents:
        return Score(1.0, True, "No document was expected, and none came.", with_reference=True)
    if documents and all(document.id is None for document in documents):
        return Skipped("The documents came without ids, so the expected ids cannot be looked for.")
    retrieved = [None if each.id is None else str(each.id) for each in documents]
    hits = [each in expected for each in retrieved]
    found = set(retrieved)
    absent = [each for each in expected if each not in found]
    score = ranking_score([DocumentVerdict(float(hit), hit) for hit in hits], documents)
    came = listing(show(each) for each in retrieved if each) or "nothing"
    if absent:
        explanation = f"Expected {listing(map(show, absent))} among the documents, but got {came}."
    elif not expected:
        explanation = f"Expected no document, but got {came}."
    else:
        explanation = (
            f"Every expected document was retrieved, the first at rank {hits.index(True) + 1}; "
            f"they are {sum(hits)} of {len(hits)}."
        )
        if score.score < min_precision:
            explanation += f" Expected at least {min_precision:.0%}."
    metrics = {**score.metrics, "ndcg": ndcg(hits, sum(hits) + len(absent))}
    if expected:
        metrics["recall"] = 1 - len(absent) / len(expected)
    passed = bool(expected) and not absent and score.score >= min_precision
    return replace(
        score, passed=passed, explanation=explanation, metrics=metrics, with_reference=True
    )
