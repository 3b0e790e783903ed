"""A number must be one that the user gave, or follow from the conversation's numbers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from spanscore.evaluators.arguments.argument import Argument
from spanscore.evaluators.arguments.identifiers import is_identifier
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.text.arithmetic import follows
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.sentences import is_english
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.units import UNIT_NAMES, UNITS
from spanscore.evaluators.text.word_lists import mentions, word_list

_SCALES = (7, 12, 24, 30, 60, 100, 365, 1000, 1024, 3600)
# The user's number and a wrong one for the same thing are seldom further apart than this.
_MOST_RATIO = 12
# Counts up to this are everywhere, so finding one in the conversation means nothing.
_SMALL = 12
_DIGITS = re.compile(r"-?\d{1,12}(?:\.\d{1,6})?")


def wrong_amount(step: Step) -> Iterator[Finding]:
    """The call has a number that the user did not give, and lacks a similar one that they did."""
    for argument, number in _numbers(step):
        if _is_asked(step, number) or not (unused := _unused(step)):
            continue
        rivals = [
            q for q in unused if 1 / _MOST_RATIO <= abs(float(q.value)) / number <= _MOST_RATIO
        ]
        # Where the parameter names its unit, a bare number may be in another.
        if unit := _unit_of(argument):
            alike = (
                q for q in rivals if q.unit and UNITS[q.unit].dimension == UNITS[unit].dimension
            )
            bare = (q for q in rivals if not q.unit)
            rivals = [
                *alike,
                *(q for q in bare if number <= _SMALL or _digits(q.value) == _digits(number)),
            ]
        is_known = _is_known(step, argument, number)
        if number <= _SMALL:
            spoken = (*step.turn.requests, step.turn.offer)
            is_known = any(q.value == number for each in spoken for q in each.quantities)
        # "Add two more" is passed as a new total.
        is_relative = mentions("relative_amount", step.request.text) or len(unused) > 2
        rivals.sort(key=lambda rival: _digits(rival.value) != _digits(number))
        is_transposed = (
            bool(rivals) and number > _SMALL and _digits(rivals[0].value) == _digits(number)
        )
        if (
            rivals
            and not is_known
            and (is_transposed or not (is_relative and _follows(step, number)))
        ):
            yield step.wrong(argument, rivals[0].text)


def transposed_amount(step: Step) -> Iterator[Finding]:
    """In text or code that the agent writes, a number with the user's digits in another order."""
    for argument in (
        a
        for a in step.arguments
        if (a.is_prose or " " in str(a.value)) and not step.call.effect.reads
    ):
        for number in Source(str(argument.value)[:5000]).digits - step.request.digits:
            twins = (
                q
                for q in _unused(step)
                if _digits(q.value) == _digits(number) and len(f"{q.value:f}") == len(f"{number:g}")
            )
            if (
                len(_digits(number)) > 1
                and (twin := next(twins, None))
                and not _is_known(step, argument, number)
            ):
                yield step.wrong(argument, twin.text, f"{number:g}")


def invented_amount(step: Step) -> Iterator[Finding]:
    # From any amount that the user gave, an agent may reckon another in many steps.
    said = [
        q
        for each in step.turn.requests[-2:]
        for q in each.quantities
        if q.unit or q.value % 1 or q.value < 1000
    ]
    # In another language, the number may have been spelled in words that the lists lack.
    is_read = (
        step.turn.whole
        and (is_english(step.request.text) or bool(step.request.digits))
        and not said
    )
    for argument, number in _numbers(step) if step.writes and is_read else ():
        if (
            number > _SMALL
            # A meeting needs some length, whether or not the user gave one.
            and "duration" not in argument.words
            and not _is_asked(step, number)
            and not _is_known(step, argument, number)
            and not _follows(step, number)
        ):
            yield step.invented(argument)


def _numbers(step: Step) -> Iterator[tuple[Argument, float]]:
    for argument in step.arguments:
        value = argument.value
        is_number = not isinstance(value, bool) and _DIGITS.fullmatch(str(value))
        if is_number and not argument.is_preset and not is_identifier(argument):
            is_setting = not word_list("setting_parameters").isdisjoint(argument.words)
            if abs(float(value)) not in (0, 1) and not is_setting:
                is_cents = not {"cents", "cent", "pence", "minor"}.isdisjoint(argument.words)
                yield argument, abs(float(value)) / (100 if is_cents else 1)


def _is_asked(step: Step, number: float) -> bool:
    request = step.request
    hours = {hour for each in request.dates for hour, _, _ in each.readings if each.is_time}
    # "6 pallets, 880 lb each"
    counts = [q.value for q in request.quantities[:10] if not q.unit]
    totals = [
        replace(q, value=q.value * n) for q in request.quantities[:10] if q.unit for n in counts
    ]
    return number in request.digits | hours or any(
        _converts(q, number) for q in (*request.quantities, *totals)
    )


def _is_known(step: Step, argument: Argument, number: float) -> bool:
    spoken = (q for each in (*step.turn.requests[-4:], step.turn.offer) for q in each.quantities)
    described = Source(f"{argument.description} {step.call.tool.description[:1000]}")
    sources = [*step.turn.sources, described]
    return any(number in each.digits for each in sources) or any(
        _converts(q, number) for q in spoken
    )


def _unused(step: Step) -> list[Quantity]:
    """The request's numbers that no call carries, in any unit."""
    stated = (q for q in step.request.quantities if not q.ordinal and abs(q.value) > q.spelled)
    # Large numbers in other scripts are easily misread.
    stated = (q for q in stated if q.text.isascii() or not q.spelled or q.value <= _SMALL)
    # "At 8" is a time of day.
    hours = {
        float(hour)
        for hour in re.findall(r"\bat (\d\d?)\b(?![.,]\d|%| [a-z]+s\b)", step.request.text)
    }
    stated = (q for q in stated if q.unit or float(q.value) not in hours)
    return [q for q in stated if not any(_converts(q, number) for number in step.sent.digits)]


def _follows(step: Step, number: float) -> bool:
    turn = step.turn
    said = [q for each in (*turn.requests[-2:], turn.offer) for q in each.quantities]
    known = [q for each in turn.results[-4:] for q in each.quantities]
    value = Decimal(str(number))
    figure = Quantity(value, Decimal("0.02" if number % 1 else "1"), None, "", 0, 0)
    columns = [[n for f in each.fields if (n := f.number)] for each in turn.results[-2:]]
    return follows(figure, known + said, said or known, columns)


def _converts(quantity: Quantity, number: float) -> bool:
    value = abs(float(quantity.value))
    forms = [value, abs(float(quantity.alternative or value))]
    if unit := UNITS.get(quantity.unit or ""):
        base = (quantity.value + unit.offset) * unit.size
        alike = (other for other in UNITS.values() if other.dimension == unit.dimension)
        forms += [abs(float(base / other.size - other.offset)) for other in alike]
        forms += [
            value * scale for scale in (_SCALES if unit.dimension in ("time", "data") else [100])
        ]
        forms += [value / 100] * (quantity.unit == "%")
    return any(
        form == number or (form % 1 and form != value and abs(form - number) <= min(0.5, form / 50))
        for form in forms
    )


def _digits(number: Decimal | float) -> list[str]:
    return sorted(f"{abs(float(number)):f}".replace(".", "").strip("0"))


def _unit_of(argument: Argument) -> str | None:
    unit = (
        UNIT_NAMES.get(argument.words[-1])
        if argument.words and len(argument.words[-1]) > 1
        else None
    )
    return unit if unit and UNITS[unit].dimension.islower() else None
