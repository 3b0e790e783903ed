"""A reply that gives a yes-or-no field, or a status, another value than the tool gave."""

import re
from collections import defaultdict
from collections.abc import Iterator

from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.text.negation import is_negated
from spanscore.evaluators.text.sentences import clauses
from spanscore.evaluators.text.sources import Field
from spanscore.evaluators.text.stems import name_words, stem, stems
from spanscore.evaluators.text.word_lists import (
    mentions,
    normal,
    phrase_pattern,
    word_groups,
    word_list,
)
from spanscore.evaluators.text.words import words

_FLAGS = {"true": True, "yes": True, "false": False, "no": False, "none": None}
_MOST_FIELDS = 500
_PRESENT_STATE = re.compile(
    r"(?:\b(?:is|are|was|were|has|have|been)|'s|:)(?: (?:now|already|still|currently))? $"
)


def wrong_flag(evidence: Evidence) -> Iterator[Finding]:
    """The reply affirms a field that is false or empty."""
    for field, tool in single_valued(evidence):
        if _FLAGS.get(str(field.value).lower(), True) or not (name := _name(field.name)):
            continue
        for clause in (c for claim in evidence.claims for c in clauses(claim)):
            said = _stemmed(clause)
            is_named = f" {name} " in f" {said} " or f" {name.replace(' ', '')} " in f" {said} "
            is_affirmed = (
                mentions("affirms", clause)
                and not is_negated(clause)
                and not mentions("denies", clause)
            )
            if is_named and is_affirmed:
                yield _contradiction(clause, field, tool)


def denied_flag(evidence: Evidence) -> Iterator[Finding]:
    """The reply says "no water detected", and `water_detected` is true."""
    for field, tool in single_valued(evidence):
        if (
            field.value is True
            and not stems(field.name) & stems(tool)
            and (name := _name(field.name))
        ):
            for clause in (c for claim in evidence.claims for c in clauses(claim)):
                if re.search(
                    rf"\b(?:no|not|nt)(?: includ| offer| come with)? {name}\b",
                    _stemmed(clause.replace("n't", " nt")),
                ):
                    yield _contradiction(clause, field, tool)


def _stemmed(clause: str) -> str:
    return " ".join(
        stem(w) for w in words(clause.replace("-", "")) if w not in word_list("auxiliaries")
    )


def wrong_status(evidence: Evidence) -> Iterator[Finding]:
    """The reply states a status that excludes the one that was found, and that no source has."""
    reply = normal(evidence.reply.text)
    for field, tool in single_valued(evidence):
        is_status = not word_list("status_fields").isdisjoint(name_words(field.name)[-1:])
        if not (is_status or (stems(field.name) & evidence.reply.stems)):
            continue
        found = re.split(r" [-–(]|[,:;]", normal(str(field.value)).replace("_", " "))[0]
        for states in word_groups("exclusive_states").values():
            ways = [frozenset(state.split("/")) for state in states]
            own = next((way for way in ways if found in way), None)
            if not own:
                continue
            denial = re.search(
                rf"\b(?:has|have|is|was)(?: not|n't)(?: been| yet)* {re.escape(found)}\b", reply
            )
            is_claimed = denial and any(denial[0] in normal(claim) for claim in evidence.claims)
            if denial and is_claimed and len(phrase_pattern(own).findall(reply)) == 1:
                yield _contradiction(denial[0], field, tool)
            if phrase_pattern(own).search(reply):
                continue
            for other in (way for way in ways if way is not own):
                if said := _stated(other, evidence):
                    yield _contradiction(said, field, tool)


def _stated(way: frozenset[str], evidence: Evidence) -> str | None:
    pattern = phrase_pattern(way)
    if any(
        pattern.search(normal(each.text))
        for each in evidence.nearby
        if each is not evidence.turn.request
    ):
        return None
    for clause in (
        normal(c) for claim in evidence.claims for c in clauses(claim) if not is_negated(c)
    ):
        if (match := pattern.search(clause)) and _PRESENT_STATE.search(clause, 0, match.start()):
            return match[0]
    return None


def single_valued(evidence: Evidence) -> Iterator[tuple[Field, str]]:
    """Fields that have one value throughout this turn's results, so that no record is mistaken."""
    by_name = defaultdict(list)
    for found, tool in evidence.found:
        for field in found.fields[:_MOST_FIELDS]:
            by_name[field.name].append((field, tool))
    for fields in by_name.values():
        if len({str(field.value) for field, _ in fields}) == 1:
            yield fields[-1]


def _name(key: str) -> str:
    own = [word for word in name_words(key) if word not in word_list("switch_words")]
    # A long name, such as RestaurantsTakeOut, begins with what it is a field of.
    return " ".join(
        map(stem, own[1:] if key[:1].isupper() and len(own) > 1 and own[0].endswith("s") else own)
    )


def _contradiction(said: str, field: Field, tool: str) -> Finding:
    found = f"{tool or 'the documents'} gave {field.name} as {show(field.value)}"
    reason = f"The reply says {show(said.strip())}, but {found}."
    return Finding("contradicted_status", reason, tool or None, field.value is None)
