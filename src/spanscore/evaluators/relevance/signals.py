"""What the two models make of a query and a document, passage by passage."""

import asyncio
from collections.abc import Callable
from itertools import starmap
from typing import NamedTuple

from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.prose import sentences, stems
from spanscore.evaluators.runner import ModelUnavailable

# A longer document is read in passages, since one sentence that answers is lost in a page.
WHOLE_CHARACTERS = 700
PASSAGE_CHARACTERS = 250
MOST_CHARACTERS = 1_000_000
MOST_EMBEDDED = 64
MOST_RERANKED = 4
# What the reranker gives most passages on another subject.
UNRELATED_LOGIT = -11.0


class Signals(NamedTuple):
    """A signal is None where its model could not be had, or could not read the text."""

    logit: float | None
    cosine: float | None
    shared_words: int
    words: int


class Reading(NamedTuple):
    passages: list[Signals]
    unavailable: ModelUnavailable | None
    # Whether passages were left out for the document's length.
    partial: bool


class Shortlist(NamedTuple):
    """A document's most promising passages, which the reranker has yet to read."""

    passages: dict[str, Signals]
    errors: list[ModelUnavailable | UnreadableText]
    partial: bool


async def read(models: Models, query: str, document: str) -> Reading:
    """Raises the embedder's error if neither model gave anything."""
    return await rerank(models, query, await shortlist(models, query, document))


async def shortlist(models: Models, query: str, document: str) -> Shortlist:
    asked = stems(query)
    shared = {text: len(asked & stems(text)) for text in _passages(document[:MOST_CHARACTERS])}
    texts = sorted(shared, key=lambda text: -shared[text])[:MOST_EMBEDDED]
    partial = len(shared) > MOST_EMBEDDED or len(document) > MOST_CHARACTERS
    shared = {text: shared[text] for text in texts}
    errors: list[ModelUnavailable | UnreadableText] = []

    async def cosines_of(some: list[str]) -> list[float | None]:
        try:
            vectors = await models.embed([query, *some])
        except (ModelUnavailable, UnreadableText) as error:
            if isinstance(error, UnreadableText) and len(some) > 1:
                # One passage that cannot be read does not spoil the others.
                return [cosine for text in some for cosine in await cosines_of([text])]
            errors.append(error)
            return [None] * len(some)
        return [float(vectors[0] @ vector) for vector in vectors[1:]]

    cosines = dict(zip(texts, await cosines_of(texts), strict=True))
    texts.sort(key=lambda text: -(cosines[text] or 0) - 0.2 * shared[text] / (len(asked) or 1))
    passages = {
        text: Signals(None, cosines[text], shared[text], len(text.split()))
        for text in texts[:MOST_RERANKED]
    }
    return Shortlist(passages, errors, partial)


async def rerank(
    models: Models,
    query: str,
    listed: Shortlist,
    is_unrelated: Callable[[Signals], bool] = lambda _: False,
) -> Reading:
    """Raises the embedder's error if neither model gave anything."""
    errors = list(listed.errors)

    async def with_logit(text: str, signals: Signals) -> Signals:
        if is_unrelated(signals):
            return signals._replace(logit=UNRELATED_LOGIT)
        try:
            return signals._replace(logit=float((await models.relevance([(query, text)]))[0]))
        except (ModelUnavailable, UnreadableText) as error:
            errors.append(error)
            return signals

    found = await asyncio.gather(*starmap(with_logit, listed.passages.items()))
    passages = [each for each in found if each.logit is not None or each.cosine is not None]
    if not passages:
        raise errors[0]
    unavailable = next((error for error in errors if isinstance(error, ModelUnavailable)), None)
    return Reading(passages, unavailable, listed.partial)


def _passages(document: str) -> list[str]:
    if len(document) <= WHOLE_CHARACTERS:
        return [document]
    passages = [""]
    for sentence in sentences(document):
        if passages[-1] and len(passages[-1]) + len(sentence) > PASSAGE_CHARACTERS:
            passages.append("")
        passages[-1] = f"{passages[-1]} {sentence}".lstrip()
    return passages
