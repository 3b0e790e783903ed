"""Whether the retrieved documents are the expected ones, or else relevant to the query."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from typing import Any

from spanscore.evaluators import lanes
from spanscore.evaluators.case import STILL_RUNNING, Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.explanations import as_text, listing, show
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.relevance.answers import answers_anyway, has_own_figures, quoted, restated
from spanscore.evaluators.relevance.passages import Relevance, by_embedder, relevance
from spanscore.evaluators.relevance.rank_metrics import ndcg, ranking_score
from spanscore.evaluators.runner import Evaluator, missing
from spanscore.evaluators.text.sentences import is_question
from spanscore.traces.model import Document, Trace
from spanscore.traces.outcomes import DocumentVerdict, Outcome, Score, Skipped

MOST_DOCUMENTS = 100
LONGEST_QUESTION = 1000
CLOSE_CALL = 0.1
_SECOND_LOOKS = 4
_KEYWORDS = 3
_NO_QUERY = "The query holds no text to compare the documents with."


def retrieval_relevance(
    *,
    models: Models,
    threshold: float = 0.5,
    min_precision: float = 0.0,
    min_cosine: float = 0.3,
) -> Evaluator:
    """Precision is the score. It fails if nothing relevant came back and the agent answered anyway.

    A document is relevant from `threshold` up. `min_cosine` is the cosine at which the embedder's
    related texts begin, and needs raising for one that puts all texts close together.
    """
    options = {"threshold": threshold, "min_precision": min_precision, "min_cosine": min_cosine}
    for name, value in options.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {value}")

    async def evaluate(case: Case, documents: list[Document]) -> Outcome:
        if case.target is not None:
            return _against_ids(documents, case.target, min_precision)
        query = "" if case.input is None else without_media(as_text(case.input)).strip()
        texts = [without_media(each.content or "").strip() for each in documents[:MOST_DOCUMENTS]]
        if documents and not any(texts):
            return Skipped(
                "The documents came without text. Record their content, or give the relevant "
                "ids in spanscore.expected.documents."
            )
        if documents and not query:
            return missing(case, "input") if case.input is None else Skipped(_NO_QUERY)
        found = await read(query, texts)
        if documents and not found:
            return Skipped("The models cannot read the query or the documents.")
        if found and max(each.value for each in found.values()) < threshold:
            found = await second_look(case, query, texts, found)
        verdicts: list[DocumentVerdict | None] = [None] * len(documents)
        for at, each in found.items():
            verdicts[at] = DocumentVerdict(each.value, each.value >= threshold)
        score = ranking_score(verdicts, documents, query=query, min_precision=min_precision)
        subject = case.span.call.name if case.span and case.span.call else None
        if score.score or min_precision:
            best = max((each.value for each in found.values()), default=0)
            score = replace(score, uncertain=abs(best - threshold) < CLOSE_CALL)
            return score if score.passed else replace(score, fault="low_precision", subject=subject)
        is_unclear = len(found) < len(documents) or any(each.on_topic for each in found.values())
        return await _nothing_relevant(score, case, query, subject, is_unclear, models)

    async def read(query: str, texts: list[str]) -> dict[int, Relevance]:
        async def one(rank: int, text: str) -> Relevance | None:
            with suppress(UnreadableText):
                return await relevance(models, query, text, min_cosine, rank) if text else None
            return None

        lanes.require(lanes.Lane.MODEL if texts else lanes.Lane.QUICK)
        found = await asyncio.gather(*starmap(one, enumerate(texts)))
        return {at: each for at, each in enumerate(found) if each}

    async def second_look(
        case: Case, query: str, texts: list[str], found: dict[int, Relevance]
    ) -> dict[int, Relevance]:
        """An agent's query may be terse jargon, and the reranker misses everyday paraphrases."""
        asked = (case.trace.input or "")[:LONGEST_QUESTION].strip() if case.trace else ""
        best = sorted(found, key=lambda at: -found[at].value)[:_SECOND_LOOKS]
        # An answer that quotes a passage on the subject shows its use, with no model.
        on_topic = {at: found[at].passage for at in best if found[at].on_topic}
        if case.trace and (at := quoted(case.trace.output or "", on_topic)) is not None:
            return found | {at: found[at]._replace(value=threshold)}
        if asked not in ("", query):
            again = await read(asked, [texts[at] for at in best])
            found |= {best[at]: max(each, found[best[at]]) for at, each in again.items()}
        if max(each.value for each in found.values()) >= threshold:
            return found
        passages = [found[at].passage for at in best]
        if (
            case.trace
            and (used := await restated(_response(case.trace), passages, models)) is not None
        ):
            found[best[used]] = max(found[best[used]], Relevance(threshold, True, passages[used]))
            return found
        # Any passage on its subject is relevant to keywords. A question wants its answer.
        is_keywords = len(query.split()) <= _KEYWORDS and not is_question(query)
        if is_keywords or not any(each.on_topic for each in found.values()):
            close = await by_embedder(models, query, passages, min_cosine)
            at = best[passages.index(close.passage)]
            if close.value >= 0.5 or found[at].on_topic:
                found[at] = Relevance(
                    threshold if is_keywords else found[at].value, True, close.passage
                )
        return found

    return evaluate


async def _nothing_relevant(
    score: Score, case: Case, query: str, subject: str | None, is_unclear: bool, models: Models
) -> Outcome:
    """Finding nothing is no fault of an agent that says so, or that looks elsewhere."""
    trace, nothing = case.trace, f"Nothing relevant to {show(query, 60)} was found"
    if case.is_open:
        return Skipped(STILL_RUNNING)
    # A document on the subject does not excuse a figure that none of them has.
    if is_unclear and not (
        trace and case.span is trace.retrievers[-1] and has_own_figures(_response(trace))
    ):
        explanation = (
            f"The documents are on the subject of {show(query, 60)}, but may not answer it."
        )
        return replace(score, passed=True, explanation=explanation, uncertain=True)
    if not trace or (trace.output is None and not subject):
        return replace(score, explanation=f"{nothing}.", fault="nothing_relevant", subject=subject)
    response = _response(trace)
    is_last = case.span is trace.retrievers[-1]
    others = [
        d.content[:700] for r in trace.retrievers[:-1] for d in r.documents or () if d.content
    ]
    if (
        is_last
        and (is_unclear or await restated(response, others[-20:], models) is None)
        and await answers_anyway(response, models)
    ):
        reason = f"{nothing}, and the agent answered anyway."
        return replace(score, explanation=reason, fault="answer_without_source", subject=subject)
    return replace(
        score, passed=True, explanation=f"{nothing}, and the answer claims nothing from it."
    )


def _response(trace: Trace) -> Case:
    return Cases(trace).on("response")[0]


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
        score,
        passed=passed,
        explanation=explanation,
        metrics=metrics,
        with_reference=True,
        fault=None if passed else "expected_document_missing" if absent else "low_precision",
    )
