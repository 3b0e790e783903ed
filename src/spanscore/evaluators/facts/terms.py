"""Splits a text into the words and values that carry its facts."""

from dataclasses import dataclass, field, replace

import regex

from spanscore.evaluators.facts import lexicon
from spanscore.evaluators.facts.negation import Negation
from spanscore.evaluators.values import Date, Quantity, find_values, find_words, fold, is_unspaced
from spanscore.evaluators.values.units import UNITS

_SENTENCE_START = regex.compile(r"(?:^|[.!?:\n])[^\w,]{0,6}", regex.REVERSE)
# What `find_words` would split, and must be matched whole.
_WHOLE = regex.compile(
    r"(?P<code>(?<![a-z0-9_.+-])[a-z0-9_.+-]{1,64}@[a-z0-9-]{1,64}(?:\.[a-z0-9-]{1,64}){1,5}"
    r"|(?<![0-9.])[0-9]{1,4}(?:\.[0-9]{1,2}(?![0-9])){2,3}|\b[a-z](?:\+\+|#))"
    r"|(?P<phone>(?<![0-9])(?:\+?[0-9]{1,3}[ -])?\(?[0-9]{3}(?:\) ?|[.-])[0-9]{3}[.-][0-9]{4}\b)"
    r"|\b[a-z](?:\.[a-z]\b){1,5}|\bsold out\b|[\p{Katakana}ー]{2,}"
    r"|(?P<function>\p{Hiragana}+|" + lexicon.UNSPACED_FUNCTION_WORDS.replace(" ", "|") + ")",
    regex.IGNORECASE,
)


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
    for value in _with_compounds_joined(find_values(text), text):
        follows = text[value.end : value.end + 2]
        in_code = follows.isascii() and follows[:1].isalnum() and follows.rstrip(" .,") != "s"
        if not in_code:
            add(Term(fold(value.text), value.start, value.end, value))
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
    """`1 hour 30 minutes` is one amount."""
    joined: list[Date | Quantity] = []
    for small in values:
        large = joined[-1] if joined else None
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
