"""Numbers with their signs, scales and units."""

import re
import unicodedata
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

import regex

from spanscore.evaluators.text import numerals
from spanscore.evaluators.text.numerals import any_of
from spanscore.evaluators.text.units import (
    CURRENCY_SIGNS,
    SCALES,
    UNIT_NAMES,
    UNITS,
    common_units,
)
from spanscore.evaluators.text.words import LETTER, plain, words

# Rounding may change a value by this share at most: 394 stands for 394.3, but 1 not for 1.4.
MOST_ROUNDING = Decimal("0.04")

_ONE = Decimal(1)
_LETTER_SCALES = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_END = rf"(?:(?<![{LETTER}\p{{M}}])|(?<=[\p{{Hangul}}\p{{Thai}}])|(?![{LETTER}\p{{M}}]))"
_VULGAR = "¼½¾⅓⅔⅕⅛⅜⅝⅞"
_DIGITS = (
    r"[0-9]{1,3}(?:[ '’][0-9]{3}){1,6}(?![0-9]|[ -][0-9])(?:[.,][0-9]{1,9})?"
    r"|[0-9]++(?:[.,][0-9]++)*+(?:e[+-]?[0-9]{1,2}(?![0-9a-z]))?|(?<![\w.])\.[0-9]++"
)
_HEDGES = (
    "about around approximately approx. roughly nearly almost circa ~ ≈ etwa environ около 约 約"
)
_COUNTERS = tuple("个個人件次つ名位颗")
_RANGE_JOINS = frozenset(["-", "–", "—", "~", "to"])
_NO_SPACES, _NO_POINTS = str.maketrans("", "", " '’"), str.maketrans("", "", ".,")
_DIGIT_START = re.compile(r"\.(?=[0-9])|[0-9]+")
_GROUPED = regex.compile(r"[1-9][0-9]{0,2}(?:([.,])(?:[0-9]{2,3}\1)*[0-9]{3})")


@dataclass(frozen=True, slots=True)
class Quantity:
    """`-$394.3B` has the value -394300000000, the precision 100000000 and the unit `$`."""

    value: Decimal
    # The size of the last digit that was written.
    precision: Decimal
    # A symbol such as `km`, `%`, `day`, `EUR` or `$`. `15%` has the value 15.
    unit: str | None
    text: str
    start: int
    end: int
    ordinal: bool = False
    # Written in words, which are often no count at all: "one of", "first, ...".
    spelled: bool = False
    # A less likely reading: 1234 for `1.234`, and 5000000 for `5m`.
    alternative: Decimal | None = None

    def agrees(self, other: "Quantity", *, rounding: bool = True) -> bool:
        """Whether both can be the same amount. A number without a unit fits any unit."""
        units = None
        if self.unit and other.unit and not (units := common_units(self.unit, other.unit)):
            return False
        if units and units[0] != units[1]:
            mine, theirs = units
            return _close(
                (self.value + mine.offset) * mine.size,
                (other.value + theirs.offset) * theirs.size,
                max(self.precision * mine.size, other.precision * theirs.size) * rounding,
            )
        if self.alternative == other.value or other.alternative == self.value:
            return True
        step = max(self.precision, other.precision) * rounding
        if {self.unit, other.unit} == {"%", None}:
            percent, share = (self, other) if self.unit else (other, self)
            share_step = max(percent.precision, share.precision * 100) * rounding
            if abs(share.value) < 1 and _close(percent.value, share.value * 100, share_step):
                return True
        return _close(self.value, other.value, step)


def _close(first: Decimal, second: Decimal, step: Decimal) -> bool:
    small, large = sorted((first, second), key=abs)
    gap = abs(large - small)
    # A half rounds up: 42.5 is 43, and not 42.
    rounds = gap < step / 2 or not gap or (gap == step / 2 and large / step == round(large / step))
    return rounds and gap <= abs(large) * MOST_ROUNDING


@cache
def _patterns() -> "tuple[regex.Pattern[str], regex.Pattern[str], regex.Pattern[str]]":
    """The number itself, what may stand before it (matched backwards), and what may follow."""
    signs = any_of(CURRENCY_SIGNS)
    codes = any_of(sign for sign in CURRENCY_SIGNS if sign.isalpha())
    number = (
        rf"(?=[0-9.{_VULGAR}])(?:(?<![0-9\p{{Latin}}_])|(?<=\b{codes}))(?:"
        rf"(?P<mixed>{numerals.HAN})"
        rf"|(?:(?P<whole>[0-9]{{1,6}}) ?)?(?P<vulgar>[{_VULGAR}])"
        r"|(?<!/)(?:(?P<whole>[0-9]{1,6}) )?"
        r"(?P<over>1[0-5]|[1-9])[/⁄](?P<under>[1-9][0-9]?)(?![0-9/])"
        rf"|(?P<digits>{_DIGITS})(?P<suffix>(?:st|nd|rd|th)\b)?)"
        rf"|\b(?=\p{{L}})(?:(?P<fraction>{numerals.FRACTION})|(?P<ordinal>{numerals.ORDINAL})"
        rf"|(?P<cardinal>{numerals.CARDINAL})|(?P<article>{numerals.ARTICLE})"
        rf"|(?P<other>{any_of(numerals.OTHER_CARDINALS)})\b)"
        rf"|(?=\p{{Han}})(?P<han>{numerals.HAN})"
    )
    sign = r"(?:(?<![\w%)+-])[-−–]|\b(?:minus|negative) )"
    before = (
        rf"(?P<hedge>(?<!{LETTER}){any_of(_HEDGES.split())} ?)?(?P<all>(?P<minus>{sign})?"
        rf"(?:(?<!{LETTER})(?P<currency>{signs}) ?(?P<minus>[-−])?)?(?P<nth>第)?)"
    )
    after = (
        rf"(?: ?[x×] ?10\^(?P<power>-?[0-9]{{1,2}}))?"
        rf"(?:(?:[ -]?(?P<scale>{any_of(SCALES)})|(?P<letter>mm|[kmbt])(?![²/2])){_END})?"
        rf"(?:[ -]?(?P<unit>{any_of(UNIT_NAMES)}){_END}(?<![$€£](?=[0-9])))?"
    )
    return (
        regex.compile(number, regex.V1),
        regex.compile(before, regex.V1 | regex.REVERSE),
        regex.compile(after, regex.V1),
    )


def find_quantities(text: str) -> list[Quantity]:
    """Every quantity, in order. Digits inside a word (`A320`) or a version (`1.2.3`) are none."""
    searched = plain(text)
    in_digits = text.isascii() and numerals.TELLING_WORDS.isdisjoint(words(text))
    search = _next_in_digits if in_digits else _patterns()[0].search
    found: list[Quantity] = []
    place = 0
    while match := search(searched, place):
        place = match.end()
        quantity = _quantity(match, text, found[-1].end if found else 0)
        if quantity:
            if found and quantity.start - found[-1].end <= 4:
                found[-1] = _as_start_of_range(found[-1], quantity, searched)
            found.append(quantity)
            place = quantity.end
    return found


def _next_in_digits(text: str, place: int) -> "regex.Match[str] | None":
    """The pattern is slow to fail at each word, so it is tried only where digits begin."""
    for start in _DIGIT_START.finditer(text, place):
        if match := _patterns()[0].match(text, start.start()):
            return match
    return None


def _quantity(match: "regex.Match[str]", text: str, earliest: int) -> Quantity | None:
    _, prefixes, suffixes = _patterns()
    before = prefixes.match(match.string, max(earliest, match.start() - 32), match.start())
    after = suffixes.match(match.string, match.end())
    number = _number(match)
    if not (before and after and number):
        return None
    value, precision, alternative = number
    currency, letter = before["currency"], after["letter"]
    unit = UNIT_NAMES.get(after["unit"] or "")
    if currency and (unit is None or not common_units(unit, UNIT_NAMES[currency])):
        unit = UNIT_NAMES[currency]
    # A lone Han numeral is mostly part of a word (一般, 十分), unless it counts something.
    counts = unit or before["nth"] or match.string.startswith(_COUNTERS, match.end())
    if match["han"] and len(match[0]) == 1 and not counts:
        return None

    scale = _ONE.scaleb(SCALES.get(after["scale"] or "", 0) + int(after["power"] or 0))
    if letter in ("m", "mm") and not unit and text[match.end()] == "m":
        unit, alternative = letter, value.scaleb(6)
    elif letter:
        scale = scale.scaleb(_LETTER_SCALES[letter])
    if before["hedge"] and precision == 1 and value:
        precision = _ONE.scaleb(int(value.normalize().as_tuple().exponent))
    elif before["hedge"]:
        precision = max(precision, value / 25)
    signed = -scale if before["minus"] else scale
    start, end = before.start("all"), after.end()
    ordinal = bool(match["ordinal"] or match["suffix"] or before["nth"])
    return Quantity(
        value * signed if signed != 1 else value,
        precision * scale,
        None if ordinal else unit,
        text[start : match.end() if ordinal else end],
        start,
        match.end() if ordinal else end,
        ordinal,
        spelled=match[0][0].isalpha(),
        alternative=None if alternative is None else alternative * signed,
    )


def _number(match: "regex.Match[str]") -> tuple[Decimal, Decimal, Decimal | None] | None:
    """Its value, its precision, and another reading."""
    if match["digits"]:
        return _digits(match["digits"])
    if match["cardinal"]:
        return *numerals.read_cardinal(match[0]), None
    if match["han"] or match["mixed"]:
        return *numerals.read_han(match[0]), None
    if match["ordinal"]:
        return Decimal(numerals.read_ordinal(match[0])), _ONE, None
    if match["article"]:
        return _ONE, _ONE, None
    if match["other"]:
        return Decimal(numerals.OTHER_CARDINALS[match[0]]), _ONE, None
    if match["fraction"]:
        part = numerals.read_fraction(match[0])
    elif match["vulgar"]:
        part = Decimal(str(unicodedata.numeric(match["vulgar"])))
    else:
        part = Decimal(match["over"]) / Decimal(match["under"])
    return part + int(match["whole"] or 0), Decimal("1e-9"), None


def _digits(written: str) -> tuple[Decimal, Decimal, Decimal | None] | None:
    if len(written) > 60:
        return None
    if written.isdigit():
        return Decimal(written), _ONE, None
    written, _, exponent = written.translate(_NO_SPACES).partition("e")
    last = max(written.rfind("."), written.rfind(","))
    whole, decimals = (written[:last], written[last + 1 :]) if last >= 0 else (written, "")
    alternative = None
    if _GROUPED.fullmatch(written):
        if whole.isdigit() and written[last] == ".":
            alternative = Decimal(whole + decimals)
        else:
            whole, decimals = written, ""
    elif (
        whole and not whole.isdigit() and (written[last] in whole or not _GROUPED.fullmatch(whole))
    ):
        return None
    power = int(exponent or 0) - len(decimals)
    return (
        Decimal(f"{whole.translate(_NO_POINTS)}{decimals}e{power}"),
        _ONE.scaleb(power),
        alternative,
    )


def _as_start_of_range(low: Quantity, high: Quantity, searched: str) -> Quantity:
    """In `3-5 days` and `$3 to 5 million`, what follows the second number holds for both."""
    if searched[low.end : high.start].strip() not in _RANGE_JOINS or not low.text[-1].isdigit():
        return low
    if high.unit in UNITS and low.unit is None:
        low = replace(low, unit=high.unit)
    scale = next((10 ** SCALES[word] for word in high.text.lower().split() if word in SCALES), 1)
    if low.value * scale <= high.value:
        return replace(low, value=low.value * scale, precision=low.precision * scale)
    return low
