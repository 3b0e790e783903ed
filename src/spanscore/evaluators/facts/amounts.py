"""When one value states another."""

from dataclasses import replace
from decimal import Decimal

from spanscore.evaluators.facts.terms import Term
from spanscore.evaluators.text.dates import Date
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.units import UNITS

_MEASURED = ("length", "area", "speed")


def states(said: Term, wanted: Term) -> bool:
    given, value = said.value, wanted.value
    if isinstance(given, Quantity) and isinstance(value, Quantity):
        if wanted.label and said.label:
            # The 3.10 of "Python 3.10" is no amount: it is not 3.1, and nothing rounds to it.
            is_version = value.value % 1 and said.word != wanted.word
            return not is_version and given.agrees(value, rounding=False)
        if (said.falls and value.value < 0) or (wanted.falls and given.value < 0):
            given, value = (replace(q, value=abs(q.value)) for q in (given, value))
        return given.agrees(value) or _is_round_measure(value, given)
    if isinstance(given, Date) and isinstance(value, Date):
        # People leave the year out of a date that is near.
        return given.covers(value) or (given.agrees(value) and bool(given.day and value.day))
    if isinstance(given, Date) and isinstance(value, Quantity):
        return value.unit is None and value.value == given.year
    return False


def _is_round_measure(value: Quantity, given: Quantity) -> bool:
    """`24,900 miles` was hardly measured to the mile, whereas `$24,900` is a price."""
    if value.unit is None or UNITS[value.unit].dimension not in _MEASURED or value.value % 100:
        return False
    return replace(value, precision=Decimal(100)).agrees(given)


def is_year(term: Term) -> bool:
    return isinstance(term.value, Quantity) and len(term.word) == 4 and "1" < term.word < "21"


def is_setting(term: Term) -> bool:
    """A year or an order's number says what a figure is about, and may go unsaid beside it."""
    return is_year(term) or (term.label and len(term.word) >= 4 and term.word.isdigit())


def is_exact(term: Term, in_sentence: bool) -> bool:
    """Whether the term is a value or code that must be there. "One of" and "first, ..." are not."""
    value = term.value
    if isinstance(value, Quantity) and value.spelled and not value.unit:
        return value.value != 1 and not (value.ordinal and in_sentence)
    return value is not None or term.code


def same_kind(one: Term, other: Term) -> bool:
    """Whether one could have been given in the other's place."""
    first, second = one.value, other.value
    if isinstance(first, Date) and isinstance(second, Date):
        return first.is_time == second.is_time
    if isinstance(first, Quantity) and isinstance(second, Quantity):
        alike = is_year(one) == is_year(other) or (one.label and other.label)
        return alike and is_exact(other, True)
    if one.code or other.code:
        return one.code == other.code
    return bool(first and second) and (is_year(one) or is_year(other))
