"""Dates, whole or partial, and times of day."""

from calendar import monthrange
from dataclasses import dataclass
from functools import cache

import regex

from spanscore.evaluators.text.numerals import ORDINAL, any_of, read_ordinal
from spanscore.evaluators.text.units import by_name
from spanscore.evaluators.text.words import plain

_MONTHS = by_name(
    {
        1: "january jan januar janvier enero janeiro gennaio januari января январь январе يناير "
        "जनवरी มกราคม",
        2: "february feb februar février febrero fevereiro febbraio februari февраля февраль "
        "феврале فبراير फ़रवरी फरवरी กุมภาพันธ์",
        3: "march mar märz mars marzo março maart марта март марте مارس मार्च มีนาคม",
        4: "april apr avril abril aprile апреля апрель апреле أبريل अप्रैल เมษายน",
        5: "may mai mayo maio maggio mei мая май мае مايو मई พฤษภาคม",
        6: "june jun juni juin junio junho giugno июня июнь июне يونيو जून มิถุนายน",
        7: "july jul juli juillet julio julho luglio июля июль июле يوليو जुलाई กรกฎาคม",
        8: "august aug août agosto augustus августа август августе أغسطس अगस्त สิงหาคม",
        9: "september sep sept septembre septiembre setembro settembre сентября сентябрь сентябре "
        "سبتمبر सितंबर กันยายน",
        10: "october oct oktober octobre octubre outubro ottobre октября октябрь октябре أكتوبر "
        "अक्टूबर ตุลาคม",
        11: "november nov novembre noviembre novembro ноября ноябрь ноябре نوفمبر नवंबर พฤศจิกายน",
        12: "december dec dezember décembre diciembre dezembro dicembre декабря декабрь декабре "
        "ديسمبر दिसंबर ธันวาคม",
    }
)
# "These 2 may differ."
_VERB = regex.compile(r"[0-9]+ (?:may|march)")
_BUDDHIST_ERA = 543
_AFTERNOON = ("午後", "下午", "晚上", "오후")

Reading = tuple[int | None, int | None, int | None]


@dataclass(frozen=True, slots=True)
class Date:
    """A date or a time of day; a timestamp gives one of each. Parts not written are None."""

    text: str
    start: int
    end: int
    year: int | None = None
    month: int | None = None
    day: int | None = None
    hour: int | None = None
    minute: int | None = None
    # `03/04/2024` may have its day and month the other way round, and `3:30` may be 15:30.
    ambiguous: bool = False

    @property
    def is_time(self) -> bool:
        return self.hour is not None

    @property
    def readings(self) -> list[Reading]:
        """Each (year, month, day) that it may mean; for a time, each (hour, minute, None)."""
        both: list[Reading] = [(self.year, self.month, self.day), (self.year, self.day, self.month)]
        if self.hour is not None:
            both = [(self.hour, self.minute, None), ((self.hour + 12) % 24, self.minute, None)]
        return both if self.ambiguous else both[:1]

    def agrees(self, other: "Date") -> bool:
        """Whether the parts that both state are equal: `March 2024` agrees with `5 March`."""
        return self.is_time == other.is_time and any(
            all(a is None or b is None or a == b for a, b in zip(mine, theirs, strict=True))
            for mine in self.readings
            for theirs in other.readings
        )

    def covers(self, other: "Date") -> bool:
        """Whether it agrees with the other, and states every part that the other does."""
        parts = zip(self.readings[0], other.readings[0], strict=True)
        return self.agrees(other) and all(a is not None or b is None for a, b in parts)


@cache
def _pattern() -> "regex.Pattern[str]":
    month = rf"(?P<name>{any_of(_MONTHS)})(?![\p{{L}}--\p{{Thai}}])\.?"
    day = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th|er|º)?(?![0-9]|[:.,][0-9]{2,3}\b)"
    spelled_day = rf"(?P<spelled>{ORDINAL})"
    year = r"(?P<year>[12][0-9]{3})(?![0-9])"
    then_year = rf"(?:(?: ?, ?| |-)(?:of |de |del |พ\.ศ\. ?)?{year})"
    half = r"(?P<half>[ap])(?:m|\. ?m\.?)(?!\p{Latin})"
    with_digits = [
        rf"{year}(?P<s>[-/.])(?P<month>[01]?[0-9])(?P=s)(?P<day>[0-3]?[0-9])(?![0-9])",
        r"(?P<year>[0-9]{4}) ?[年년] ?(?P<month>[01]?[0-9]) ?[月월]"
        r"(?: ?(?P<day>[0-3]?[0-9]) ?[日号일])?",
        r"(?P<month>[01]?[0-9]) ?[月월] ?(?P<day>[0-3]?[0-9]) ?[日号일]",
        rf"(?P<a>[0-3]?[0-9])(?P<s>[-/.])(?P<b>[0-3]?[0-9])(?P=s){year}",
        r"(?P<a>[0-3]?[0-9])/(?P<b>[0-3]?[0-9])/(?P<year>[0-9]{2})(?![0-9/])",
        rf"{day}\.?[ -]?(?:of |de )?{month}{then_year}?",
        r"(?P<hour>[0-2]?[0-9]):(?P<minute>[0-5][0-9])(?::[0-5][0-9](?:\.[0-9]{1,9})?"
        rf"(?:z|[+-][01][0-9]:?[0-5][0-9])?)?(?![0-9])(?: ?{half})?",
        rf"(?P<hour>[01]?[0-9])(?:\.(?P<minute>[0-5][0-9]))? ?{half}",
        r"(?P<hour>[0-2]?[0-9]) ?(?:o['’]clock|uhr)\b",
    ]
    with_words = [
        rf"{month} ?(?:the )?(?:{day}|{spelled_day}){then_year}?",
        rf"{month}{then_year}",
        rf"{spelled_day} of {month}{then_year}?",
        r"(?P<named>noon|midday|midnight)\b",
    ]
    east_asian_time = (
        rf"(?P<part>午前|上午|오전|{'|'.join(_AFTERNOON)})? ?(?<![0-9])(?P<hour>[0-2]?[0-9])"
        r"[時点點시](?![間간])(?: ?(?P<minute>[0-5]?[0-9])[分분]|(?P<thirty>半))?"
    )
    return regex.compile(
        rf"(?=[0-9])(?<![0-9]|[0-9][.,:])(?:{'|'.join(with_digits)})"
        rf"|\b(?=\p{{L}})(?:{'|'.join(with_words)})|(?=[0-9午上下晚오]){east_asian_time}",
        regex.V1,
    )


def find_dates(text: str) -> list[Date]:
    """Every date and time of day, in order. A year alone is a quantity, and a month a word."""
    found = []
    for match in _pattern().finditer(plain(text)):
        date = (_time if match["hour"] or match["named"] else _date)(match, text)
        if date:
            found.append(date)
    return found


def _date(match: "regex.Match[str]", text: str) -> Date | None:
    year, month, day = (int(match[p]) if match[p] else None for p in ("year", "month", "day"))
    ambiguous = False
    if match["name"]:
        month = _MONTHS[match["name"]]
        if not text.islower() and _VERB.fullmatch(text, *match.span()):
            return None
        if year and year > 2400 and "\u0e00" < match["name"] < "\u0e7f":
            year -= _BUDDHIST_ERA
    if match["spelled"]:
        day = read_ordinal(match["spelled"])
    if match["a"]:
        month, day = int(match["a"]), int(match["b"])
        ambiguous = month != day and max(month, day) <= 12
        if month > 12 or (ambiguous and match["s"] == "."):
            month, day = day, month
    if year is not None and len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if month is None or not 1 <= month <= 12:
        return None
    if day is not None and not 1 <= day <= monthrange(year or 2000, month)[1]:
        return None
    start, end = match.start(), match.start() + len(match[0].rstrip("."))
    return Date(text[start:end], start, end, year, month, day, ambiguous=ambiguous)


def _time(match: "regex.Match[str]", text: str) -> Date | None:
    if match["named"]:
        hour, ambiguous = 0 if match["named"] == "midnight" else 12, False
    else:
        hour = int(match["hour"])
        half = match["half"] or match["part"]
        clock_style = match["hour"].startswith("0") or match[0].count(":") > 1
        ambiguous = not half and hour <= 12 and not clock_style
        if half and hour <= 12:
            hour = hour % 12 + (12 if half in ("p", *_AFTERNOON) else 0)
    if hour > 24:
        return None
    minute = 30 if match["thirty"] else int(match["minute"] or 0)
    start, end = match.span()
    return Date(text[start:end], start, end, hour=hour % 24, minute=minute, ambiguous=ambiguous)
