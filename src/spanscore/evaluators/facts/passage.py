"""A text as the terms that carry its facts, each with its clause and whether it is denied."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import regex

from spanscore.evaluators.facts import lexicon
from spanscore.evaluators.facts.negation import Negation, find_negations, opening_yes_or_no
from spanscore.evaluators.values import Date, Quantity, find_values, find_words, fold, is_unspaced
from spanscore.evaluators.values.units import UNITS

_CLAUSE_END = regex.compile(
    r"[.!?;:,](?=\s|$)|[\n()—–。，、；！？،؛।]| [-&] |(?<=\p{Thai}) (?=\p{Thai})|而是|但是|แต่"
    r"|\b(?:but|and|so|because|although|though|while|which|if|unless|however|pero|sino|mais"
    r"|aber|sondern|но|а|بل|لكن|लेकिन|बल्कि)\b|(?<=ではなく)",
    regex.IGNORECASE,
)
_SENTENCE_START = regex.compile(r"(?:^|[.!?:\n])[^\w,]{0,6}", regex.REVERSE)
_BEFORE_VERB = regex.compile(
    r"(?:\b(?:to|can|will|may|must|should|not|be|been|we|you|i|they|please)|n['’]t) ",
    regex.IGNORECASE | regex.REVERSE,
)
# What `find_words` would split, and must be matched whole.
_WHOLE = regex.compile(
    r"(?P<code>(?<![a-z0-9_.+-])[a-z0-9_.+-]{1,64}@[a-z0-9-]{1,64}(?:\.[a-z0-9-]{1,64}){1,5}"
    r"|(?<![0-9.])[0-9]{1,4}(?:\.[0-9]{1,2}(?![0-9])){2,3}|\b[a-z](?:\+\+|#))"
    r"|\b[a-z](?:\.[a-z]\b){1,5}|\bsold out\b|[\p{Katakana}ー]{2,}"
    r"|(?P<function>\p{Hiragana}+|" + lexicon.UNSPACED_FUNCTION_WORDS.replace(" ", "|") + ")",
    regex.IGNORECASE,
)
# Footnote marks: "[1]", or a superscript flattened onto a name or a year ("Lyon1.", "in 19831.").
_CITATION = regex.compile(
    r"\[\^?[0-9]{1,2}\^?\]|(?=[1-9])(?:(?<=\b\p{L}\p{Ll}{3,30})[1-9]{1,3}(?=[.,]?(?:\s|$))"
    r"|(?<=(?:\bin|\p{Lu}\p{Ll}{2,8}(?: [0-9]{1,2},)?) (?:1[0-9]|20)[0-9]{2})"
    r"[1-9]{1,2}(?=[.,](?:\s|$)))"
)
_DENIED_TERMS = 3
MOST_MATCHES = 20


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


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text = _CITATION.sub(" ", text)
        self.yes, rest = opening_yes_or_no(text)
        self.terms: list[Term] = []
        self.negative_clauses: set[int] = set()
        self._clause_ends = [match.start() for match in _CLAUSE_END.finditer(text)]
        self._auxiliaries: list[int] = []
        self._index: dict[str, list[Term]] = defaultdict(list)

        negations = [negation for negation in find_negations(text) if negation.start >= rest]
        self._read_terms(rest, negations)
        self._starts = [term.start for term in self.terms]
        self._index_terms()
        for negation in negations:
            self._deny(negation)
        self.values = [term for term in self.terms if term.value]
        self.acronyms = [
            term
            for term in self.terms
            if term.capital and 1 < len(term.word) < 7 and self.quote(term).isupper()
        ]

    def find(self, term: Term) -> list[Term]:
        """The terms here that are the same word as a term of another passage."""
        return [found for key in term.keys for found in self._index.get(key, [])[:MOST_MATCHES]]

    def is_negative(self, term: Term) -> bool:
        return term.denial is not None or term.clause in self.negative_clauses

    def quote(self, first: Term, last: Term | None = None) -> str:
        return self.text[first.start : (last or first).end]

    def may_be_name(self, term: Term) -> bool:
        """A sentence's first word is taken for a name in "Ottawa is", not in "Shipping is"."""
        subject = term.capital and self.text.startswith((" is ", " was "), term.end)
        return term.name or (subject and lexicon.stem(term.word) in (term.word, term.word[:-1]))

    def may_be_verb(self, term: Term) -> bool:
        before = _BEFORE_VERB.match(self.text, 0, term.start)
        return (
            bool(before) or term.word.endswith(("ed", "s")) or (term.position == 0 and term.capital)
        )

    def clause_of(self, term: Term) -> str:
        ends = [0, *self._clause_ends, len(self.text)]
        return self.text[ends[term.clause] : max(term.end, ends[term.clause + 1])].strip(
            " .,;:，。"
        )

    def _read_terms(self, start: int, negations: list[Negation]) -> None:
        text = self.text
        taken = bytearray(len(text))

        def claim(first: int, end: int) -> bool:
            free = first >= start and not any(taken[first:end])
            if free:
                taken[first:end] = b"\1" * (end - first)
            return free

        wholes = list(_WHOLE.finditer(text))
        for match in wholes:
            if match["code"] and claim(*match.span()):
                self.terms.append(Term(fold(match[0]), *match.span(), code=True))
        for value in _with_compounds_joined(find_values(text), text):
            follows = text[value.end : value.end + 2]
            in_code = follows.isascii() and follows[:1].isalnum() and follows.rstrip(" .,") != "s"
            if not in_code and claim(value.start, value.end):
                self.terms.append(Term(fold(value.text), value.start, value.end, value))
        for negation in negations:
            taken[negation.start : negation.end] = b"\1" * (negation.end - negation.start)
        for match in wholes:
            if match["function"]:
                taken[match.start() : match.end()] = b"\1" * len(match[0])
            elif claim(*match.span()):
                self.terms.append(Term(regex.sub("[. ]", "", fold(match[0])), *match.span()))
        for word, first, end in find_words(text):
            if word in lexicon.AUXILIARIES:
                self._auxiliaries.append(first)
            if not taken[first] and first >= start and self._carries_fact(word, first, end):
                self.terms.append(
                    Term(word, first, end, code=not word.isalpha() and word.isascii())
                )
        self.terms.sort(key=lambda term: term.start)

    def _carries_fact(self, word: str, start: int, end: int) -> bool:
        if word not in lexicon.FUNCTION_WORDS:
            return not (word in ("won", "ca", "wo") and self.text[end : end + 2] in ("'t", "’t"))
        # May, US, vitamin A and the option "A." are no function words.
        alone = self.text[end : end + 1] in ("", ".", ")")
        return (
            self.text[start].isupper()
            and word not in ("i", "the", "of", "and")
            and (alone or self.text[start:end] in ("US", "IT") or not self._opens_sentence(start))
            and (alone or not self.text.isupper())
        )

    def _opens_sentence(self, place: int) -> bool:
        return _SENTENCE_START.match(self.text, 0, place) is not None

    def _index_terms(self) -> None:
        for position, term in enumerate(self.terms):
            term.position = position
            term.clause = bisect_right(self._clause_ends, term.start)
            term.capital = self.text[term.start].isupper() and not term.value
            term.name = term.capital and not self._opens_sentence(term.start)
            key, term.opposite = lexicon.sense(term.word, term.name or term.code)
            literal = term.word if term.code else lexicon.sense(term.word, True)[0]
            term.keys = [literal] if key == literal or term.code else [literal, key]
        # Neighbours also match as one word: "e mail" and "email". Unspaced characters only so.
        pairs = []
        for first, second in pairwise(self.terms):
            second.joined = self.text[first.end : second.start] in (
                "",
                " ",
                "-",
                "'",
                "’",
                ". ",
                " #",
            )
            bare = isinstance(second.value, Quantity) and second.word.replace(".", "").isdigit()
            second.label = bare and second.joined and (first.capital or second.word.isdigit())
            if second.joined:
                pair = lexicon.sense(first.word + second.word, True)[0]
                pairs += [(first, pair), (second, pair)]
        for term in self.terms:
            for key in term.keys:
                self._index[key].append(term)
        for first, second in pairwise(self.terms):
            if first.end == second.start and is_character(first) and is_character(second):
                first.keys, second.keys = [], []
        for term, pair in pairs:
            term.keys.append(pair)
            self._index[pair].append(term)

    def _deny(self, negation: Negation) -> None:
        clause = bisect_right(self._clause_ends, negation.start)
        at = bisect_left(self._starts, negation.end)
        reach = 1 if negation.reach == "narrow" else _DENIED_TERMS
        after = [term for term in self.terms[at : at + reach] if term.clause == clause]
        before = [term for term in self.terms[max(0, at - reach) : at] if term.clause == clause]
        if after:
            # In "items that are not damaged can be returned", the denial ends at "can".
            verb = bisect_left(self._auxiliaries, after[0].end)
            if verb < len(self._auxiliaries):
                after = [term for term in after if term.start < self._auxiliaries[verb]]
        if negation.reach == "narrow":
            before = []
        else:
            self.negative_clauses.add(clause)
        denied = before + after if negation.reach == "around" else after or before
        for term in denied:
            term.denial = denied[0]

    @property
    def is_list(self) -> bool:
        return not self.is_sentence and (" and " in self.text or " & " in self.text)

    @cached_property
    def is_sentence(self) -> bool:
        """Whether it makes a statement, and does not just name a thing."""
        if any(map(is_character, self.terms)):
            return len(self.terms) > 1 and sum(not term.joined for term in self.terms) > 1
        length = len(self.text.split())
        has_stop = self.text.rstrip().endswith((".", "!", "।"))
        return len(self.terms) > 1 and bool(self._auxiliaries or length > (3 if has_stop else 7))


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
