"""Numbers that are written in words."""

from collections.abc import Iterable
from decimal import Decimal

import regex

from spanscore.evaluators.text.units import by_name

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth "
    "thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth"
)
_VALUES = [*range(20), *range(20, 100, 10)]
CARDINALS = dict(zip(_CARDINALS.split(), _VALUES, strict=True))
ORDINALS = dict(zip(_ORDINALS.split(), _VALUES, strict=True))
_MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_PARTS = {"half": 2, "quarter": 4, "third": 3, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}

# Mostly the round numbers of other languages, less those that are also words (once, due, elf).
OTHER_CARDINALS = by_name(
    {
        2: "twice dos deux zwei dois duas два две двух",
        3: "tres trois drei três три трёх трех ثلاثة तीन",
        4: "cuatro quatre vier quatro quattro четыре أربعة चार",
        5: "cinco cinq fünf cinque пять пяти خمسة पाँच पांच",
        6: "seis sechs шесть шести ستة छह",
        7: "siete sieben sete sette семь سبعة सात",
        8: "ocho huit acht oito восемь восьми ثمانية आठ",
        9: "nueve neun nove девять تسعة नौ",
        10: "diez dix zehn dieci десять десяти عشرة दस",
        12: "doce douze zwölf dodici двенадцать बारह",
        14: "catorce quatorze vierzehn quattordici четырнадцать",
        15: "quinze fünfzehn quindici пятнадцать",
        20: "veinte vingt zwanzig vinte двадцать बीस",
        30: "treinta trente dreißig trinta trenta тридцать тридцати तीस",
        60: "sesenta soixante sechzig sessenta sessanta шестьдесят",
        90: "noventa neunzig novanta девяносто",
    }
)

# ASCII text that has none of these words has no number in words.
TELLING_WORDS = frozenset(["hour", "day", "week", "month", "year"]).union(
    CARDINALS, ORDINALS, OTHER_CARDINALS, _MULTIPLIERS, _PARTS
)

_HAN_DIGITS = by_name(dict(enumerate(["零 〇", "一", "二 两 兩", *"三四五六七八九"])))
_HAN_POWERS = by_name({1: "十", 2: "百", 3: "千", 4: "万 萬", 8: "億 亿", 12: "兆"})


def any_of(names: Iterable[str]) -> str:
    """A pattern for the longest of the names, as a tree: a flat list is tried name by name."""
    branches: dict[str, list[str]] = {}
    for name in names:
        branches.setdefault(name[:1], []).append(name[1:])
    optional = branches.pop("", None) is not None
    choices = [regex.escape(first) + any_of(rest) for first, rest in branches.items()]
    if len(choices) <= 1 and not (choices and optional):
        return "".join(choices)
    return f"(?:{'|'.join(choices)}){'?' * optional}"


def _below_hundred(names: dict[str, int]) -> str:
    tens = any_of(name for name, value in CARDINALS.items() if value >= 20)
    ones = any_of(name for name, value in names.items() if 0 < value < 10)
    return rf"(?:{tens}[ -]{ones}\b|{any_of(names)}\b)"


_SMALL = _below_hundred(CARDINALS)
_TIMES = rf"(?:[ -]{any_of(_MULTIPLIERS)}\b)"
ORDINAL = _below_hundred(ORDINALS)
FRACTION = rf"(?:(?:one|two|three|four)[ -]{any_of(_PARTS)}s?|half(?: an?)?|a (?:third|quarter))\b"
CARDINAL = (
    rf"(?:{_SMALL}|a(?={_TIMES}))(?:{_TIMES}{{1,2}}(?: and)? {_SMALL}){{0,6}}{_TIMES}{{0,2}}"
    r"(?: and a half\b)?"
)
# "Within a week", but not "twice a week".
ARTICLE = (
    r"(?<=\b(?:within|about|for|in|after|takes?|up to) )an?(?= (?:hour|day|week|month|year)\b)"
    r"|an?(?= (?:hour|day|week|month|year) and a half\b)"
)
_HAN_DIGIT, _HAN_POWER = "".join(_HAN_DIGITS), "".join(_HAN_POWERS)
# 三十五, or digits between powers: 1億2000万.
HAN = (
    rf"[{_HAN_DIGIT}十][{_HAN_DIGIT}{_HAN_POWER}]{{0,24}}"
    rf"|(?:[0-9]{{1,4}}[{_HAN_POWER}]{{1,2}}){{1,4}}[0-9]{{1,4}}[{_HAN_POWER}]{{0,2}}"
)


def read_ordinal(text: str) -> int:
    return sum(ORDINALS.get(word) or CARDINALS.get(word, 0) for word in _split(text))


def read_fraction(text: str) -> Decimal:
    first, *rest = _split(text)
    if first == "half":
        return Decimal("0.5")
    return Decimal(CARDINALS.get(first, 1)) / _PARTS[rest[0].removesuffix("s")]


def read_cardinal(text: str) -> tuple[Decimal, Decimal]:
    """The value and its precision."""
    total = group = 0
    precision = 1
    for word in _split(text.removesuffix(" and a half")):
        if word not in _MULTIPLIERS:
            group, precision = group + CARDINALS.get(word, 0), 1
        elif (times := _MULTIPLIERS[word]) < 1000:
            group = (group or 1) * times
        elif total and not group:
            total, precision = total * times, times
        else:
            total, group, precision = total + (group or 1) * times, 0, times
    if text.endswith("half"):
        return total + group + Decimal(precision) / 2, Decimal(precision) / 10
    return Decimal(total + group), Decimal(precision)


def read_han(text: str) -> tuple[Decimal, Decimal]:
    """The value and its precision."""
    total = group = digits = 0
    precision = 1
    for character in text:
        power = _HAN_POWERS.get(character)
        if power is None:
            digit = int(character) if character.isascii() else _HAN_DIGITS[character]
            digits, precision = digits * 10 + digit, 1
        elif power < 4:
            group, digits = group + (digits or 1) * 10**power, 0
        else:
            precision = 10**power
            larger = total - total % precision if group + digits else 0
            total, group, digits = larger + (total - larger + group + digits) * precision, 0, 0
    return Decimal(total + group + digits), Decimal(precision)


def _split(text: str) -> list[str]:
    return text.replace("-", " ").split()
