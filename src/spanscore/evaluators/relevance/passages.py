"""How well a document answers a query, from 0 to 1, where 0.5 is the line.

The reranker leans on shared words: it overrates a passage that repeats the query without answering
it. So its bar is lower for a passage that shares few words, and for a short one. Text that it
cannot read is judged by the embedder.
"""

import math
from typing import NamedTuple

from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.text.sentences import is_english, sentences
from spanscore.evaluators.text.stems import stems

# A longer document is read in passages, since one sentence that answers is lost in a page.
WHOLE_CHARACTERS = 700
PASSAGE_CHARACTERS = 250
MOST_CHARACTERS = 1_000_000
MOST_PASSAGES = 3
# Of a document that ranks lower, only the likeliest passage is read.
_FIRST_DOCUMENTS = 20
# On the reranker's scale, where unrelated text gets about -11.
_BAR, _RELIEF_PER_WORD, _RELIEF_IF_SHORT = 5.0, 2.0, 1.0
_ON_TOPIC = -5.0
# From here up, a passage with none or one of the query's words may answer it in other words.
_PARAPHRASE = {0: -8.0, 1: -1.5}
_MANY_WORDS = 3
_SENTENCE_WORDS, _PARAGRAPH_WORDS = 30, 45
# How far above `min_cosine` a passage answers the query, and does not merely share its subject.
_ANSWERS = 0.15


class Relevance(NamedTuple):
    value: float
    # Of the same subject, whether or not it answers.
    on_topic: bool
    passage: str


async def relevance(
    models: Models, query: str, document: str, min_cosine: float, rank: int
) -> Relevance:
    """That of the best passage. Raises `UnreadableText` if neither model can read them."""
    asked = stems(query)
    shared = {text: len(asked & stems(text)) for text in _passages(document[:MOST_CHARACTERS])}
    texts = sorted(shared, key=lambda text: -shared[text])
    most = MOST_PASSAGES if rank < _FIRST_DOCUMENTS else 1
    if is_english(query) and is_english(texts[0]):
        try:
            return await _by_reranker(models, query, texts[:most], shared)
        except UnreadableText:
            pass
    return await by_embedder(models, query, texts[: 4 * most], min_cosine)


async def by_embedder(models: Models, query: str, texts: list[str], min_cosine: float) -> Relevance:
    vectors = await models.embed([query, *texts])
    cosine, text = max(zip(map(float, vectors[1:] @ vectors[0]), texts, strict=True))
    return Relevance(_sigmoid(8 * (cosine - min_cosine - _ANSWERS)), cosine > min_cosine, text)


async def _by_reranker(
    models: Models, query: str, texts: list[str], shared: dict[str, int]
) -> Relevance:
    found = []
    for text in texts:
        [logit] = await models.relevance([(query, text)])
        shortness = (_PARAGRAPH_WORDS - len(text.split())) / (_PARAGRAPH_WORDS - _SENTENCE_WORDS)
        relief = _RELIEF_PER_WORD * max(0, _MANY_WORDS - shared[text])
        relief += _RELIEF_IF_SHORT * min(1.0, max(0.0, shortness))
        value = _sigmoid((logit + relief - _BAR) / 3)
        if logit > _PARAPHRASE.get(shared[text], math.inf):
            value = max(value, 0.5)
        found.append(Relevance(value, bool(logit > _ON_TOPIC), text))
        if found[-1].value >= 0.5:
            break
    return max(found)


def _passages(document: str) -> list[str]:
    if len(document) <= WHOLE_CHARACTERS:
        return [document]
    passages = [""]
    for sentence in sentences(document):
        if passages[-1] and len(passages[-1]) + len(sentence) > PASSAGE_CHARACTERS:
            passages.append("")
        passages[-1] = f"{passages[-1]} {sentence}".lstrip()
    return passages


def _sigmoid(margin: float) -> float:
    return 1 / (1 + math.exp(-margin))
