"""The figures and codes of a reply that the evidence neither holds nor gives by arithmetic."""

import re
from functools import lru_cache

from spanscore.evaluators.grounding.evidence import SMALL, Evidence
from spanscore.evaluators.text.arithmetic import follows
from spanscore.evaluators.text.codes import find_codes, squashed
from spanscore.evaluators.text.dates import Date
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.stems import stems
from spanscore.evaluators.text.units import UNITS
from spanscore.evaluators.text.values import CLOCK, DAY, DURATION, Value, kind_of
from spanscore.evaluators.text.word_lists import mentions

_MOST_VALUES = 200

# A total may rest on a subtotal that rests on a price.
_STEPS = 3

_ZONE = re.compile(
    r"\b(?:UTC|GMT|[ECMP][SD]?T|CES?T|[BIJ]ST)\b|:\d\d(?:Z|[+-]\d\d:?00\b)|[Tt]ime.?zone"
)

_SCALES = (12, 60, 100, 1000, 1024)
_DAY_SECONDS = 86_400

_IDIOMS = {"month": 12, "day": 7, "h": 24}


def novel_codes(evidence: Evidence) -> list[str]:
    codes = (code for claim in evidence.claims for code in find_codes(claim))
    issued = (code for code in codes if sum(map(str.isdigit, code)) > 2 or re.search("[@/]", code))
    return [
        code
        for code in dict.fromkeys(issued)
        if not any(
            squashed(code.lstrip("v").rpartition("://")[2]) in each.squashed
            for each in evidence.everything
        )
    ]


@lru_cache(maxsize=1)
def novel_values(evidence: Evidence) -> list[tuple[str, Value]]:
    """Each with the sentence that claims it. Only sourced figures may explain another."""
    said = [(sentence, value) for sentence, values in evidence.said.items() for value in values]
    open_ = [(s, v) for s, v in said[:_MOST_VALUES] if is_specific(v) and not evidence.states(v)]
    for _ in range(_STEPS):
        sourced = [v for s, v in said if (s, v) not in open_]
        open_ = [
            (s, v)
            for s, v in open_
            if _is_misquoted(v, evidence) or not _is_derived(v, sourced, evidence)
        ]
    return [(sentence, value) for sentence, value in open_ if sentence in evidence.claims]


def _is_misquoted(value: Value, evidence: Evidence) -> bool:
    """The value is an unmentioned one in another unit, or with one digit wrong beside its name."""
    if isinstance(value, Date):
        return False
    # "6 months" for "6 weeks".
    for other in (q for found, _ in evidence.found for q in found.quantities if q.unit):
        if (
            kind_of(other) == kind_of(value) == DURATION
            and other.value == value.value
            and not evidence.mentions(other)
        ):
            return True
    for field in (f for found, _ in evidence.found for f in found.fields if f.number):
        if is_slip(float(value.value), field.number or 0) and (
            field.number not in evidence.reply.digits
        ):
            before = next(
                s[max(value.start - 25, 0) : value.start]
                for s, vs in evidence.said.items()
                if value in vs
            )
            if stems(field.name) and stems(field.name) <= stems(before) and field.name != "total":
                return True
    return False


def is_slip(said: float, found: float) -> bool:
    one, other = f"{abs(said):.2f}", f"{abs(found):.2f}"
    slips = sum(a != b for a, b in zip(one, other, strict=False))
    return len(one) == len(other) > 5 and (sorted(one) == sorted(other) or slips == 1)


def is_specific(value: Value) -> bool:
    if isinstance(value, Date):
        return value.is_time or value.day is not None
    is_count = not value.unit and (
        value.spelled or (abs(value.value) <= SMALL and value.precision >= 1)
    )
    is_idiom = value.spelled and (
        abs(value.value) <= 1 or _IDIOMS.get(value.unit or "") == value.value
    )
    return not (value.ordinal or is_count or is_idiom)


def _is_derived(value: Value, own: list[Value], evidence: Evidence) -> bool:
    known = [*own, *(other for each in evidence.nearby for other in each.values)]
    if isinstance(value, Date):
        return (_is_reckoned_time if value.is_time else _is_reckoned_day)(value, known, evidence)
    timely = [
        *own,
        *(
            other
            for each in (*(s for s, _ in evidence.found), evidence.turn.request)
            for other in each.values
        ),
    ]
    # In French and Portuguese, `9 h` is also a time of day.
    if value.unit == "h" and any(
        value.value * 60 in _minutes(o) for o in known if isinstance(o, Date)
    ):
        return True
    if kind_of(value) == DURATION and _is_interval(value, timely if evidence.found else known):
        return True
    amounts = [other for other in known if isinstance(other, Quantity) and not other.ordinal]
    # The unit of a bare number may be in its key, or one that the lists lack.
    if any(
        not other.unit and other.value == value.value * scale
        for other in amounts
        for scale in _SCALES
    ):
        return True
    in_view = (q for q in (*own, *evidence.turn.request.values) if isinstance(q, Quantity))
    shown = [
        q
        for q in in_view
        if not q.ordinal and not (kind_of(value) == DURATION and q.spelled and not q.unit)
    ]
    prompted = [q for each in evidence.turn.prompts for q in each.quantities if q.unit][:20]
    return follows(value, amounts + prompted, shown, evidence.columns)


def _is_reckoned_day(day: Date, known: list[Value], evidence: Evidence) -> bool:
    """Days are reckoned from today and from periods, so only a plain misquote is novel."""
    texts = [evidence.reply, evidence.turn.request, *(each for each, _ in evidence.found)]
    if any(kind_of(other) == DURATION for other in known):
        return True
    if any(mentions("periods", each.text[:5000]) for each in texts):
        return True
    days = (other for other in known if isinstance(other, Date) and other.day)
    return not any(other.month == day.month or other.day == day.day for other in days)


def _is_reckoned_time(time: Date, known: list[Value], evidence: Evidence) -> bool:
    texts = [evidence.reply, evidence.turn.request, *(each for each, _ in evidence.found)]
    stated = (other for other in known if kind_of(other) == CLOCK and evidence.states(other))
    others = {m for other in stated if isinstance(other, Date) for m in _minutes(other)}
    gaps = {abs(own - other) for own in _minutes(time) for other in others}
    if any(_ZONE.search(each.raw) for each in texts) and any(gap % 30 == 0 for gap in gaps):
        return True
    # As some systems write it: 0930, or 9:0.
    forms = [f for m in _minutes(time) for f in (f"{m // 60:02}{m % 60:02}", f"{m // 60}:{m % 60}")]
    if any(re.search(rf"(?<!\d){form}(?!\d)", each.raw) for form in forms for each in texts[1:]):
        return True
    amounts = [other for other in known if isinstance(other, Quantity)]
    return any(
        (_seconds(q) / 60 if kind_of(q) == DURATION else float(q.value)) in gaps
        for q in amounts
        if kind_of(q) == DURATION or (not q.unit and q.value % 5 == 0)
    )


def _is_interval(length: Quantity, known: list[Value]) -> bool:
    if _seconds(length) >= _DAY_SECONDS:
        return any(kind_of(other) == DAY for other in known)
    times = {m for other in known if isinstance(other, Date) for m in _minutes(other)}
    gaps = {(a - b) % 1440 for a in times for b in times}
    forms = {form for gap in gaps for form in (gap, gap / 60, gap % 60, gap // 60)}
    return any(abs(form - float(length.value)) <= float(length.precision) for form in forms)


def _minutes(time: Date) -> list[int]:
    return [(hour or 0) * 60 + (minute or 0) for hour, minute, _ in time.readings if time.is_time]


def _seconds(length: Quantity) -> float:
    return abs(float(length.value * UNITS[length.unit or "sec"].size))
