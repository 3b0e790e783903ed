"""What may be handed to a model, and how long text is divided for it."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

import regex

from spanscore.traces.jsontext import well_formed

MAX_CHARACTERS = 100_000

_DATA_URI = re.compile(
    r"\bdata:(?:[\w.+-]{1,60}/[\w.+-]{1,80})?(?:;[\w.=+-]{1,60}){0,4},[^\s\"')>]*", re.IGNORECASE
)
_LATIN_WORD = regex.compile(r"\p{Latin}+")
# Scripts that are written without spaces are counted in runs of a usual word's length.
_OTHER_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,5}"
    r"|[\p{L}--\p{Latin}--\p{Common}][\p{L}\p{M}--\p{Latin}]+",
    regex.VERSION1,
)

Pieces = TypeVar("Pieces", str, list[int])


class UnreadableText(ValueError):
    """The model cannot read this text, so any score would be noise. The message says why."""


def without_media(text: str) -> str:
    return _DATA_URI.sub(" ", text) if ":" in text and "data:" in text.lower() else text


def prepared(text: str) -> str:
    text = well_formed(without_media(text)).strip()
    if len(text) > MAX_CHARACTERS:
        raise UnreadableText(
            f"The text has {len(text):,} characters, and a model reads at most {MAX_CHARACTERS:,}."
        )
    return text


def mostly_not_latin(text: str) -> bool:
    """True of a Thai or Russian sentence, and not of an English one with a foreign name in it."""
    if text.isascii():
        return False
    return len(_OTHER_WORD.findall(text)) > len(_LATIN_WORD.findall(text))


def knows_other_scripts(vocabulary: Iterable[str]) -> bool:
    """English vocabularies hold other alphabets too, but as single letters: under 5% of entries."""
    foreign = [not token.isascii() and bool(_OTHER_WORD.search(token)) for token in vocabulary]
    return sum(foreign) > 0.1 * len(foreign)


def windows(whole: Pieces, size: int, overlap: int = 0) -> Sequence[Pieces]:
    """The fewest windows that cover everything, of even length so that none is a scrap."""
    if len(whole) <= size:
        return [whole]
    span = len(whole) - overlap
    step = math.ceil(span / math.ceil(span / (size - overlap)))
    return [whole[start : start + step + overlap] for start in range(0, span, step)]
