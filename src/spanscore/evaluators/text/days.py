"""The days that a text may mean, whether it writes them out or says "next Friday"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from spanscore.evaluators.text.dates import Date, find_dates
from spanscore.evaluators.text.word_lists import mentions, normal, phrase_pattern, word_groups

_TODAY = re.compile(r"today|current (?:date|time)|\bnow\b|\bdate\b|heute|hoy|aujourd|hoje", re.I)
_RANGE_END = re.compile(r" ?(?:to|through|until|and|or|[-–]) ?(?:the )?(\d\d?)(?![\d:]| ?[ap]m)")
_RANGE_START = re.compile(r"(?<![\d:])(\d\d?)(?:\.|st|nd|rd|th)? ?(?:[-–]|\w{1,7}(?: \w{2,3})? )$")
_DAY_OF_MONTH = re.compile(
    r"\b(\d\d?)(?:st|nd|rd|th)\b(?! (?:floor|one|time))"
    r"|\b(?:el|le|il|dia|am|den|zum) (\d\d?)\b(?![:,]\d)"
    r"|(?<![\d月])(\d\d?)[日号]"
)
_SHORT_DATE = re.compile(r"(?<![\d./])(\d\d?)[/.](\d\d?)(?![\d/%]|\.\d)")
# A date without a year is within this many days of today.
_FAR_DAYS = 330


class DayMention(NamedTuple):
    text: str
    days: frozenset[date]
    # Written out, as a weekday or "tomorrow" is not.
    explicit: bool


def today_in(prompt: str) -> date | None:
    """The date that a system prompt gives as today's."""
    for found in find_dates(prompt):
        if _TODAY.search(prompt, max(found.start - 40, 0), found.start) and (day := as_day(found)):
            return day
    return None


def as_day(found: Date) -> date | None:
    return (
        date(found.year, found.month, found.day)
        if found.year and found.month and found.day
        else None
    )


def day_mentions(text: str, today: date, *, relative: bool = True) -> list[DayMention]:
    """Each day that the text names, with every date that it may mean."""
    found = list(_written(text, today))
    if relative:
        anchors = [min(m.days, key=lambda day: abs(day - today)) for m in found if m.days]
        found += _relative(normal(text), today, anchors)
    return [mention for mention in found if mention.days]


def weekdays_in(text: str) -> Iterator[tuple[str, int]]:
    for number, names in word_groups("weekdays").items():
        for match in phrase_pattern(names).finditer(text):
            yield match[0], int(number)


def _written(text: str, today: date) -> Iterator[DayMention]:
    rest = text
    for found in find_dates(text):
        if found.is_time or not found.day or not found.month:
            continue
        rest = rest.replace(found.text, " ")
        yield DayMention(found.text, _union(_dated(*r, today) for r in found.readings), True)
        ends = _RANGE_END.match(text, found.end), _RANGE_START.search(text[: found.start][-20:])
        for other in filter(None, ends):
            months = (found.month - 2) % 12 + 1, found.month, found.month % 12 + 1
            days = _union(_dated(found.year, month, int(other[1]), today) for month in months)
            yield DayMention(other[1], days, False)
    for match in _SHORT_DATE.finditer(rest):
        a, b = int(match[1]), int(match[2])
        yield DayMention(match[0], _dated(None, a, b, today) | _dated(None, b, a, today), False)
    for match in _DAY_OF_MONTH.finditer(rest):
        number = int(match[match.lastindex or 0])
        days = _union(_dated(None, month, number, today) for month in range(1, 13))
        yield DayMention(match[0], days, match.lastindex == 1)


def _relative(text: str, today: date, anchors: list[date]) -> Iterator[DayMention]:
    # "La mañana" is the morning.
    text = text.replace("la manana", " ")
    reach = 21 if mentions("other_week", text) else 7
    for name, weekday in weekdays_in(text):
        # In "Thursday, January 7" the weekday only repeats the date.
        if all(anchor.weekday() != weekday for anchor in anchors):
            near = (a + timedelta(n) for a in (today, *anchors) for n in range(-reach, reach + 1))
            yield DayMention(name, frozenset(d for d in near if d.weekday() == weekday), False)
    for offset, names in word_groups("day_offsets").items():
        if match := phrase_pattern(names).search(text):
            text = text.replace(match[0], " ")
            yield DayMention(match[0], frozenset([today + timedelta(int(offset))]), False)


def _dated(year: int | None, month: int | None, day: int | None, today: date) -> frozenset[date]:
    days = set()
    for each in [year] if year else range(today.year - 1, today.year + 2):
        with suppress(ValueError):
            days.add(date(each, month or 0, day or 0))
    return frozenset(day for day in days if year or abs((day - today).days) < _FAR_DAYS)


def _union(sets: Iterator[frozenset[date]]) -> frozenset[date]:
    return frozenset().union(*sets)
