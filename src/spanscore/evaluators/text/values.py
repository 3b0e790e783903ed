"""Dates and quantities together, so that texts compare by value.

find_values("$394B")[0].agrees(find_values("394.3 billion dollars")[0])   # True
"""

from spanscore.evaluators.text.dates import Date, find_dates
from spanscore.evaluators.text.quantities import Quantity, find_quantities
from spanscore.evaluators.text.units import UNITS

Value = Date | Quantity
MONEY, DURATION, CLOCK, DAY = "money", "time", "clock", "day"


def find_values(text: str) -> list[Value]:
    """Dates, times of day, and the quantities outside them, in order."""
    dates = find_dates(text)
    if not dates:
        return list(find_quantities(text))
    dated = {place for date in dates for place in range(date.start, date.end)}
    quantities = [q for q in find_quantities(text) if not {q.start, q.end - 1} & dated]
    values: list[Value] = [*dates, *quantities]
    return sorted(values, key=lambda value: value.start)


def kind_of(value: Value) -> str | None:
    """What a value measures, such as money or length. None for a bare number."""
    if isinstance(value, Date):
        return CLOCK if value.is_time else DAY
    if value.unit is None:
        return None
    dimension = UNITS[value.unit].dimension
    return dimension if dimension.islower() and dimension != "pound" else MONEY


def agree(one: Value, other: Value) -> bool:
    if isinstance(one, Date):
        return isinstance(other, Date) and one.agrees(other)
    return isinstance(other, Quantity) and one.agrees(other)
