"""A number must be stated in the conversation, or follow from numbers that are."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from spanscore.evaluators.calls.arguments import Argument
from spanscore.evaluators.calls.conversation import Conversation
from spanscore.evaluators.calls.findings import Finding
from spanscore.evaluators.calls.kinds import KINDS, MARKERS
from spanscore.evaluators.calls.labels import occurrences
from spanscore.evaluators.calls.terms import content_words, split_words, terms
from spanscore.evaluators.explanations import listing
from spanscore.evaluators.values import Quantity, word_set
from spanscore.evaluators.values.units import UNIT_NAMES, UNITS

# Among more numbers than this, some sum or product fits any value.
_MOST_OPERANDS = 12
# Settings that the agent is free to choose, and facts that it may know or work out.
_FREE = word_set(
    "limit top k n max maximum min page size offset count result timeout retry precision decimal "
    "threshold temperature seed depth radius priority confidence score latitude longitude lat lon "
    "lng long coordinate location year timestamp time epoch port level brightness volume width "
    "height index total outcome rating guest people party passenger adult traveler age"
)
_MONEY = word_set("amount price cost fee refund payment balance")
_SCALE = re.compile(r" ?(thousand|[mb]illion|trillion)", re.I)
_CONVERSIONS = (7, 12, 24, 30, 52, 60, 100, 365, 1000, 1024, 3600)


def check_amount(argument: Argument, conversation: Conversation) -> Finding | None:
    value = argument.value
    if isinstance(value, str | bool) or not 1 < abs(value) < 1e15 or not conversation.searchable:
        return None
    if not _MONEY.intersection(argument.words) and _is_free(argument, conversation):
        return None
    written = f"{abs(value):.15g}"
    if places := list(islice(occurrences(written, conversation.text), _MOST_OPERANDS)):
        return _dropped_scale(argument, conversation.text, places)
    if any(occurrences(written, argument.description)):
        return None
    text = conversation.text
    quantities = [q for q in conversation.quantities if not _is_identifier(q, text)]
    # Nights may be worked out from the user's dates, but nothing from today's in the prompt.
    first = conversation.passages[0]
    days = [d for d in conversation.dates if first.role == "system" and d.end <= len(first.text)]
    quantities = [q for q in quantities if not any(d.start <= q.start < d.end for d in days[:20])]
    # A parameter in a unit that nobody used calls for a conversion, and there are too many to list.
    named = [*split_words(argument.name), *content_words(argument.rules)]
    if ({UNIT_NAMES.get(word) for word in named} & UNITS.keys()) - {
        quantity.unit for quantity in quantities
    }:
        return None
    if len({quantity.value for quantity in quantities}) > _MOST_OPERANDS:
        return None
    # With no number to go by, "a week" or "for the family" may still imply one, but no price.
    if not quantities and not _MONEY.intersection(argument.words):
        return None
    if any(_close(abs(value), abs(other)) for other in _derived(quantities, conversation)):
        return None
    fault = f"{argument.path}: {value} is not in the conversation"
    if quantities:
        stated = listing(dict.fromkeys(quantity.text for quantity in quantities))
        fault += f", and does not follow from its numbers ({stated})"
    return Finding(fault, uncertain=True)


def _is_free(argument: Argument, conversation: Conversation) -> bool:
    """A setting of the agent's own, as is an optional one that the user never spoke of."""
    if _FREE.intersection(argument.words):
        return True
    spoken = " ".join(p.text for p in conversation.passages if p.role == "user")
    return not argument.required and terms(argument.name).isdisjoint(terms(spoken))


def _is_identifier(quantity: Quantity, text: str) -> bool:
    before = text[max(quantity.start - 20, 0) : quantity.start]
    label = "".join(split_words(before)[-1:])
    named = before.endswith("#") or label in KINDS or label in MARKERS
    return named and quantity.text.isdigit() and len(quantity.text) > 3


def _dropped_scale(argument: Argument, text: str, places: list[tuple[int, int]]) -> Finding | None:
    scales = [_SCALE.match(text, end) for _, end in places]
    if not scales[0] or not all(scales) or _SCALE.search(f"{argument.name} {argument.description}"):
        return None
    fault = f"{argument.path}: got {argument.value}, but the conversation says "
    return Finding(f"{fault}{argument.value} {scales[0][1]}", uncertain=True)


def _derived(quantities: Sequence[Quantity], conversation: Conversation) -> Iterator[float]:
    for quantity in quantities:
        yield from _conversions(quantity)
    yield from (date.hour for date in conversation.dates if date.hour is not None)
    numbers = [float(quantity.value) for quantity in quantities][: 2 * _MOST_OPERANDS]
    results = [sum(numbers)]
    for a, b in combinations(numbers, 2):
        results += (a + b, a - b, a * b, a * b / 100)
        for x, y in ((a, b), (b, a)):
            results += (x / y if y else 0, x * (1 + y / 100), x * (1 - y / 100))
    yield from results
    if len(numbers) <= 4:
        yield from (result + sign * n for result in results for n in numbers for sign in (1, -1))
    if re.search(r"\b(?:half|double|twice|split|each|both|pair)\b", conversation.text, re.I):
        yield from (number * factor for number in numbers for factor in (1 / 4, 1 / 3, 0.5, 2))


def _conversions(quantity: Quantity) -> Iterator[float]:
    value = float(quantity.value)
    # "More than 5" may be passed as 6.
    yield from (value, value + 1, value - 1, float(quantity.alternative or 0))
    for factor in _CONVERSIONS:
        yield from (value * factor, value / factor)
    if unit := UNITS.get(quantity.unit or ""):
        base = (quantity.value + unit.offset) * unit.size
        alike = (other for other in UNITS.values() if other.dimension == unit.dimension)
        yield from (float(base / other.size - other.offset) for other in alike)


def _close(value: float, other: float) -> bool:
    """Equal, or `other` rounded or cut short."""
    whole = other != round(other) and abs(value - other) < 1 and value == round(value)
    return math.isclose(value, other, rel_tol=0 if other == round(other) else 0.005) or whole
