"""What the redaction presets look for."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

import regex
from pydantic_core import SchemaValidator, core_schema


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
# Keys that only their provider's prefix could begin.
_BRANDED = (
    r"(?:gh[pousr]_|github_pat_|glpat-|sk-lf-|pk-lf-|lsv2_|whsec_|ya29\.)[A-Za-z0-9_-]{20,}"
    r"|AKIA[A-Z0-9]{16}|ASIA[A-Z2-7]{16}|AIza[A-Za-z0-9_-]{35,}|xox[abprs]-[A-Za-z0-9_-]{10,}"
    r"|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"
)
# An id or a model's name may begin so too, so these must also look random.
_PREFIXED = r"(?:[sr]k[-_]|pk_live_|pk_test_|gsk_|hf_|npm_|xai-|pplx-|tvly-)[A-Za-z0-9_-]{20,}"
_TOKEN = r"[A-Za-z0-9_.~+/-]{16,}=*"
# Each case is spelt out, since ignoring case makes the search several times slower.
_NAME = (
    r"(?:pi[-_]?[kK]ey|PI[-_]?K(?:ey|EY)|ecret[-_]?[kK]ey|ECRET_KEY|ient[-_]?[sS]ecret|IENT_SECRET"
    r"|ess[-_]?[tT]oken|ESS_TOKEN|esh[-_]?[tT]oken|uth[-_]?[tT]oken|UTH_TOKEN|ret_access_key"
    r"|RET_ACCESS_KEY|tion-[kK]ey|der\.authorization)"
)
_IS = r"""\\*["']? ?[:=] ?\[?\\*["']?"""
_INTRODUCTION = (
    rf"(?:earer|EARER)(?: |%20)|{_NAME}{_IS}|uthorization{_IS}(?:Basic|Token|Api-?Key|Key) "
)
_PRIVATE_KEY = r"PRIVATE KEY-----"
_KEY = re.compile(
    rf"(?P<branded>{_BRANDED})(?![A-Za-z0-9])"
    # Not inside a word such as task_, which may go on to name a key. n, r and t may end an escape.
    rf"|(?<![a-mo-qsu-z])(?P<prefixed>{_PREFIXED})"
    rf"|(?:{_INTRODUCTION})(?P<introduced>{_TOKEN})"
    rf"|{_PRIVATE_KEY}(?:\s|\\+[nr])*+(?P<private>[A-Za-z0-9+/=\\\r\n]{{40,}}+)"
)
_RANDOM = regex.compile(r"(?<![A-Za-z0-9])(?![a-z]++(?![A-Z0-9]))[A-Za-z0-9]{16}")
_NO_WORD = regex.compile(r"[0-9]|[a-z][A-Z].{0,8}[a-z][A-Z]{2}")
_PLACEHOLDER = regex.compile(r"(?i)x{8}|(?<![a-z0-9])your[-_]")
# Random letters in base64 spell a prefix now and then.
_KEY_START = regex.compile(_START + r"(?<![A-Za-z0-9_-]{60})")
# pydantic's regular expressions are Rust's, which search many times faster than Python's. The first
# is looser, and quicker still, since it has fewer ways to begin.
_LOOSE, _STRICT = (
    SchemaValidator(core_schema.str_schema(pattern=f"{_BRANDED}|{_PREFIXED}|{rest}"))
    for rest in (
        rf"earer|EARER|KEY|(?:[kK]ey|oken|OKEN|ecret|ECRET|ization){_IS}[A-Za-z0-9_.~+/ -]{{16}}",
        rf"(?:{_INTRODUCTION}){_TOKEN}|{_PRIVATE_KEY}",
    )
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


def may_hold_key(text: str | bytes) -> bool:
    """Quick, and true of all text in which the preset finds a key."""
    return _LOOSE.isinstance_python(text) and _STRICT.isinstance_python(text)


def without_keys(text: str) -> str:
    """For an error's message, which may quote the collector's own keys."""
    for start, end, _ in reversed(list(_keys(text, 0))):
        text = f"{text[:start]}[key]{text[end:]}"
    return text


def _keys(text: str, _: float) -> Iterator[Secret]:
    """It takes linear time, and so needs no limit."""
    for match in _KEY.finditer(text):
        start = match.start(kind := match.lastgroup or "")
        if kind in ("branded", "prefixed") and not _KEY_START.match(text, start):
            continue
        # A full stop ends the sentence.
        key = match[kind].rstrip(".")
        looks_real = {"prefixed": _RANDOM, "introduced": _NO_WORD}.get(kind)
        if not _PLACEHOLDER.search(key) and (looks_real is None or looks_real.search(key)):
            yield Secret(start, start + len(key), key.casefold())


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


PRESETS: dict[str, Finder] = {"email": _emails, "card": _cards, "api_key": _keys}
