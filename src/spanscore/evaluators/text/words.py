"""Words in any script, without regard to case or accents."""

import unicodedata
from itertools import pairwise
from typing import NamedTuple

import regex

from spanscore.util.text_cache import remembered

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# A letter of a script that puts spaces between words. Patterns that use it need `regex.V1`.
LETTER = rf"[\p{{L}}--[{UNSPACED}]]"

_CHARACTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{Nl}}]][\p{{M}}ﾞﾟ]*+"
_SPACED = rf"[{LETTER}\p{{Nd}}][{LETTER}\p{{Nd}}\p{{M}}\u00ad\u200c\u200d]*+"
_WORD = regex.compile(rf"{_CHARACTER}|{_SPACED}", regex.V1)
_RUN = regex.compile(rf"((?:{_CHARACTER})++)|({_SPACED})", regex.V1)
_ASCII_WORD = regex.compile(r"[a-z0-9]+")
_UNSPACED = regex.compile(rf"[{UNSPACED}]")
# The marks of Indic scripts, Thai and kana are vowels or change the letter, so they stay.
_ACCENTS = regex.compile(
    r"[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u00ad\u200c\u200d]"
)
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه"}
)
# İ is the one letter whose lower case is longer than itself.
_PLAIN_MARKS = str.maketrans("İ\u00a0\u2009\u202f٫٬．：／－", "i   .,.:/-")
_OTHER_DIGIT = regex.compile(r"[^\D0-9]")


class Word(NamedTuple):
    """A folded word, and its place in the text."""

    text: str
    start: int
    end: int


def fold(text: str) -> str:
    """Lower case, without accents, with ASCII digits. The length may change."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return ascii_digits(unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS))


_fold_word = remembered(500_000)(fold)


def ascii_digits(text: str) -> str:
    """The same text, of the same length, with the digits of every script written 0 to 9."""
    if text.isascii():
        return text
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], "\ufffd")), text)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words(text: str) -> list[str]:
    """Folded words. A script without spaces gives its overlapping pairs of characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found = []
    for unspaced, spaced in _RUN.findall(fold(text)):
        if spaced:
            found.append(spaced)
        else:
            found += [a + b for a, b in pairwise(_WORD.findall(unspaced))] or [unspaced]
    return found


def find_words(text: str) -> list[Word]:
    """Folded words with their places. A script without spaces gives single characters."""
    return [Word(_fold_word(match[0]), *match.span()) for match in _WORD.finditer(text)]


def is_unspaced(word: str) -> bool:
    """Whether a word starts in a script that puts no spaces between words."""
    return not word.isascii() and _UNSPACED.match(word) is not None


def plain(text: str) -> str:
    """Lower case with ASCII digits, separators and spaces, each character in its own place."""
    return text.lower() if text.isascii() else ascii_digits(text).translate(_PLAIN_MARKS).lower()
