"""Sorts requests into kinds by the words that they share. It runs for a page, so uses no model."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from spanscore.evaluators.text.stems import content_words, stem

# The mean cosine of a request with a kind's others, from which it is of that kind.
_ALIKE = 0.3
_MOST_WORDS = 3

Vector = dict[str, float]


class RequestKind(NamedTuple):
    traces: int
    # Its most typical request, and the trace that has it.
    example: str
    trace_id: str
    # Words that most of its requests have.
    words: list[str]


def request_kinds(requests: Mapping[str, str], most: int) -> list[RequestKind]:
    """The commonest first. `requests` are by trace id."""
    words = {trace_id: _words(text) for trace_id, text in requests.items()}
    users = Counter(term for each in words.values() for term in each)
    # A word that only one request has, such as a name, sets no kind apart.
    weights = {term: math.log(2 + len(words) / count) for term, count in users.items() if count > 1}
    vectors = {trace_id: _unit(each, weights) for trace_id, each in words.items()}
    kinds: list[tuple[Counter[str], list[str]]] = []
    for trace_id, vector in vectors.items():
        nearest = max(kinds, key=lambda it: _dot(vector, it[0]) / len(it[1]), default=None)
        if not nearest or _dot(vector, nearest[0]) / len(nearest[1]) < _ALIKE:
            kinds.append(nearest := (Counter(), []))
        nearest[0].update(vector)
        nearest[1].append(trace_id)
    found = []
    for total, members in sorted(kinds, key=lambda it: -len(it[1]))[:most]:
        typical = max(
            members, key=lambda it: (round(_dot(vectors[it], total), 6), -len(requests[it]))
        )
        shared = [
            word
            for term, word in words[typical].items()
            if 2 * sum(term in words[it] for it in members) > len(members) > 1
        ]
        found.append(RequestKind(len(members), requests[typical], typical, shared[:_MOST_WORDS]))
    return found


def _words(text: str) -> dict[str, str]:
    """By stem. A request with no word of substance, such as "Yes please", stands for itself."""
    found = {stem(word): word for word in content_words(text) if word.isalpha()}
    return found or dict.fromkeys([text.strip(" .!?").casefold()], text.strip(" .!?"))


def _unit(terms: Mapping[str, str], weights: Vector) -> Vector:
    length = math.hypot(*(weights.get(term, 0) for term in terms))
    return {term: weights[term] / length for term in terms if term in weights}


def _dot(vector: Vector, other: Mapping[str, float]) -> float:
    return sum(weight * other.get(term, 0) for term, weight in vector.items())
