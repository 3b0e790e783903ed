"""Words by their stems, so that `cancel`, `cancelled` and `cancelling` compare as equal."""

import re

import regex
from Stemmer import Stemmer

from spanscore.evaluators.text.word_lists import word_list
from spanscore.evaluators.text.words import words
from spanscore.util.text_cache import remembered

_LONGEST_WORD = 40
_EMPTY = word_list("function_words") | word_list("filler_words")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LANGUAGE = regex.compile(r"(?P<russian>\p{Cyrillic})|(?P<arabic>\p{Arabic})|(?P<english>)")
# Snowball has no Korean.
_KOREAN_PARTICLE = regex.compile(
    r"(?<=\p{Hangul})(?:입니다|이에요|예요|이다|에서|으로|[은는이가을를에의])$"
)


@remembered(1_000_000)
def stem(word: str) -> str:
    """Of a folded word."""
    script = _LANGUAGE.match(word)
    if len(word) > _LONGEST_WORD or not script:
        return word
    # A stemmer holds state, so each call has its own.
    return str(Stemmer(script.lastgroup, 0).stemWord(_KOREAN_PARTICLE.sub("", word)))


def content_words(text: str) -> list[str]:
    """The words that carry meaning, with snake_case and camelCase taken apart."""
    found = words(_CAMEL_HUMP.sub(" ", text))
    return [word for word in found if word not in _EMPTY and not word[0].isdigit() and word[1:]]


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, content_words(text)))


@remembered(500_000)
def name_words(name: str) -> tuple[str, ...]:
    """The words of a tool's, a parameter's or a field's name."""
    return tuple(words(_CAMEL_HUMP.sub(" ", name[:200].replace("IDs", "Ids"))))
