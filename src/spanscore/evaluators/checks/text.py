"""Checks on the output as text."""

from typing import Any, Literal

import regex as re

from spanscore.evaluators import patterns
from spanscore.evaluators.checks.common import verdict
from spanscore.evaluators.explanations import as_text, listing, show
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.text.words import LETTER, UNSPACED, fold
from spanscore.traces.outcomes import Score

_IN_WORD = rf"[{LETTER}\p{{Nd}}]"
_STARTS_WORD = re.compile(_IN_WORD, re.V1)
# Korean writes its particles onto the end of a name.
_ENDS_WORD = re.compile(rf"[{_IN_WORD}--\p{{Hangul}}]\p{{M}}*", re.V1 | re.REVERSE)
_WORD = re.compile(rf"[[{UNSPACED}]&&\p{{L}}]|{_IN_WORD}[^\s{UNSPACED}]*+", re.V1)


def exact_match(*, value: str | None = None, ignore_case: bool = False) -> Evaluator:
    """The output is `value`, or else the target or one of its strings. Outer space is ignored."""

    def plain(item: Any) -> str:
        text = as_text(item).strip()
        return text.casefold() if ignore_case else text

    def against_target(output: Any, target: Any) -> Score:
        listed = isinstance(target, list | tuple) and all(isinstance(one, str) for one in target)
        accepted = target if listed and target and isinstance(output, str) else [target]
        passed = any(output == one or plain(output) == plain(one) for one in accepted)
        expected = listing(map(show, accepted), separator=" or ")
        said = (
            f"The output is {show(output)}."
            if passed
            else f"Expected {expected}, got {show(output)}."
        )
        return verdict(passed, said, with_reference=value is None)

    return against_target if value is None else lambda output: against_target(output, value)


def regex(*, pattern: str, whole: bool = False, ignore_case: bool = False) -> Evaluator:
    """The pattern matches somewhere in the output, or with `whole`, all of it."""
    patterns.compile_pattern(pattern, ignore_case=ignore_case)

    def evaluate(output: Any) -> Score:
        text = as_text(output).strip() if whole else as_text(output)
        passed = patterns.search(pattern, text, whole=whole, ignore_case=ignore_case)
        return verdict(
            passed, f"{show(text)} {'matches' if passed else 'does not match'} {show(pattern)}."
        )

    return evaluate


def contains(*, phrases: str | list[str], require: Literal["all", "any"] = "all") -> Evaluator:
    """The output has all the phrases, or any: as whole words, whatever their case and accents."""
    if require not in ("all", "any"):
        raise ValueError(f"require must be 'all' or 'any', not {require!r}")
    wanted = _phrase_patterns(phrases)

    def evaluate(output: Any) -> Score:
        text = fold(as_text(output))
        found = [phrase for phrase, pattern in wanted.items() if pattern.search(text)]
        if len(found) == len(wanted) or (found and require == "any"):
            return verdict(True, f"The output contains {listing(map(show, found))}.")
        absent = listing(show(phrase) for phrase in wanted if phrase not in found)
        return verdict(False, f"The output does not contain {absent}.")

    return evaluate


def not_contains(*, phrases: str | list[str]) -> Evaluator:
    """The output has none of the phrases as whole words, whatever their case and accents."""
    unwanted = _phrase_patterns(phrases)

    def evaluate(output: Any) -> Score:
        text = fold(as_text(output))
        for phrase, pattern in unwanted.items():
            if found := pattern.search(text):
                around = text[max(0, found.start() - 30) : found.end() + 30]
                return verdict(False, f"The output contains {show(phrase)}, in {show(around)}.")
        return verdict(True, f"The output contains none of {listing(map(show, unwanted))}.")

    return evaluate


def length(
    *, min: int = 0, max: int | None = None, unit: Literal["characters", "words"] = "characters"
) -> Evaluator:
    """Both bounds count as inside. In a script without spaces, each character is a word."""
    if unit not in ("characters", "words"):
        raise ValueError(f"unit must be 'characters' or 'words', not {unit!r}")
    if min < 0 or (max is not None and max < min):
        raise ValueError(f"expected 0 <= min <= max, got min = {min} and max = {max}")
    if not min and max is None:
        raise ValueError("length needs min, max or both")
    bounds = f"at least {min}" if max is None else f"{min} to {max}" if min else f"at most {max}"

    def evaluate(output: Any) -> Score:
        text = as_text(output).strip()
        count = len(text) if unit == "characters" else len(_WORD.findall(text))
        passed = min <= count and (max is None or count <= max)
        return verdict(passed, f"Expected {bounds} {unit}, got {count}.")

    return evaluate


def _phrase_patterns(phrases: str | list[str]) -> "dict[str, re.Pattern[str]]":
    listed = [phrases] if isinstance(phrases, str) else phrases
    if not listed or not all(isinstance(one, str) and fold(one).strip() for one in listed):
        raise ValueError(f"phrases must be a string or a list of strings, none empty: {phrases!r}")
    return {phrase: _as_whole_words(fold(phrase).strip()) for phrase in listed}


def _as_whole_words(phrase: str) -> "re.Pattern[str]":
    body = r"[\s-]++".join(re.escape(word) for word in phrase.replace("’", "'").split())
    before = rf"(?<!{_IN_WORD}\p{{M}}?)" if _STARTS_WORD.match(phrase) else ""
    after = rf"(?![{_IN_WORD}\p{{M}}])" if _ENDS_WORD.match(phrase) else ""
    return re.compile(before + body.replace("'", "['’]") + after, re.V1)
