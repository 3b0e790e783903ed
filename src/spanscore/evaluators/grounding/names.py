"""Names in a claim that the evidence does not hold."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cached_property

import regex

from spanscore.evaluators.explanations import show
from spanscore.evaluators.grounding.claims import Claim
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.prose import FUNCTION_WORDS, stem, stems
from spanscore.evaluators.values import Date, word_set, words

_WORD = r"\p{Lu}[\p{L}]++(?![\d_])"
_NAME = regex.compile(rf"(?<![\w'/@.-]){_WORD}(?:[ -]{_WORD}){{0,5}}")
_STARTS_PHRASE = regex.compile(r"(?:^|[:|\"“(–—.!-]|\s')\W*$")
_ACTS = re.compile(r" (?:is|was|will|has)\b")
_CODE = re.compile(r"\b[A-Z]{2,4}\b")
_CODE_AFTER = re.compile(r"[\w ,.'/]{0,30}\(([A-Z]{2,4})\)")
_MONTHS = words(
    "January February March April May June July August September October November December"
)
_WEEKDAYS = words("Mon Tue Wed Thu Fri Sat Sun")
_WEEKDAY_RANGE = re.compile(
    r"\bmon(?:day)? ?(?:[-–]|to|through) ?(?:fri|sat|sun)|\b(?:week(?:day|end)|daily)",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?")
# Capitalised without naming anything.
_PLAIN = word_set(
    """am pm id ids ok usd eur gbp utc gmt est edt pst pdt cst cet faq ai pdf url sms tv eta mr mrs
    ms dr fahrenheit celsius wi fi wifi internet json"""
)


class Names:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def faults(self, claim: Claim) -> Iterator[str]:
        for match in _NAME.finditer(claim.text):
            before, after = claim.text[: match.start()], claim.text[match.end() :]
            parts = match[0].replace("-", " ").split(" ")
            if _STARTS_PHRASE.search(before[-20:]):
                # In a heading or a label, capitals are style.
                if ":" in after[:25] or (not before.strip() and not after.strip()):
                    continue
                is_value = before.rstrip().endswith(":") and not after.strip(" .")
                replaces = (is_value or _ACTS.match(after)) and self._omits_a_name(claim)
                if not replaces and parts[0][1:].islower():
                    parts = parts[1:]
            if not all(map(self._known, parts)) and not self._is_spelled_out(match[0], after):
                yield f"the name {show(match[0])} appears nowhere in the evidence"

    @cached_property
    def _dates(self) -> list[Date]:
        return [value for value in self._evidence.values if isinstance(value, Date)]

    @cached_property
    def _codes(self) -> set[str]:
        return set(_CODE.findall(self._evidence.text))

    def _known(self, part: str) -> bool:
        word, known = "".join(words(part)), self._evidence.stems
        if word in FUNCTION_WORDS or word in _PLAIN or stem(word) in known:
            return True
        if months := [n for n, name in enumerate(_MONTHS, 1) if word in (name, name[:3])]:
            return any(each.month in months for each in self._dates)
        if _WEEKDAY.fullmatch(word):
            return self._has_weekday(word[:3])
        # "Canadian" from "Canada".
        return len(word) > 5 and any(each.startswith(word[:5]) for each in known)

    def _has_weekday(self, day: str) -> bool:
        """By its date, or within a range such as Monday to Friday."""
        days = {
            date(each.year, each.month, each.day).weekday()
            for each in self._dates
            if each.year and each.month and each.day
        }
        ranged = _WEEKDAY_RANGE.search(self._evidence.text) is not None
        return ranged or _WEEKDAYS.index(day) in days or day in self._evidence.stems

    def _is_spelled_out(self, name: str, after: str) -> bool:
        """Whether it spells out a code, as Denver does DEN, or abbreviates the evidence's words."""
        if (given := _CODE_AFTER.match(after)) and given[1] in self._codes:
            return True
        if name.isupper():
            initials = r"[a-z]+[ -](?:of |and )?".join(map(re.escape, name))
            # Any two letters are the initials of some two words.
            case = re.IGNORECASE if len(name) > 2 else 0
            return re.search(rf"\b{initials}", self._evidence.text, case) is not None
        codes = (code for code in self._codes if code[0] == name[0])
        return any(re.match(".*".join(code), name.upper()) for code in codes)

    def _omits_a_name(self, claim: Claim) -> bool:
        """Whether the claim speaks of a field that holds a name, and does not give that name."""
        named = [
            field.value
            for field in self._evidence.fields[:2000]
            if isinstance(field.value, str)
            and _NAME.fullmatch(field.value)
            and stems(field.key) & claim.stems
        ]
        return bool(named) and not any(stems(name) & claim.stems for name in named)
