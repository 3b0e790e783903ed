"""Numbers, dates and identifiers in a claim that the evidence neither holds nor gives by sums."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import combinations

from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.grounding.claims import Claim
from spanscore.evaluators.grounding.evidence import Evidence, padded_times, values_in
from spanscore.evaluators.prose import stem, stems
from spanscore.evaluators.values import Date, Quantity, words

MOST_OPERANDS = 12
_CENT = Decimal("0.011")

_TOKEN = re.compile(r"[A-Za-z0-9][\w@./:#-]{2,200}", re.ASCII)
_IDENTIFIER = re.compile(
    r"@\w+\.|://|^www\.|^[A-Z]{1,5}-\d{2}|[A-Za-z]_?\d{2}|\d[A-Z]+\d|[A-Z]{3}\d"
)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ARITHMETIC = re.compile(
    r"\b(?:total|sum|altogether|combined|difference|remain|left|sav|more|less|cheaper|extra|"
    r"additional|refund|after|average|comes to|both|each|spen[dt]|across)|[=+×]",
    re.IGNORECASE,
)
_IDIOM = re.compile(r"\b24/7\b")


class Figures:
    def __init__(self, evidence: Evidence, claims: Sequence[Claim]) -> None:
        self._evidence = evidence
        self._claims = claims

    def faults(self, claim: Claim) -> Iterator[str]:
        for token in _identifiers(claim.text):
            if _squashed(token.removeprefix("https://")) not in self._letters:
                yield f"{show(token)} appears nowhere in the evidence"
        text = _without_identifiers(claim.text)
        for value in values_in(text):
            if isinstance(value, Date):
                held = self._holds_date(value)
            else:
                held = self._holds(value) or self._excused(value, text)
            if not held:
                yield f"{show(value.text)} is not in the evidence{self._instead(value, text)}"

    @cached_property
    def _letters(self) -> str:
        return _squashed(self._evidence.text)

    @cached_property
    def _numbers(self) -> list[tuple[str, Decimal]]:
        return [
            (field.key, Decimal(str(field.value)))
            for field in self._evidence.fields
            if type(field.value) in (int, float) and abs(field.value) < 10**15
        ]

    @cached_property
    def _dates(self) -> list[Date]:
        dates = [value for value in self._evidence.values if isinstance(value, Date)]
        return list({(*date.readings, date.is_time): date for date in dates}.values())

    @cached_property
    def _quantities(self) -> list[Quantity]:
        found = [value for value in self._evidence.values if isinstance(value, Quantity)]
        return list({(each.value, each.unit): each for each in found}.values())

    @cached_property
    def _by_size(self) -> dict[Decimal, list[Quantity]]:
        sizes = defaultdict(list)
        for quantity in self._quantities:
            sizes[abs(quantity.value)].append(quantity)
        return sizes

    def _holds_date(self, date: Date) -> bool:
        if date.is_time and not date.minute and date.hour is not None:
            hours = (Decimal(date.hour), Decimal(date.hour % 12 or 12))
            # "9-5" and {"opens": 9}
            if not any(each.is_time for each in self._dates) and set(hours) & set(self._by_size):
                return True
        return any(each.agrees(date) and (each.day or not date.day) for each in self._dates)

    def _holds(self, quantity: Quantity) -> bool:
        size = abs(quantity.value)
        same = self._by_size.get(size, [])
        if any(not (each.unit and quantity.unit) or each.unit == quantity.unit for each in same):
            return True
        if quantity.precision < 1 and any(n == size * 100 for _, n in self._numbers):
            return True  # An amount kept in cents.
        if any(size in (date.year, date.day if quantity.ordinal else None) for date in self._dates):
            return True
        digits = _squashed(quantity.text)
        if digits.isdigit() and len(digits) >= 3 and not quantity.unit:
            # The last digits of a card, or a group of a telephone number.
            text = self._evidence.text
            if re.search(rf"{digits}(?![\d.]\d|\d)", text) and digits in quantity.text:
                return True
        return any(quantity.agrees(each) for each in self._quantities[:5000])

    def _excused(self, quantity: Quantity, text: str) -> bool:
        size = abs(quantity.value)
        counted = stems(" ".join(words(text[quantity.end : quantity.end + 40])[:2]))
        if not size or (quantity.ordinal and (quantity.spelled or size <= 3)):
            return True
        if text[: quantity.start].endswith(" at ") and not quantity.unit:
            hours = {each.hour % 12 for each in self._dates if each.hour and not each.minute}
            if size <= 12 and size % 12 in hours:
                return True
        may_count = not quantity.unit or (quantity.spelled and quantity.unit == "day")
        if may_count and any(size == count for _, count in self._evidence.counts):
            return True
        if quantity.spelled and (size <= 1 or not (quantity.unit or counted & self._counted)):
            return True
        if not quantity.unit and size <= 5 and not counted & self._counted:
            # "Flight 2:" numbers the answer's own list.
            return text[quantity.end : quantity.end + 1] == ":"
        if any(quantity.agrees(each) for each in self._conversions(quantity)):
            return True
        return any(abs(size - each) <= _CENT for each in self._results(quantity, text))

    @cached_property
    def _counted(self) -> set[str]:
        """What the evidence gives a count of."""
        keys = [key for key, _ in (*self._numbers, *self._evidence.counts)]
        return stems(" ".join(keys + re.findall(r"\b\d{1,3} (\w+)", self._evidence.text)))

    @cached_property
    def _stated(self) -> list[Quantity]:
        """The quantities of the answer itself."""
        found = (values_in(_without_identifiers(claim.text)) for claim in self._claims)
        return [value for values in found for value in values if isinstance(value, Quantity)]

    def _conversions(self, quantity: Quantity) -> Iterator[Quantity]:
        for each in self._stated[:50]:
            if quantity.unit and each.unit not in (None, quantity.unit) and self._holds(each):
                yield each

    def _results(self, quantity: Quantity, text: str) -> Iterator[Decimal]:
        """What arithmetic gives. With free choice of operands any number would, so they are few."""
        size = abs(quantity.value)
        shown = [abs(each.value) for each in self._stated if abs(each.value) != size]
        yield from _combined(shown[:MOST_OPERANDS])
        for first in range(min(len(shown), 50)):
            yield from (sum(shown[first : first + n], Decimal()) for n in range(3, 7))
        if not _ARITHMETIC.search(text) or self._field_named(quantity, text):
            return
        by_key = defaultdict(list)
        for key, number in self._numbers:
            by_key[key].append(number)
        for column in by_key.values():
            yield from (sum(column, Decimal()), sum(column, Decimal()) / len(column))
        if len(self._quantities) <= MOST_OPERANDS:
            yield from _combined([abs(each.value) for each in self._quantities])

    def _field_named(self, value: Date | Quantity, text: str) -> list[str]:
        """The numeric fields that the words just before a value name."""
        before = {stem(word) for word in words(text[: value.start])[-5:]}
        named = [(key, n) for key, n in self._numbers[:2000] if key and stems(key) <= before]
        return [f"{key} = {number}" for key, number in named if stems(key)]

    def _instead(self, value: Date | Quantity, text: str) -> str:
        if isinstance(value, Date):
            others = [each.text for each in self._dates if each.is_time == value.is_time]
        else:
            alike = [each.text for each in self._quantities if each.unit == value.unit]
            others = self._field_named(value, text) or alike
        others = list(dict.fromkeys(others))
        return f", which has {listing(others, 3)}" if 0 < len(others) <= 3 else ""


def _combined(numbers: list[Decimal]) -> Iterator[Decimal]:
    for a, b in combinations(numbers, 2):
        yield from (a + b, abs(a - b), a * b, a * b / 100)
        if a and b:
            yield max(a, b) / min(a, b)


def _identifiers(text: str) -> list[str]:
    tokens = (token.rstrip(".:/-") for token in _TOKEN.findall(text))
    return [each for each in tokens if _IDENTIFIER.search(each) and not _is_timestamp(each)]


def _is_timestamp(token: str) -> bool:
    return re.match(r"\d{4}-\d\d-\d\dT", token) is not None


def _without_identifiers(text: str) -> str:
    for token in _identifiers(text):
        text = text.replace(token, "_")
    return _IDIOM.sub("_", padded_times(text))


def _squashed(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).lower()
