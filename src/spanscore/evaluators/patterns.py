"""Regular expressions from users and senders, which must not be able to stall scoring."""

import math

import regex

REGEX_SECONDS = 1.0
# Compiling cannot be timed out, and writes out each repeat as often as it must match.
MAX_EXPANDED = 100_000

_REPEAT = regex.compile(r"(?<=([\s\S]))\{([\d\s]*+)[,}]")


def search(pattern: str, text: str, *, whole: bool = False, ignore_case: bool = False) -> bool:
    """Raises ValueError for a bad pattern, and TimeoutError for one that takes too long."""
    compiled = compile_pattern(pattern, ignore_case=ignore_case)
    try:
        match = compiled.fullmatch if whole else compiled.search
        return match(text, timeout=REGEX_SECONDS) is not None
    except TimeoutError:
        raise TimeoutError(f"the pattern {pattern!r} ran for over {REGEX_SECONDS:g} s") from None


def compile_pattern(pattern: str, *, ignore_case: bool = False) -> "regex.Pattern[str]":
    if len(pattern) > MAX_EXPANDED or _expanded_size(pattern) > MAX_EXPANDED:
        raise ValueError(
            f"the pattern {pattern[:80]!r} is over {MAX_EXPANDED:,} characters with its repeats "
            "written out"
        )
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except RecursionError:
        raise ValueError(f"the pattern {pattern[:80]!r} is nested too deeply") from None
    except regex.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


def _expanded_size(pattern: str) -> float:
    """A cautious estimate, which takes each repeated group to hold the whole pattern."""
    size, factors = float(len(pattern)), []
    for before, digits in _REPEAT.findall(pattern):
        count = max(1.0, float("".join(digits.split()) or 0))
        if before == ")" or before.isspace():
            factors.append(count)
        else:
            # A character class may be long too.
            size += count * (1 + len(pattern) / 20)
    return size * math.prod(factors)
