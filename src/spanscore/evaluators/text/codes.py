"""Identifiers in text: order numbers, e-mail addresses, links, paths and versions."""

import re
from collections.abc import Iterator

from spanscore.evaluators.text.words import fold

_CODE = re.compile(
    r"""(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+
    | https?://[^\s"'<>()`*|\]]*[\w/]
    | (?<![\w./-]) (?:
        v?\d+\.\d+\.\d+(?:\.\d+)?
        | (?:[\w.-]+/)+[\w-]+\.[a-z]{1,4}
        | (?=[\w-]{0,60}\d) [A-Za-z][\w-]{2,80}(?<![_-])
        | \d+[A-Za-z]+\d[\w-]{2,80}
    ) (?![\w]|\.\d)""",
    re.VERBOSE | re.ASCII,
)
# A word joined to a small number, as in top-10, Q3-2025 or USD50.
_NO_CODE = re.compile(
    r"[a-z]+-\d{1,2}(?:-[a-z]+)?|(?:Q\d|H\d|FY|mid|pre|post|USD|EUR|GBP)-?\d+|T\d\d|\d+x\d+\w*"
)
# Scripts without spaces run straight into an identifier.
_PART = re.compile(r"[A-Za-z0-9]+|[^\W_]")
_SEPARATORS = re.compile(r"[\W_]+")


def find_codes(text: str) -> list[str]:
    return [code for code in _CODE.findall(text) if not _NO_CODE.fullmatch(code)]


def without_codes(text: str) -> str:
    """Of the same length, so that the digits in a code are not read as an amount."""
    return _CODE.sub(lambda m: m[0] if _NO_CODE.fullmatch(m[0]) else "_" * len(m[0]), text)


def shape_of(code: str) -> str:
    """Equal for codes that one system would issue."""
    if "@" in code or "/" in code:
        return "@" if "@" in code else "/"
    if prefixed := re.match(r"[A-Za-z]+[-_]", code):
        return prefixed[0].lower()
    return re.sub(r"\d+", "9", code) if not code.isalnum() else f"{code.isdigit()} {len(code)}"


def squashed(text: str) -> str:
    """Without case or separators, so that `ab-12 34` is found as `AB1234`."""
    return _SEPARATORS.sub("", fold(text))


def occurrences(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Where `value` stands whole, however spaced: 1234 is in `ORD-12 34`, but not in `12345`."""
    wanted = squashed(value)
    if not wanted or wanted not in squashed(text):
        return
    parts = list(_PART.finditer(text))
    for at, first in enumerate(parts):
        joined, end = "", first.start()
        for part in parts[at : at + len(wanted)] if wanted.startswith(first[0].lower()) else ():
            if part.start() - end > 2:
                break
            joined, end = joined + part[0].lower(), part.end()
            if joined == wanted:
                yield first.start(), end
                break
