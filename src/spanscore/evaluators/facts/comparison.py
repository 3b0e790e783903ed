"""How much of one reference an answer states."""

from itertools import pairwise
from typing import NamedTuple

import regex

from spanscore.evaluators.facts import amounts, lexicon
from spanscore.evaluators.facts.alignment import Alignment, find
from spanscore.evaluators.facts.contradictions import first_contradiction
from spanscore.evaluators.facts.passage import Passage
from spanscore.evaluators.facts.terms import Term, is_character
from spanscore.evaluators.text.negation import pleads_ignorance
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.words import is_unspaced, words

_HEAVY, _LIGHT = 2.0, 0.3
# For an answer that has the reference's point, and words the rest its own way or leaves it out.
_HAS_THE_POINT = 0.7
_NOTHING = regex.compile(r"\b(?:none|nothing|nobody|no one|nil|(?:is|'s) free)\b", regex.IGNORECASE)
_PRONOUN = regex.compile(r"(?:it|they|he|she|you|we)\b", regex.IGNORECASE)


class Finding(NamedTuple):
    # The weighted share of the reference's facts.
    stated: float
    # Follows "The answer ...".
    fault: str = ""
    contradicted: bool = False
    uncertain: bool = False


def compare(pair: Alignment) -> Finding:
    yes = pair.reference.yes
    said = None if yes is None else pair.answer.yes
    if inferred := yes is not None and said is None and not pair.terms:
        said = _implied_yes_or_no(pair.answer, pair.question)
    if said is not None and said != yes:
        return Finding(0, f"says {'yes' if said else 'no'}", True, inferred)
    if not pair.terms:
        if yes is None:
            return _compare_literally(pair.reference.text, pair.answer.text)
        return (
            Finding(0, "says neither yes nor no", True, True)
            if said is None
            else Finding(1, "", False, inferred)
        )

    if _says_none_for_zero(pair):
        return Finding(1, uncertain=True)
    weights = _weights(pair)
    stated = sum(weights[term] for term in pair.facts if pair.found[term]) / sum(weights.values())
    if contradiction := first_contradiction(pair):
        return Finding(stated, contradiction.fault, True, contradiction.uncertain)
    if not pair.missing:
        return Finding(1, uncertain=pleads_ignorance(pair.answer.text))
    same_verdict = said is not None or _same_yes_or_no(pair)
    if same_verdict or (pair.reference.is_sentence and _has_the_point(pair, stated)):
        stated = max(stated, _HAS_THE_POINT)
    fault = f"does not state {pair.quote(pair.missing)}"
    return Finding(stated, fault, uncertain=stated > 0 or pair.reference.is_sentence)


def _says_none_for_zero(pair: Alignment) -> bool:
    """ "There are none" and "no open tickets" state a 0."""
    value, answer = pair.facts[0].value, pair.answer
    if len(pair.facts) > 1 or not isinstance(value, Quantity) or value.value:
        return False
    if pleads_ignorance(answer.text) or any(map(pair.is_new, answer.values)):
        return False
    denied = (term for term in answer.terms if term.denial and find(term, pair.question))
    return bool(_NOTHING.search(answer.text)) or any(denied)


def _weights(pair: Alignment) -> dict[Term, float]:
    if pair.reference.is_sentence:
        first_names = {one for one, other in pairwise(pair.terms) if other.name and other.joined}
        heavy = {term for term in pair.facts if term.name or term.value or term.code} - first_names
        return {term: _HEAVY if term in heavy else 1 for term in pair.facts}
    surname = _surname(pair)
    return {
        term: _LIGHT if term.word in lexicon.KINDS_AND_TITLES else _HEAVY if term is surname else 1
        for term in pair.facts
    }


def _surname(pair: Alignment) -> Term | None:
    """The word that is enough alone: the Curie of "Marie Curie", the Paris of "Paris, France"."""
    names = [
        term
        for term in pair.terms
        if term.capital
        and term.clause == pair.terms[0].clause
        and term.word not in lexicon.KINDS_AND_TITLES
    ]
    listed = pair.reference.is_list or pair.terms[-1].clause > 1
    if listed or not names or names[0].word in lexicon.NAME_PREFIXES:
        return None
    matches = pair.found[names[-1]]
    common_word = matches and not matches[0].capital and not pair.answer.text.islower()
    return None if common_word else names[-1]


def _has_the_point(pair: Alignment, stated: float) -> bool:
    """Whether the answer has a sentence's values, or else its last name or word, on its subject."""
    exact = [term for term in pair.facts if amounts.is_exact(term, True)]
    exact = [term for term in exact if not amounts.is_setting(term)] or exact
    names = [term for term in pair.facts if term.name]
    points = exact or names[-1:] or pair.facts[-1:]
    if not all(pair.found[term] for term in points):
        return False
    if not any(map(pair.is_new, pair.answer.terms)):
        return True
    if not exact:
        return stated >= 0.5 and not is_character(points[0])
    subject = [term for term in pair.terms if term not in points]
    on_subject = len(pair.news) < len(pair.terms) or any(pair.found[term] for term in subject)
    return on_subject and all(pair.found[term] for term in names[-1:])


def _same_yes_or_no(pair: Alignment) -> bool:
    """Whether "No." gives the verdict of a reference that spells it out in a sentence."""
    return (
        pair.answer.yes is not None
        and pair.question.is_closed_question
        and pair.answer.yes == _implied_yes_or_no(pair.reference, pair.question)
    )


def _implied_yes_or_no(reply: Passage, question: Passage) -> bool | None:
    """What a reply says to a closed question by restating it."""
    if pleads_ignorance(reply.text):
        return None
    echoes = [(asked, said) for asked in question.terms for said in find(asked, reply)[:1]]
    for asked, said in echoes:
        if asked.opposite != said.opposite:
            return reply.is_negative(said)
    if any(reply.is_negative(said) for _, said in echoes):
        return False
    if reply.negative_clauses & {0, *(term.clause for term in reply.terms[:1])}:
        return False
    # In "It is in stock", a pronoun stands for the rest of "Is the blue lamp in stock?".
    refers = echoes and echoes[-1][0] is question.terms[-1] and _PRONOUN.match(reply.text)
    restates = refers or 2 * len(echoes) > len(question.terms) or not question.terms
    return True if restates and reply.is_sentence else None


def _compare_literally(reference: str, answer: str) -> Finding:
    """For a reference made of function words or symbols alone."""
    wanted, given = (f" {' '.join(words(text))} " for text in (reference, answer))
    if not wanted.strip() or is_unspaced(wanted.strip()):
        wanted, given = reference.strip(), answer
    return Finding(1) if wanted in given else Finding(0, "does not state it")
