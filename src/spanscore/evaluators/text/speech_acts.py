"""What a sentence does, in any language: claims an action, admits a failure, objects, and so on.

A small network reads the sentence's embedding and its words. `benchmarks/fitting/speech_acts.py`
fits it to model-written sentences.
"""

import re
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Literal

import numpy as np

from spanscore.evaluators.models import Models
from spanscore.evaluators.text.word_lists import normal
from spanscore.evaluators.text.words import words

Speaker = Literal["agent", "user"]
ACTS = {
    "agent": ("done", "admits", "concedes", "offers", "facts", "advice", "courtesy"),
    "user": ("objects", "commands", "questions", "agrees", "other"),
}
LONGEST = 400
WORD_SLOTS = 8192
_DIGITS = re.compile(r"\d+")


async def speech_acts(
    models: Models, speaker: Speaker, texts: Sequence[str]
) -> list[dict[str, float]]:
    """For each text, the probability of each of the speaker's acts."""
    if not texts:
        return []
    hidden, hidden_bias, from_hidden, from_words, bias = _weights(speaker)
    vectors = await models.meaning([text[:LONGEST] for text in texts])
    logits = np.maximum(vectors @ hidden + hidden_bias, 0) @ from_hidden + bias
    logits += np.array([from_words[word_slots(text)].sum(axis=0) for text in texts])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances = odds / odds.sum(axis=1, keepdims=True)
    return [dict(zip(ACTS[speaker], map(float, row), strict=True)) for row in chances]


def word_slots(text: str) -> list[int]:
    """Hashes of words, pairs and endings, which hold the grammar that embeddings blur."""
    plain = _DIGITS.sub("0", normal(text[:LONGEST]))
    found = ["^", *words(plain), "?" if plain.rstrip().endswith(("?", "？")) else "$"]
    features = {*found, *map(" ".join, pairwise(found))}
    features |= {f"{a} -{b[-2:]}" for a, b in pairwise(found) if len(b) > 4}
    return sorted({zlib.crc32(feature.encode()) % WORD_SLOTS for feature in features})


@cache
def _weights(speaker: Speaker) -> list[np.ndarray]:
    with (files(__package__) / f"{speaker}_acts.npz").open("rb") as file, np.load(file) as stored:
        return [array.astype(np.float32) for array in stored.values()]
