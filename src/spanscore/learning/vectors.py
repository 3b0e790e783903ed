"""A case as numbers. Phrases and words are hashed, so that neither it nor a model holds text."""

import zlib
from collections.abc import Iterator

import numpy as np

from spanscore.evaluators.models import Models
from spanscore.evaluators.text.speech_acts import LONGEST, word_slots
from spanscore.learning.traits import Description

_PHRASE_SLOTS, _WORD_SLOTS = 1024, 768
_SKETCH = 512
# Chosen on labelled runs. A trait counts in full however many there are, unlike the other parts.
_TRAIT, _REQUEST, _REQUEST_WORDS = 0.5, 0.7, 0.5


async def vector_of(described: Description, models: Models) -> np.ndarray:
    traits, arguments, circumstances = (_marks(list(map(_slot, p))) for p in described[:3])
    act, request = await models.meaning([text or "-" for text in described.gist])
    act_words, request_words = map(_words, described.wording)
    parts = [_TRAIT * traits, _unit(arguments), _unit(circumstances), act, _REQUEST * request]
    parts += [act_words, _REQUEST_WORDS * request_words]
    return np.concatenate(parts).astype(np.float16)


def phrase_effects(described: Description, effects: np.ndarray) -> Iterator[tuple[float, str]]:
    """`effects` is the case's vector times a model's weights."""
    for part, phrases in enumerate(described[:3]):
        for phrase in dict.fromkeys(phrases):
            yield float(effects[part * _PHRASE_SLOTS + _slot(phrase) % _PHRASE_SLOTS]), phrase


def sketch(vector: np.ndarray) -> np.ndarray:
    """A tenth of the size, with much the same cosines."""
    signs = np.random.RandomState(0).choice([-1, 1], len(vector))
    return _unit(np.bincount(np.arange(len(vector)) % _SKETCH, vector * signs)).astype(np.float16)


def _slot(phrase: str) -> int:
    return zlib.crc32(ascii(phrase).encode())


def _marks(slots: list[int], size: int = _PHRASE_SLOTS) -> np.ndarray:
    marks = np.zeros(size)
    marks[[slot % size for slot in slots]] = 1
    return marks


def _words(text: str) -> np.ndarray:
    pieces = (text[start : start + LONGEST] for start in range(0, len(text), LONGEST))
    return _unit(_marks([slot for piece in pieces for slot in word_slots(piece)], _WORD_SLOTS))


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / (np.linalg.norm(vector) or 1))
