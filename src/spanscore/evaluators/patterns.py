"""Regular expressions from users and senders, which must not be able to stall scoring."""

import regex

REGEX_SECONDS = 1.0


def search(pattern: str, text: str, *, whole: bool = False, ignore_case: bool = False) -> bool:
    """Raises ValueError for a bad pattern, and TimeoutError for one that takes too long."""
    compiled = compile_pattern(pattern, ignore_case=ignore_case)
    try:
        match = compiled.fullmatch if whole else compiled.search
        return match(text, timeout=REGEX_SECONDS) is not None
    except TimeoutError:
        raise TimeoutError(f"the pattern {pattern!r} ran for over {REGEX_SECONDS:g} s") from None


def compile_pattern(pattern: str, *, ignore_case: bool = False) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
