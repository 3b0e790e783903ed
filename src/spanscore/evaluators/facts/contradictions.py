"""Faults that no amount of agreement elsewhere makes up for."""

from collections.abc import Iterator
from itertools import chain, permutations
from typing import NamedTuple

from spanscore.evaluators.explanations import show
from spanscore.evaluators.facts import amounts, lexicon
from spanscore.evaluators.facts.alignment import Alignment
from spanscore.evaluators.facts.passage import MOST_MATCHES, Passage
from spanscore.evaluators.facts.terms import Term

_LONGEST_PHRASE = 6


class Contradiction(NamedTuple):
    # Follows "The answer ...".
    fault: str
    uncertain: bool = False


def first_contradiction(pair: Alignment) -> Contradiction | None:
    kinds = (_wrong_values, _denials, _swapped_values, _replacements, _longer_names, _missing_items)
    return next(chain.from_iterable(kind(pair) for kind in kinds), None)


def _wrong_values(pair: Alignment) -> Iterator[Contradiction]:
    exact = [term for term in pair.terms if amounts.is_exact(term, pair.reference.is_sentence)]
    any_found = any(pair.found[term] for term in exact)
    absent = [term for term in pair.terms if (term.value or term.code) and not pair.found[term]]
    for term in absent[:MOST_MATCHES]:
        # One that may go unsaid is contradicted only by a value in its very place.
        needed = term in exact and term in pair.facts
        for other in pair.answer.terms if needed else _rivals(pair, term):
            if amounts.same_kind(term, other) and pair.is_new(other):
                given = show(pair.answer.quote(other))
                yield Contradiction(f"gives {given} instead of {pair.quote([term])}")
        if needed and not (amounts.is_setting(term) and any_found):
            yield Contradiction(f"does not state {pair.quote([term])}", any(pair.found.values()))


def _denials(pair: Alignment) -> Iterator[Contradiction]:
    sentence = pair.reference.is_sentence
    if pair.question.negative_clauses and not sentence:
        return
    # In "not open" and "closed", the opposite word accounts for the whole clause's negation.
    settled = {
        term.clause
        for term in pair.terms
        for said in pair.found[term]
        if term.opposite != said.opposite and not _conflict(pair, term, said)
    }
    # "Not available on Pro" is about another plan than the reference's.
    names = [said for said in pair.answer.terms if said.name and said.denial]
    elsewhere = {said.clause for said in names if sentence and pair.is_new(said)}
    for term in pair.terms if sentence else pair.facts:
        matches = [said for said in pair.found[term] if said.clause not in elsewhere]
        if term.clause in settled:
            continue
        if matches and all(_conflict(pair, term, said) for said in matches):
            yield Contradiction(f"says the opposite: {show(pair.answer.clause_of(matches[0]))}")


def _conflict(pair: Alignment, term: Term, said: Term) -> bool:
    reference, answer = pair.reference, pair.answer
    mine, theirs = reference.is_negative(term), answer.is_negative(said)
    if term.opposite != said.opposite and term.keys[:1] != said.keys[:1]:
        return mine == theirs
    if bool(term.denial) == bool(said.denial):
        return not (reference.is_sentence or mine) and theirs and _is_denied_subject(pair, said)
    # Both may deny one thing in different orders: "no fee to cancel", "cancel without a fee".
    head, other = (term.denial, answer) if term.denial else (said.denial, reference)
    both_negative = (
        term.clause in reference.negative_clauses and said.clause in answer.negative_clauses
    )
    return not (both_negative or (head and any(same.denial for same in other.find(head))))


def _is_denied_subject(pair: Alignment, said: Term) -> bool:
    """Whether it is the X of "X is not the capital", where the capital was asked for."""
    return any(
        term.denial and term.clause == said.clause
        for term in pair.answer.terms[said.position + 1 : said.position + 2]
        if pair.question.find(term) or not pair.question.terms
    )


def _swapped_values(pair: Alignment) -> Iterator[Contradiction]:
    """In "standard takes 5 days, express 2 days", each value belongs to its own clause."""
    values = [term for term in pair.terms if term.value and pair.found[term]]
    if len(values) < 2:
        return
    subjects: dict[int, set[int]] = {term.clause: set() for term in pair.terms}
    for term in pair.terms:
        if not term.value and len({own.clause for own in pair.reference.find(term)}) == 1:
            subjects[term.clause].update(said.clause for said in pair.found[term])
    said_in = {term: {said.clause for said in pair.found[term]} for term in values}
    for one, other in permutations(values, 2):
        here, there = subjects[one.clause], subjects[other.clause]
        crossed = said_in[one] <= there - here and said_in[other] <= here - there
        if crossed and amounts.same_kind(one, other):
            yield Contradiction(f"swaps {pair.quote([one])} and {pair.quote([other])}", True)


def _replacements(pair: Alignment) -> Iterator[Contradiction]:
    """Another word where a missing one should be: `Pierre Curie` for `Marie Curie`."""
    reference, answer = pair.reference, pair.answer
    absent = [term for term in pair.terms if not (pair.found[term] or term.value)]
    for term in absent[:MOST_MATCHES]:
        if reference.is_sentence and not _is_the_point(pair, term):
            continue
        rivals = _rivals(pair, term)
        if reference.is_sentence and reference.may_be_name(term) and term in pair.facts:
            names = (said for said in answer.terms if answer.may_be_name(said) and not said.denial)
            rivals = chain(rivals, names)
        for rival in rivals:
            if not (_could_replace(pair, rival, term) and pair.is_new(rival)):
                continue
            phrase = _phrase(answer, rival)
            if not any(_is_short_for(term, other) for other in phrase):
                given = show(answer.quote(phrase[0], phrase[-1]))
                yield Contradiction(f"has {given} instead of {pair.quote([term])}", True)


def _could_replace(pair: Alignment, rival: Term, term: Term) -> bool:
    titles = lexicon.KINDS_AND_TITLES
    if rival.value or (rival.word in titles and term.word not in titles):
        return False
    # A sentence that opens with another word has been rebuilt, not changed in one place.
    rebuilt = pair.reference.is_sentence and rival.capital and not rival.name
    return rival.capital if term.capital else not rebuilt


def _is_the_point(pair: Alignment, term: Term) -> bool:
    """Whether another word in its place is a change of fact, and not of wording."""
    if pair.reference.may_be_name(term) or term is pair.facts[-1]:
        return True
    without_case = term.word.upper() == term.word
    only_change = pair.missing == [term] and not pair.reference.may_be_verb(term)
    return only_change or (without_case and term in pair.facts)


def _rivals(pair: Alignment, term: Term) -> Iterator[Term]:
    """The answer's terms that stand where this one does, beside a term that both have."""
    terms, said = pair.reference.terms, pair.answer.terms
    for step in (1, -1):
        if not 0 <= term.position - step < len(terms):
            continue
        anchor = terms[term.position - step]
        links = {_link(anchor, term)} | (set() if pair.reference.is_sentence else {"joined"})
        for match in pair.found.get(anchor, []):
            place = match.position + step
            if 0 <= place < len(said) and _link(match, said[place]) in links:
                yield said[place]


def _link(one: Term, other: Term) -> str:
    first, second = (one, other) if one.position < other.position else (other, one)
    if second.joined:
        return "joined"
    return "same clause" if first.clause == second.clause else "next clause"


def _phrase(passage: Passage, term: Term) -> list[Term]:
    """The term with its neighbours, as far as nothing stands between them."""
    terms, first, end = passage.terms, term.position, term.position + 1
    while term.position - first < _LONGEST_PHRASE and terms[first].joined:
        first -= 1
    while end < min(len(terms), term.position + _LONGEST_PHRASE) and terms[end].joined:
        end += 1
    return terms[first:end]


def _is_short_for(one: Term, other: Term) -> bool:
    """Dan or D for Daniel."""
    short, long = sorted((one.word, other.word), key=len)
    return one.capital and other.capital and long.startswith(short)


def _longer_names(pair: Alignment) -> Iterator[Contradiction]:
    """West Virginia is not Virginia, and Dennis Wilson is not "Wilson, Carl"."""
    names = [term for term in pair.facts if term.capital]
    partial = any(not pair.found[t] and t.word not in lexicon.KINDS_AND_TITLES for t in names)
    if pair.reference.is_sentence or not (partial or len(pair.terms) == 1):
        return
    for term in names[:MOST_MATCHES]:
        phrases = [_phrase(pair.answer, said) for said in pair.found[term]]
        others = [
            [word for word in phrase if word.capital and (word.name or word is phrase[0])]
            for phrase in phrases
        ]
        additions = [
            [
                word
                for word in phrase
                if pair.is_new(word)
                and word.word not in lexicon.KINDS_AND_TITLES
                and (partial or word.word in lexicon.NAME_PREFIXES)
                and not any(_is_short_for(word, name) for name in names[:MOST_MATCHES])
            ]
            for phrase in others
        ]
        if additions and all(additions):
            yield Contradiction(f"has {show(pair.answer.quote(others[0][0], others[0][-1]))}", True)


def _missing_items(pair: Alignment) -> Iterator[Contradiction]:
    """Three of the four things in a list are not the list."""
    items: dict[int, list[Term]] = {}
    for term in pair.facts:
        items.setdefault(term.clause, []).append(term)
    if pair.reference.is_list:
        for item in items.values():
            if not any(pair.found[term] for term in item):
                yield Contradiction(f"does not state {pair.quote(item)}", True)
