"""From a verdict on each retrieved document to one score for the retrieval."""

import math
from collections.abc import Sequence

from spanscore.evaluators.explanations import listing, show
from spanscore.traces.model import Document
from spanscore.traces.outcomes import DocumentVerdict, Score, Source


def ranking_score(
    verdicts: Sequence[DocumentVerdict | None],
    documents: Sequence[Document],
    *,
    query: str | None = None,
    min_precision: float = 0.0,
    source: Source = "code",
) -> Score:
    """Precision as the score. It passes if a document is relevant and `min_precision` is met.

    A top-k search returns k documents however few are relevant, so low precision alone is no
    fault. A verdict of None leaves its document out of every figure. Raises ValueError unless
    there is a verdict for each document.
    """
    if len(verdicts) != len(documents):
        raise ValueError(f"there are {len(verdicts)} verdicts for {len(documents)} documents")
    judged = {rank: verdict for rank, verdict in enumerate(verdicts, 1) if verdict is not None}
    if documents and not judged:
        raise ValueError("no document has a verdict")
    hits = [verdict.relevant for verdict in judged.values()]
    subject = show(query) if query else "the query"
    if not documents:
        explanation = f"Expected a document relevant to {subject}, but none was retrieved."
    elif not any(hits):
        closest = max(judged, key=lambda rank: judged[rank].relevance)
        explanation = (
            f"Expected a document relevant to {subject}, but found none among {len(hits)}; "
            f"the closest is {describe(documents, closest)}."
        )
    else:
        relevant = [describe(documents, rank) for rank in judged if judged[rank].relevant]
        verb = "is" if len(relevant) == 1 else "are"
        explanation = (
            f"{len(relevant)} of {len(hits)} retrieved {verb} relevant to {subject}: "
            f"{listing(relevant, 3)}."
        )
        if precision(hits) < min_precision:
            explanation += f" Expected at least {min_precision:.0%}."
    if unjudged := len(documents) - len(judged):
        explanation += f" {unjudged} more could not be judged."
    return Score(
        precision(hits),
        any(hits) and precision(hits) >= min_precision,
        explanation,
        source=source,
        metrics={"ndcg": ndcg(hits), "reciprocal_rank": reciprocal_rank(hits)},
        documents=tuple(verdicts),
    )


def precision(hits: Sequence[bool]) -> float:
    return sum(hits) / len(hits) if hits else 0.0


def reciprocal_rank(hits: Sequence[bool]) -> float:
    return next((1 / rank for rank, hit in enumerate(hits, 1) if hit), 0.0)


def ndcg(hits: Sequence[bool], relevant: int | None = None) -> float:
    """Binary nDCG at the list's length. `relevant` counts those not retrieved too, if known."""
    gains = [1 / math.log2(rank + 1) for rank in range(1, len(hits) + 1)]
    ideal = sum(gains[: sum(hits) if relevant is None else relevant])
    gained = sum(gain for gain, hit in zip(gains, hits, strict=True) if hit)
    return gained / ideal if ideal else 0.0


def describe(documents: Sequence[Document], rank: int) -> str:
    document = documents[rank - 1]
    return f"{show(document.id or document.content or '', 50)} at rank {rank}"
