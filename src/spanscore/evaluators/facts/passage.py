"""A text as the terms that carry its facts, each with its clause and whether it is denied."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import pairwise

import regex

from spanscore.evaluators.facts import lexicon
from spanscore.evaluators.facts.markup import without_markup
from spanscore.evaluators.facts.terms import Term, is_character, opens_sentence, read_terms
from spanscore.evaluators.text.negation import Negation, find_negations, opening_yes_or_no
from spanscore.evaluators.text.numerals import any_of
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.stems import stem

_CLAUSE_END = regex.compile(
    r"[.!?;:,](?=\s|$)|[\n()—–。，、；！？،؛।]| [-&] |(?<=\p{Thai}) (?=\p{Thai})|而是|但是|แต่"
    r"|\b(?:but|and|so|because|although|though|while|which|if|unless|however|pero|sino|mais"
    r"|aber|sondern|но|а|بل|لكن|लेकिन|बल्कि)\b|(?<=ではなく)",
    regex.IGNORECASE,
)
_BEFORE_VERB = regex.compile(
    r"(?:\b(?:to|can|will|may|must|should|not|be|been|we|you|i|they|please)|n['’]t) ",
    regex.IGNORECASE | regex.REVERSE,
)
_AUXILIARY = regex.compile(rf"\b{any_of(sorted(lexicon.AUXILIARIES))}\b", regex.IGNORECASE)
_JOINS = ("", " ", "-", "'", "’", ". ", " #")
_DENIED_TERMS = 3
MOST_MATCHES = 20


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text = without_markup(text)
        self.yes, rest = opening_yes_or_no(text)
        self.negative_clauses: set[int] = set()
        self._clause_ends = [match.start() for match in _CLAUSE_END.finditer(text)]
        self._auxiliaries = [match.start() for match in _AUXILIARY.finditer(text)]
        self._index: dict[str, list[Term]] = defaultdict(list)

        negations = [negation for negation in find_negations(text) if negation.start >= rest]
        self.terms = read_terms(text, rest, negations)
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
        return term.name or (subject and stem(term.word) in (term.word, term.word[:-1]))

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

    def _index_terms(self) -> None:
        for position, term in enumerate(self.terms):
            term.position = position
            term.clause = bisect_right(self._clause_ends, term.start)
            term.capital = self.text[term.start].isupper() and not term.value
            term.name = term.capital and not opens_sentence(self.text, term.start)
            key, term.opposite = lexicon.sense(term.word, term.name or term.code)
            literal = term.word if term.code else lexicon.sense(term.word, True)[0]
            term.keys = [literal] if key == literal or term.code else [literal, key]
        # Neighbours also match as one word: "e mail" and "email". Unspaced characters only so.
        pairs = []
        for first, second in pairwise(self.terms):
            second.joined = self.text[first.end : second.start] in _JOINS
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
    def is_closed_question(self) -> bool:
        return any(opens_sentence(self.text, place) for place in self._auxiliaries)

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
