"""A name, a place or an option must be the one that the user gave."""

import re
from collections.abc import AsyncIterator, Iterator

from spanscore.evaluators.arguments.argument import Argument
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.models import Models
from spanscore.evaluators.text.codes import squashed
from spanscore.evaluators.text.dates import find_dates
from spanscore.evaluators.text.days import weekdays_in
from spanscore.evaluators.text.negation import is_negated
from spanscore.evaluators.text.sentences import is_english
from spanscore.evaluators.text.stems import content_words, name_words, stem, stems
from spanscore.evaluators.text.word_lists import mentions
from spanscore.evaluators.text.words import fold, words

_NAME = re.compile(r"(?:(?<=[\w,] )|(?<= ['\"]))[A-ZÀ-Ý][^\W\d_]{2,}(?: [A-ZÀ-Ý][^\W\d_]+)*")
_PHRASE_END = re.compile(r"[,.;!?]|\bbut\b")
_NAMED_ID = re.compile(r"([a-z]+[._-])[a-z_-]+")
_ROW_HEAD = re.compile(r"^(?:\||[-*]|\d\.) \**([^\W\d]{3,})\**(?: \||:| [-–(])", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]{3,}")
_NOT_A_NAME = re.compile(r"[/_@]|\.\w")
# Cosines: from the first, two words are one name in two languages. From the second, they are
# names of one kind of thing, such as two cities.
_SAME_NAME, _SAME_KIND = 0.8, 0.45
# "Canadian" gives Canada.
_SHARED_LETTERS = 5


async def wrong_name(step: Step, models: Models) -> AsyncIterator[Finding]:
    for argument in step.arguments:
        if not (proper := _proper_words(step, argument)):
            continue
        value, unused = str(argument.value), _unused_names(step)
        new = [word for word in proper if not step.turn.holds(squashed(word)[:_SHARED_LETTERS])]
        is_all_new = len(new) == len(proper)
        is_contradicted = unused and (is_all_new or (len(proper) == 2 and "," not in value))
        is_invented = step.writes and is_all_new and (len(proper) > 1 or re.search(r"\d", value))
        if new and (is_contradicted or (is_invented and step.turn.whole)):
            if not await _is_translation(new, step, models):
                yield (
                    step.wrong(argument, unused[0]) if is_contradicted else step.invented(argument)
                )
        elif unused and not new and not _is_recent(proper, step):
            vectors = await models.meaning([value, *unused])
            for name, cosine in zip(unused, vectors[1:] @ vectors[0], strict=True):
                if _SAME_KIND < cosine < _SAME_NAME:
                    yield step.wrong(argument, name)


def wrong_option(step: Step) -> Iterator[Finding]:
    """The user named one of a parameter's options, and a change is made with another."""
    if not step.writes:
        return
    recent = (*step.turn.requests[-2:], step.turn.offer)
    spoken = {stem(word) for each in recent for word in words(each.text[:2000])}
    looked_up = frozenset().union(*(call.result.stems for call in step.turn.calls[-2:]))
    wanted = (
        c
        for c in _PHRASE_END.split(step.request.text)
        if not is_negated(c) and not mentions("departures", c)
    )
    asked = stems(" ".join(wanted)) - step.sent.stems - stems(step.call.name)
    for argument in step.arguments if asked else ():
        options = _options(step, argument)
        common = frozenset.intersection(*map(stems, options)) if len(options) > 1 else frozenset()
        chosen = set(map(stem, name_words(str(argument.value)))) - common
        if chosen and not chosen & spoken and not chosen <= looked_up:
            for option in options:
                if (named := stems(option) - common) and named <= asked:
                    yield step.wrong(argument, option)


def wrong_row(step: Step) -> Iterator[Finding]:
    """The agent listed choices, the user named one, and a change is made with another."""
    rows = [row.lower() for row in _ROW_HEAD.findall(step.turn.offer.raw[:5000])]
    asked = set(words(step.request.text))
    if step.writes and not (
        is_negated(step.request.text) or mentions("departures", step.request.text)
    ):
        for argument in (a for a in step.arguments if str(a.value).lower() in set(rows) - asked):
            for row in asked.intersection(rows).difference(words(step.sent.text)):
                yield step.wrong(argument, row)


def _options(step: Step, argument: Argument) -> list[str]:
    """Those of the schema, or the ids like `light.kitchen` that the agent was shown."""
    if isinstance(members := argument.schema.get("enum"), list):
        return [str(member) for member in members[:100] if member != "other"]
    if not (prefix := _NAMED_ID.fullmatch(str(argument.value))):
        return []
    shown = " ".join(each.text[:20_000] for each in (*step.turn.prompts, *step.turn.results[-5:]))
    return list(dict.fromkeys(re.findall(rf"\b{re.escape(prefix[1])}[a-z_-]+", shown)))


def _proper_words(step: Step, argument: Argument) -> list[str]:
    value = argument.value
    if (
        not isinstance(value, str)
        or argument.is_prose
        or argument.is_preset
        or _NOT_A_NAME.search(value)
    ):
        return []
    found = _WORD.findall(value)
    proper = [word for word in found if word.istitle()] * (sum(map(str.islower, found)) < 3)
    # "NYC" and "LA" give a city's whole name.
    initials = "".join(word[0] for word in proper[:2])
    said = " ".join(request.raw[:2000] for request in step.turn.requests[-3:])
    is_abbreviated = len(proper) > 1 and re.search(rf"\b{initials}[A-Z]{{0,2}}\b", said)
    return [] if is_abbreviated or fold(value) in fold(argument.rules) else proper


def _unused_names(step: Step) -> list[str]:
    names = _NAME.findall(step.request.text)
    days = {name for name, _ in weekdays_in(fold(step.request.text))}
    carried = set(words(step.sent.text))
    unused = (name for name in names if set(content_words(name)) - carried)
    return [name for name in unused if fold(name) not in days and not find_dates(f"{name} 1")]


def _is_recent(proper: list[str], step: Step) -> bool:
    recent = [
        step.request,
        step.turn.offer,
        *step.turn.prompts,
        *(c.result for c in step.turn.calls),
    ]
    return any(squashed(word) in each.squashed for word in proper for each in recent)


async def _is_translation(new: list[str], step: Step, models: Models) -> bool:
    said = " ".join(request.text[:500] for request in step.turn.requests[-3:])
    if is_english(said):
        return False
    candidates = list(dict.fromkeys([*_WORD.findall(said), *words(said)]))[:80]
    vectors = await models.meaning([*new, *candidates, said])
    return bool((vectors[: len(new)] @ vectors[len(new) :].T).max() > _SAME_NAME)
