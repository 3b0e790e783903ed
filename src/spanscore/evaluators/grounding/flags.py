"""Claims that contradict a yes-or-no field of a result, or assert an empty one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from spanscore.evaluators.explanations import show
from spanscore.evaluators.grounding.claims import Claim, is_hypothetical
from spanscore.evaluators.grounding.evidence import Evidence, Field
from spanscore.evaluators.prose import FUNCTION_WORDS, clauses, is_negated, stem
from spanscore.evaluators.values import find_words, words

MOST_FLAGS = 500

_VALUES = {"true": True, "yes": True, "false": False, "no": False}
_HAVING = "offer|provid|accept|allow|featur|includ|support|take"
_HAS = re.compile(rf"\b(?:{_HAVING})", re.IGNORECASE)
_OFF = r"(?: been)?(?: turned| switched)? (?:off|disabled|inactive)\b"
_DENIED_AFTER = re.compile(
    rf"[\w ,-]{{0,60}}?(?:\b(?:is|are|was|has)(?: \w+ly)?(?: not|n't| un|{_OFF})"
    r"|: (?:not?|none|off)\b)",
    re.IGNORECASE,
)
_NO_ASSERTION = re.compile(
    r"\b(?:information|unknown|unclear|specifi|mention|listed|details|data)"
    # "It doesn't qualify under the insurance" denies something other than the insurance.
    rf"|\bdo(?:es)?(?: not|n't) (?:\w+ly )?+(?!have|come|{_HAVING})",
    re.IGNORECASE,
)


class Flags:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def faults(self, claim: Claim) -> Iterator[str]:
        for clause in clauses(claim.text) if self._flags else ():
            if is_hypothetical(clause) or _NO_ASSERTION.search(clause):
                continue
            said = [(word.text, word.end) for word in find_words(clause)]
            for name, field in self._flags:
                end = _named_until(name, said)
                if end is None:
                    continue
                if field.value is None:
                    if _HAS.search(clause) and "yet" not in clause and not self._told(name):
                        yield f"the result leaves {show(field.key)} empty"
                    continue
                denied = is_negated(clause[:end]) or bool(_DENIED_AFTER.match(clause, end))
                if denied == _VALUES[str(field.value).lower()]:
                    yield f"the result has {field}"

    @cached_property
    def _flags(self) -> list[tuple[list[str], Field]]:
        """Each such field on which all results agree, with the words that name it."""
        by_key = defaultdict(list)
        for field in self._evidence.fields:
            by_key[field.key].append(field)
        flags = [
            (_name(field), field)
            for field, *others in by_key.values()
            if (field.value is None or str(field.value).lower() in _VALUES)
            and all(other.value == field.value for other in others)
        ]
        return [(name, field) for name, field in flags if _stems(name)][:MOST_FLAGS]

    def _told(self, name: list[str]) -> bool:
        return any(set(_stems(name)) <= passage.stems for passage in self._evidence.passages)


def _name(field: Field) -> list[str]:
    """A first word that several keys share is a namespace, and no part of the name."""
    name = words(field.key)
    shared = sum(words(key)[:1] == name[:1] for key in field.siblings[:100]) > 2
    return name[1:] if shared and len(name) > 1 else name


def _stems(name: list[str]) -> list[str]:
    """Less an opening `is` or `has`. A closing particle stays: `opt out` is not `opt`."""
    return [stem(word) for word in name if word not in FUNCTION_WORDS or word in ("out", "off")]


def _named_until(name: list[str], said: list[tuple[str, int]]) -> int | None:
    """Where the clause has finished naming a field, whether its words are joined or apart."""
    wanted, joined = _stems(name), "".join(name)
    for at, (word, end) in enumerate(said):
        if word.removesuffix("s") == joined:
            return end
        run = said[at : at + len(wanted) + 2]
        if len(run) > 1 and word + run[1][0] == joined:
            return run[1][1]
        if stem(word) == wanted[0] and set(wanted) <= {stem(each) for each, _ in run}:
            return max(place for each, place in run if stem(each) in wanted)
    return None
