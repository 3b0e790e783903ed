"""What a tool is about, read once from its definition."""

from collections.abc import Set
from functools import lru_cache
from typing import NamedTuple

from spanscore.evaluators.calls.arguments import description_of, properties_of, required_of
from spanscore.evaluators.calls.kinds import KINDS, MARKERS, kind_of
from spanscore.evaluators.calls.terms import name_words, stem, terms
from spanscore.evaluators.values import word_set
from spanscore.traces.model import Tool

# Verbs of tools that change something, each with the other ways to ask for that change.
_ACTIONS = {
    "cancel delete remove terminate": "stop rid drop erase clear close end scrap undo unsubscribe "
    "longer anymore more mind mistake wipe withdraw void",
    "refund reimburse": "money back return charged damaged broken",
    "book reserve buy purchase rent": "order schedule want need like ticket table get make",
    "send": "tell message email mail notify forward reply write text let",
    "pay transfer": "send move put give wire",
    "freeze block lock": "lost stolen secure stop suspend",
    "create add update set modify change edit reset refill play submit merge deploy "
    "restart approve": "",
}
_ASKED_BY = {
    verb: frozenset(map(stem, f"{verbs} {others}".split())) if others else frozenset()
    for verbs, others in _ACTIONS.items()
    for verb in verbs.split()
}
_HANDS_OVER = word_set("handoff escalate delegate agent human think final answer respond ask")
# An agent may load its context or close the conversation without being asked.
_HOUSEKEEPING = word_set(
    "memory remember recall context profile preference user customer session history "
    "conversation end close hang log save record summary feedback survey time greet greeting "
    "welcome goodbye chat chitchat talk smalltalk reply message say speak route classify intent "
    "general fallback default other finish done complete"
)
_READS = word_set(
    "get list search find check lookup fetch status history info detail policy fee rate price "
    "estimate eligibility calculate"
)
_FREE_TEXT = word_set(
    "query q question sql code command expression prompt input task summary thought request "
    "path pattern"
)
_GENERIC_VERBS = terms("search list calculate compute run execute request query read load")
_ALIKE = [
    *(
        terms(" ".join(word for word, kinds in KINDS.items() if kinds == {kind}))
        for kind in ("shipment", "booking", "invoice", "clinician")
    ),
    terms("weather forecast rain snow sunny umbrella"),
]
_SYNONYMS = {term: alike for alike in _ALIKE for term in alike}


class Profile(NamedTuple):
    # The content words of its name; of its name and description; and of its whole definition.
    name: frozenset[str]
    subject: frozenset[str]
    vocabulary: frozenset[str]
    # The verb, if the tool changes something.
    action: str | None
    # Words that ask for that change; empty where there are too many ways to ask.
    asked_by: frozenset[str]
    # Hand-offs and tools that take free text suit requests that share no word with them.
    hands_over: bool
    open_ended: bool
    housekeeping: bool
    # The content words of its required parameters' names.
    takes: frozenset[str]
    # The identifiers without which it cannot be called.
    needs: tuple[str, ...]


def profile(tool: Tool) -> Profile:
    properties = properties_of(tool.parameters)
    details = " ".join(
        f"{name} {description_of(part)} {part.get('enum', '')}" for name, part in properties.items()
    )
    required = tuple(required_of(tool.parameters))
    return _profile(tool.name, tool.description[:1000], details[:4000], required)


def with_synonyms(found: Set[str]) -> frozenset[str]:
    """The terms, and those that name the same things: a parcel is a shipment."""
    return frozenset(found).union(*map(_SYNONYMS.__getitem__, _SYNONYMS.keys() & found))


@lru_cache(maxsize=1024)
def _profile(name: str, description: str, details: str, required: tuple[str, ...]) -> Profile:
    words = name_words(name)
    hands_over = not _HANDS_OVER.isdisjoint(words) or words[:2] == ("transfer", "to")
    reads = not _READS.isdisjoint(words)
    verbs = (word for word in (*words, *name_words(description[:40])[:1]) if word in _ASKED_BY)
    action = None if hands_over or reads else next(verbs, None)
    parameters = [name_words(parameter) for parameter in required]
    return Profile(
        terms(name) - _GENERIC_VERBS,
        terms(f"{name} {description}") - _GENERIC_VERBS,
        terms(f"{name} {description} {details}"),
        action,
        _ASKED_BY.get(action or "", frozenset()),
        hands_over,
        hands_over or any(parameter and parameter[-1] in _FREE_TEXT for parameter in parameters),
        hands_over or not _HOUSEKEEPING.isdisjoint(words),
        terms(" ".join(required)),
        tuple(
            key
            for key, p in zip(required, parameters, strict=True)
            if kind_of(p) and p[-1] in MARKERS
        ),
    )
