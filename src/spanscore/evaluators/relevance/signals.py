"""What the two models make of a query and a document, passage by passage."""

import asyncio
from collections.abc import Awaitable
from typing import NamedTuple

from spanscore.evaluators.models import Models, Unreadable
from spanscore.evaluators.prose import sentences, stems
from spanscore.evaluators.runner import ModelUnavailable

# A longer document is read in passages, since one sentence that answers is lost in a page.
WHOLE_CHARACTERS = 700
PASSAGE_CHARACTERS = 250
MOST_CHARACTERS = 1_000_000
MOST_EMBEDDED = 64
MOST_RERANKED = 4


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


async def read(models: Models, query: str, document: str) -> Reading:
    """Raises the embedder's error if neither model gave anything."""
    asked = stems(query)
    shared = {text: len(asked & stems(text)) for text in _passages(document[:MOST_CHARACTERS])}
    texts = sorted(shared, key=lambda text: -shared[text])[:MOST_EMBEDDED]
    errors: list[ModelUnavailable | Unreadable] = []

    async def attempt(call: Awaitable[float]) -> float | None:
        try:
            return await call
        except (ModelUnavailable, Unreadable) as error:
            errors.append(error)
            return None

    async def cosine(text: str) -> float:
        vectors = await models.embed([query, text])
        return float(vectors[0] @ vectors[1])

    async def logit(text: str) -> float:
        return float((await models.relevance([(query, text)]))[0])

    found = await asyncio.gather(*(attempt(cosine(text)) for text in texts))
    cosines = dict(zip(texts, found, strict=True))
    texts.sort(key=lambda text: -(cosines[text] or 0) - 0.2 * shared[text] / (len(asked) or 1))
    texts = texts[:MOST_RERANKED]
    logits = await asyncio.gather(*(attempt(logit(text)) for text in texts))
    passages = [
        Signals(logit, cosines[text], shared[text], len(text.split()))
        for text, logit in zip(texts, logits, strict=True)
        if logit is not None or cosines[text] is not None
    ]
    if not passages:
        raise errors[0]
    unavailable = next((error for error in errors if isinstance(error, ModelUnavailable)), None)
    return Reading(
        passages, unavailable, len(shared) > MOST_EMBEDDED or len(document) > MOST_CHARACTERS
    )


def _passages(document: str) -> list[str]:
    if len(document) <= WHOLE_CHARACTERS:
        return [document]
    passages = [""]
    for sentence in sentences(document):
        if passages[-1] and len(passages[-1]) + len(sentence) > PASSAGE_CHARACTERS:
            passages.append("")
        passages[-1] = f"{passages[-1]} {sentence}".lstrip()
    return passages
