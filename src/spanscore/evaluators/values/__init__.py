"""Reads words, quantities and dates out of text in any script, so that they compare by value.

    find_quantities("$394B")[0].agrees(find_quantities("394.3 billion dollars")[0])   # True
    find_dates("5 March 2024")[0].agrees(find_dates("2024-03-05")[0])                 # True

Each finder works alone: the numbers inside a date are found as quantities too. Drop them by their
`start` and `end`, or use `find_values`, which does.
"""

from spanscore.evaluators.values.dates import Date, find_dates
from spanscore.evaluators.values.quantities import Quantity, find_quantities
from spanscore.evaluators.values.tokens import Word, find_words, fold, is_unspaced, word_set, words

__all__ = [
    "Date",
    "Quantity",
    "Word",
    "find_dates",
    "find_quantities",
    "find_values",
    "find_words",
    "fold",
    "is_unspaced",
    "word_set",
    "words",
]


def find_values(text: str) -> list[Date | Quantity]:
    """Dates, times of day, and the quantities outside them, in order."""
    dates = find_dates(text)
    if not dates:
        return list(find_quantities(text))
    dated = {place for date in dates for place in range(date.start, date.end)}
    quantities = [q for q in find_quantities(text) if not {q.start, q.end - 1} & dated]
    values: list[Date | Quantity] = [*dates, *quantities]
    return sorted(values, key=lambda value: value.start)
