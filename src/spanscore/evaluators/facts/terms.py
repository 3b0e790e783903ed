"""Splits a text into the words and values that carry its facts."""

from dataclasses import dataclass, field, replace
from decimal import Decimal

import regex

from spanscore.evaluators.facts import lexicon
from spanscore.evaluators.text.dates import Date
from spanscore.evaluators.text.negation import Negation
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.units import UNITS
from spanscore.evaluators.text.values import find_values
from spanscore.evaluators.text.words import find_words, fold, is_unspaced

_SENTENCE_START = regex.compile(r"(?:^|[.!?:\n])[^\w,]{0,6}", regex.REVERSE)
_FALL = r"(?:decline|decrease|drop|fall|loss|deficit|reduction|contraction)"
_FALL_BEFORE = regex.compile(
    rf"\b(?:{_FALL}(?:[sdn]|en|ped)?|fell|down|lost|shr[au]nk|contracted)"
    r"(?: by| of)?(?: about| around| roughly)? ",
    regex.IGNORECASE | regex.REVERSE,
)
_FALL_AFTER = regex.compile(rf" (?:{_FALL}|lower|(?:degrees )?below zero)\b", regex.IGNORECASE)
# What `find_words` would split, and must be matched whole.
_WHOLE = regex.compile(
    r"(?P<code>(?<![a-z0-9_.+-])[a-z0-9_.+-]{1,64}@[a-z0-9-]{1,64}(?:\.[a-z0-9-]{1,64}){1,5}"
    r"|(?<![0-9.])[0-9]{1,4}(?:\.[0-9]{1,2}(?![0-9])){2,3}|\b[a-z](?:\+\+|#))"
    r"|(?P<phone>(?<![0-9])(?:\+?[0-9]{1,3}[ -])?\(?[0-9]{3}(?:\) ?|[.-])[0-9]{3}[.-][0-9]{4}\b)"
    r"|\b(?:(?P<q1>first|1st)|(?P<q2>second|2nd)|(?P<q3>third|3rd)|(?P<q4>fourth|4th))[ -]quarter\b"
    r"|(?<=\d(?: [a-z]{1,9})? )"
    r"(?:(?P<least>or (?:more|older|above|over))|(?P<most>or (?:less|fewer)))\b"
    r"|\b[a-z](?:\.[a-z]\b){1,5}|\bsold out\b|[\p{Katakana}ー]{2,}"
    r"|(?P<function>\p{Hiragana}+|" + lexicon.UNSPACED_FUNCTION_WORDS.replace(" ", "|") + ")",
    regex.IGNORECASE,
)
# Groups of that pattern that are named after the word which they stand for.
_SAID_OTHERWISE = ("q1", "q2", "q3", "q4", "least", "most")


@dataclass(slots=True, eq=False)
class Term:
    """A word that carries a fact, a character of an unspaced script, or a value."""

    word: str
    start: int
    end: int
    value: Date | Quantity | None = None
    # It matches a term that has any of these.
    keys: list[str] = field(default_factory=list)
    position: int = 0
    clause: int = 0
    capital: bool = False
    # Capitalised where grammar does not ask for it.
    name: bool = False
    # An identifier, an address or a version: right only letter for letter.
    code: bool = False
    # A bare number that follows a word, and may number it: order 5521, Python 3.11.
    label: bool = False
    # An amount whose minus sign is in words: "fell by 3%", "a loss of $2M".
    falls: bool = False
    # `closed` has the key of `open`, and is its opposite.
    opposite: bool = False
    # The first of the terms that a negation denies along with this one.
    denial: "Term | None" = None
    # No other word stands between it and the term before.
    joined: bool = False


def read_terms(text: str, start: int, negations: list[Negation]) -> list[Term]:
    """Codes claim their characters first, then values, and words get what is left."""
    terms = []
    taken = bytearray(b"\1" * start).ljust(len(text), b"\0")

    def take(first: int, end: int) -> None:
        taken[first:end] = b"\1" * (end - first)

    def add(term: Term) -> None:
        if not any(taken[term.start : term.end]):
            take(term.start, term.end)
            terms.append(term)

    wholes = list(_WHOLE.finditer(text))
    for match in wholes:
        if match["code"]:
            add(Term(fold(match[0]), *match.span(), code=True))
        elif match["phone"]:
            add(Term("".join(filter(str.isdigit, match[0]))[-10:], *match.span(), code=True))
        elif match.lastgroup in _SAID_OTHERWISE:
            add(Term(match.lastgroup, *match.span(), code=not match.lastgroup.isalpha()))
    for value in _with_compounds_joined(find_values(text), text):
        follows = text[value.end : value.end + 2]
        in_code = follows.isascii() and follows[:1].isalnum() and follows.rstrip(" .,") != "s"
        if not in_code:
            falls = _FALL_BEFORE.match(text, 0, value.start) or _FALL_AFTER.match(text, value.end)
            add(Term(fold(value.text), value.start, value.end, value, falls=bool(falls)))
    for negation in negations:
        take(negation.start, negation.end)
    for match in wholes:
        if match["function"]:
            take(*match.span())
        else:
            add(Term(regex.sub("[. ]", "", fold(match[0])), *match.span()))
    for word, first, end in find_words(text):
        if _carries_fact(text, word, first, end):
            add(Term(word, first, end, code=word.isascii() and not word.isalpha()))
    return sorted(terms, key=lambda term: term.start)


def _carries_fact(text: str, word: str, start: int, end: int) -> bool:
    if word not in lexicon.FUNCTION_WORDS:
        return not (word == "won" and text[end : end + 2] in ("'t", "’t"))
    # May, US, vitamin A and the option "A." are no function words.
    if not text[start].isupper() or word in ("i", "the", "of", "and"):
        return False
    if text[end : end + 1] in ("", ".", ")"):
        return True
    shouted = text[max(0, start - 20) : end + 20].isupper()
    return not shouted and (text[start:end] in ("US", "IT") or not opens_sentence(text, start))


def opens_sentence(text: str, place: int) -> bool:
    return _SENTENCE_START.match(text, 0, place) is not None


def is_character(term: Term) -> bool:
    return is_unspaced(term.word) and not term.value and not "ァ" <= term.word[-1] <= "ー"


def _with_compounds_joined(values: list[Date | Quantity], text: str) -> list[Date | Quantity]:
    """`1 hour 30 minutes` is one amount, and so is `an hour and a half`."""
    joined: list[Date | Quantity] = []
    for small in values:
        large = joined[-1] if joined else None
        if isinstance(large, Quantity) and text[large.end : small.end] == " and a half":
            half, written = Decimal("0.5"), text[large.start : small.end]
            joined[-1] = replace(
                large, value=large.value + half, precision=half / 5, end=small.end, text=written
            )
            continue
        if (
            isinstance(large, Quantity)
            and isinstance(small, Quantity)
            and large.unit
            and small.unit
        ):
            outer, inner = UNITS[large.unit], UNITS[small.unit]
            if (
                outer.dimension == inner.dimension
                and 0 < small.value * inner.size < outer.size
                and text[large.end : small.start] in ("", " ", ", ", " and ")
            ):
                value = small.value + large.value * outer.size / inner.size
                written = text[large.start : small.end]
                joined[-1] = replace(small, value=value, start=large.start, text=written)
                continue
        joined.append(small)
    return joined
