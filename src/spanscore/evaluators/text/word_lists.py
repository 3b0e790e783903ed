"""The lists in `word_lists.toml`, as sets of words or as patterns."""

import tomllib
from functools import cache
from importlib.resources import files

import regex

from spanscore.evaluators.text.numerals import any_of
from spanscore.evaluators.text.words import LETTER, fold, is_unspaced

_LISTS = tomllib.loads((files(__package__) / "word_lists.toml").read_text("utf-8"))


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(_entries(_LISTS[name]))


@cache
def word_groups(name: str) -> dict[str, frozenset[str]]:
    """A table of lists, by key."""
    return {key: frozenset(_entries(text)) for key, text in _LISTS[name].items()}


def mentions(name: str, text: str) -> bool:
    """Whether the text has one of the list's words or phrases."""
    return phrase_pattern(word_list(name)).search(normal(text)) is not None


def normal(text: str) -> str:
    """The form in which patterns are searched."""
    return fold(text).replace("’", "'")


@cache
def phrase_pattern(entries: frozenset[str]) -> "regex.Pattern[str]":
    starts = [entry[:-1] for entry in entries if entry.endswith("*")]
    unspaced = [entry for entry in entries if is_unspaced(entry) or "\uac00" <= entry < "\ud7b0"]
    whole = [entry for entry in entries if not entry.endswith("*")]
    choices = [rf"(?<!{LETTER}){any_of(sorted(whole))}(?!{LETTER})"]
    choices += [rf"(?<!{LETTER}){any_of(sorted(starts))}"] * bool(starts)
    choices += [any_of(sorted(unspaced))] * bool(unspaced)
    return regex.compile("|".join(choices), regex.V1)


def _entries(text: str) -> list[str]:
    return [entry.replace("_", " ") for entry in fold(text).split()]
