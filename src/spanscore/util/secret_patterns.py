"""What the redaction presets look for."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

import regex


class Secret(NamedTuple):
    start: int
    end: int
    # The same however the secret was written.
    canonical: str


# Given a text and the seconds that it may take. Raises TimeoutError.
Finder = Callable[[str, float], Iterator[Secret]]

# Scripts without spaces run straight into a secret, so their letters are no part of one.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}"
# Text in JSON or a URL spells a space or a line break with an escape, which is no part of a word.
_START = rf"(?:(?<=\\[nrt]|%[0-9A-F]{{2}})|(?<![{_LETTER}0-9%])(?!(?<=\\)[nrt]))"
_EMAIL = regex.compile(
    rf"""{_START} [{_LETTER}0-9_] [{_LETTER}0-9_.+-]{{0,63}}+ (?:%2B[\w.-]{{1,63}}+)? (?:@|%40)
    (?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}} (?!(?:png|jpe?g|gif|svg|webp)\b) [{_LETTER}]{{2,24}}""",
    regex.VERBOSE,
)
_KEY = regex.compile(
    _START
    + r"""(?a:
        (?:sk|pk|rk|gh[pousr]|github_pat|hf|gsk|xai|glpat)[-_] (?=[\w-]{0,60}?[A-Z0-9]) [\w-]{20,}+
        | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | xox[abprs]-[\w-]{10,}+
        | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+ | (?<=[Bb]earer\ )[\w.~+/-]{16,}+=*
    )""",
    regex.VERBOSE,
)
_DIGIT_RUN = regex.compile(
    _START + r"(?<![0-9]\.)[0-9](?:[ \u00a0\u202f-]?[0-9]){12,}(?![0-9A-Za-z]|\.[0-9])"
)
_GROUP = regex.compile("[0-9]+")
_CARD_DIGITS = range(13, 20)
_MOST_GROUPS = 5


def matches_of(pattern: "regex.Pattern[str]") -> Finder:
    def find(text: str, seconds: float) -> Iterator[Secret]:
        for match in pattern.finditer(text, timeout=seconds):
            if match[0]:
                yield Secret(*match.span(), match[0].casefold())

    return find


def _emails(text: str, seconds: float) -> Iterator[Secret]:
    if "@" in text or "%40" in text:
        yield from matches_of(_EMAIL)(text, seconds)


def _cards(text: str, seconds: float) -> Iterator[Secret]:
    """A card may stand anywhere in a run of digit groups: after a date, or before its code."""
    for run in _DIGIT_RUN.finditer(text, timeout=seconds):
        groups, end = list(_GROUP.finditer(text, *run.span())), 0
        for at, first in enumerate(groups):
            if first.start() < end or len(first[0]) < 4 or first[0][0] not in "23456":
                continue
            following = groups[at : at + _MOST_GROUPS]
            for last, digits in zip(following, accumulate(g[0] for g in following), strict=True):
                # A hyphen that leads on to more digits marks a longer identifier.
                is_whole = "-" not in text[first.start() - 1 : first.start()] or at == 0
                is_whole &= not text.startswith("-", last.end(), run.end())
                if is_whole and len(digits) in _CARD_DIGITS and _passes_luhn(digits):
                    yield Secret(first.start(), end := last.end(), digits)
                    break


def _passes_luhn(digits: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in weighted) % 10 == 0


PRESETS: dict[str, Finder] = {"email": _emails, "card": _cards, "api_key": matches_of(_KEY)}
