"""A date must be stated in the conversation, in any format, or be relative to something."""

import calendar
import re
from datetime import date

from spanscore.evaluators.calls.arguments import Argument
from spanscore.evaluators.calls.conversation import Conversation
from spanscore.evaluators.calls.findings import Finding
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.values import Date, find_dates

_LONGEST = 40
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = re.compile(rf"\b(?:{'|'.join(_WEEKDAYS)})", re.I)
_RELATIVE = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|now|current\w*|latest|recent\w*|soon\w*|asap|earli\w+"
    r"|later|upcoming|days?|nights?|week\w*|fortnight|month\w*|quarter\w*|q[1-4]|years?|ytd|hours?"
    r"|minutes?|morning|afternoon|evening|spring|summer|autumn|fall|winter|christmas|easter|eve"
    r"|thanksgiving|halloween|holidays?)\b",
    re.I,
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


def stated_day(argument: Argument) -> Date | None:
    """The day that the value names, if it is a date or a timestamp."""
    value = argument.value
    if not isinstance(value, str) or len(value) > _LONGEST or not re.search(r"\d{4}", value):
        return None
    found = find_dates(value)
    return found[0] if found and found[0].day and found[0].start == 0 else None


def check_day(argument: Argument, day: Date, conversation: Conversation) -> Finding | None:
    text = conversation.text
    if day.text in text or not conversation.searchable:
        return None
    stated = [found for found in conversation.dates if not found.is_time]
    if any(day.agrees(found) for found in stated):
        return None
    if not stated and day.text in argument.illustration:
        fault = (
            f"{argument.path}: {show(argument.value)} is the example from the tool's description"
        )
        return Finding(f"{fault}, not a date from the conversation", uncertain=True)
    spoken = " ".join(p.text for p in conversation.passages if p.role in ("user", "assistant"))
    if _RELATIVE.search(spoken) or _loosely_stated(day, spoken, stated):
        return None
    fault = f"{argument.path}: {show(argument.value)}"
    if named := {name.lower() for name in _WEEKDAY.findall(spoken)}:
        falls_on = _weekdays(day)
        if not falls_on or named & set(falls_on):
            return None
        asked = listing(sorted(name.title() for name in named))
        fault += f" is a {falls_on[0].title()}, but the conversation names {asked}"
        return Finding(fault, uncertain=True)
    if stated:
        dates = listing(dict.fromkeys(found.text for found in stated))
        return Finding(f"{fault} is none of the conversation's dates ({dates})", uncertain=True)
    return Finding(f"{fault} has no source: the conversation names no date", uncertain=True)


def _loosely_stated(day: Date, text: str, stated: list[Date]) -> bool:
    """As in "the 5th", "May 3-7", "3/5", "in March" and "during 2023"."""
    for year, month, number in day.readings:
        if not month:
            continue
        other_year = any(s.year and s.year != year and s.agrees(_yearless(day)) for s in stated)
        if not other_year and re.search(rf"(?<![\d:])0?{number}(?![\d:])", _beside(stated, text)):
            return True
        at_edge = number in (1, calendar.monthrange(year or 2000, month)[1])
        period = rf"\b(?:{_MONTHS.split()[month - 1]}|{year}\b)"
        if at_edge and re.search(period, _beside(stated, text), re.I):
            return True
    return False


def _yearless(day: Date) -> Date:
    return Date(day.text, 0, 0, month=day.month, day=day.day, ambiguous=day.ambiguous)


def _beside(stated: list[Date], text: str) -> str:
    for written in {found.text for found in stated if found.day}:
        text = text.replace(written, " ")
    return text


def _weekdays(day: Date) -> list[str]:
    return [_WEEKDAYS[date(y, m, d).weekday()] for y, m, d in day.readings if y and m and d]
