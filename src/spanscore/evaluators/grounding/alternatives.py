"""Claims that give a field a value that excludes its own: `raining` where the sky is sunny.

The NLI model is no guide here: it is as sure that `coach` contradicts `economy`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from spanscore.evaluators.explanations import show
from spanscore.evaluators.grounding.claims import Claim, is_hypothetical, is_statement
from spanscore.evaluators.grounding.evidence import MOST_FIELDS, Evidence, Field
from spanscore.evaluators.prose import clauses, is_negated, stems
from spanscore.evaluators.values import words

# Each line holds values that exclude one another.
_DISTINCT = (
    "sunny|sunshine|clear(?= sk|$) / rain(?:ing|y)?|drizzl(?:e|ing)|showers|snow(?:ing|y)?|"
    "stormy|thunderstorms?|overcast|(?<!partly )cloudy|foggy",
    "monthly / annual(?:ly)?|yearly / weekly / quarterly",
    "checking(?= account|$) / savings(?= account|$)",
    "economy / business(?= class|$) / first(?= class)",
    "one.way / round.trip",
    "full.time / part.time",
    "wired / wireless",
    "online / offline",
    "aisle / window(?= seat|$)",
    "automatic / manual(?= mode| transmission|$)",
)
# These words have other uses, and count only beside the field's name: "low priority".
_COMMON = (
    "high|urgent|critical / low",
    "good|excellent|healthy / poor|bad|degraded",
    "single / double / twin",
    "small / medium / large",
    "debit / credit",
    "gas / electric",
    "red / green / blue / black / white / yellow",
)
_GROUPS = [
    ([re.compile(rf"\b(?:{value})\b") for value in line.split(" / ")], line in _COMMON)
    for line in _DISTINCT + _COMMON
]
_ANY_VALUE = re.compile("|".join(_DISTINCT + _COMMON).replace(" / ", "|"))
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|your|billed|works)\b|'(?:s|re)\b")
_ASIDE = re.compile(r"\b(?:to|into|of|from|for|than|or) (?:\w+ ){0,2}$")


class Alternatives:
    def __init__(self, evidence: Evidence, claims: Sequence[Claim]) -> None:
        self._evidence = evidence
        self._answer = " ".join(claim.text for claim in claims).lower()

    def faults(self, claim: Claim) -> Iterator[str]:
        if is_hypothetical(claim.text) or not self._excluded:
            return
        for clause in (each for each in clauses(claim.text.lower()) if not is_negated(each)):
            for value, field, common in self._excluded:
                if (found := value.search(clause)) and _asserts(clause[: found.start()]):
                    near = words(clause[: found.start()])[-4:] + words(clause[found.end() :])[:1]
                    if stems(field.key) & stems(" ".join(near)) if common else is_statement(claim):
                        yield f"it says {show(found[0])}, but the result has {field}"

    @cached_property
    def _excluded(self) -> list[tuple[re.Pattern[str], Field, bool]]:
        """Values that nothing gives, each with a field whose own value the answer leaves out."""
        evidence = self._evidence
        fields = {
            field.value.lower().replace("_", " "): field
            for field in evidence.fields[:MOST_FIELDS]
            if isinstance(field.value, str) and len(field.value) < 25
        }
        fields = {text: field for text, field in fields.items() if _ANY_VALUE.search(text)}
        excluded = []
        for values, common in _GROUPS if fields else ():
            own = [(v, field) for v in values for text, field in fields.items() if v.search(text)]
            if own and not any(value.search(self._answer) for value, _ in own):
                absent = (v for v in values if not any(map(v.search, self._known)))
                excluded += [(value, own[0][1], common) for value in absent]
        return excluded

    @cached_property
    def _known(self) -> list[str]:
        evidence = self._evidence
        told = [each.text for each in (*evidence.statements, *evidence.passages)]
        told += [str(part) for field in evidence.fields for part in (field.key, field.value)]
        return [text.lower().replace("_", " ") for text in dict.fromkeys(told)]


def _asserts(lead: str) -> bool:
    """Unlike "the chance of rain" and "an upgrade to business class"."""
    return bool(_VERB.search(lead)) and not _ASIDE.search(lead)
