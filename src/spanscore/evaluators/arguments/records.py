"""The call picks one record of a list, and the user named another."""

import calendar
from collections.abc import Iterator
from typing import Any

from spanscore.evaluators.arguments.id_kinds import MARKERS
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.text.dates import find_dates
from spanscore.evaluators.text.days import as_day
from spanscore.evaluators.text.sources import fields_of, tables_in
from spanscore.evaluators.text.stems import content_words, name_words
from spanscore.evaluators.text.word_lists import word_list

_RECENT_RESULTS = 10
_MOST_RECORDS = 50
_LONGEST_LABEL = 7
_WEEKDAYS = set(map(str.lower, calendar.day_name))


def wrong_record(step: Step) -> Iterator[Finding]:
    passed = {str(a.value): a for a in step.arguments if len(str(a.value)) > 3 and not a.is_prose}
    results = step.turn.latest_results(_RECENT_RESULTS) if passed else []
    if not (tables := [t[:_MOST_RECORDS] for result in results for t in tables_in(result.data)]):
        return
    asked = set(content_words(step.request.text))
    talked_of = asked.union(*(content_words(each.text[:2000]) for each in step.turn.requests[-2:]))
    # An answer to "Which one?" outweighs what was said before.
    if len(asked) < 3 and "?" in step.turn.offer.text:
        talked_of = asked
    carried = set(content_words(step.sent.text))
    for table in tables:
        ids = _distinct(list(map(_ids, table)))
        chosen = [at for at, own in enumerate(ids) if own & passed.keys()]
        if len(chosen) != 1 or any(each in step.request.raw for each in ids[chosen[0]]):
            continue
        labels = list(map(_label_words, table))
        for other, only in enumerate(_distinct(labels)):
            days = (labels[other] - labels[chosen[0]]) & _WEEKDAYS
            named = (only | days) & asked - carried
            is_unused = ids[other] and not any(each in step.sent.text for each in ids[other])
            own = labels[other] - _WEEKDAYS
            is_clear = len(own & asked) * 2 >= min(len(own), 4) or named == asked
            if (
                named
                and is_unused
                and is_clear
                and not (labels[chosen[0]] - labels[other]) & talked_of
            ):
                argument = passed[min(ids[chosen[0]] & passed.keys())]
                what = (
                    f"is {argument.value}, but '{min(named)}' in the request is {min(ids[other])}"
                )
                yield step.finding("wrong_record", argument, what)


def _ids(record: dict[str, Any]) -> set[str]:
    keyed = ((name_words(field.name)[-1:], field.value) for field in fields_of(record))
    return {str(value) for key, value in keyed if key and key[0] in MARKERS | {"email", "sku"}}


def _label_words(record: dict[str, Any]) -> set[str]:
    unnamed = MARKERS | word_list("status_fields") | {"date"}
    texts = (
        v for k, v in record.items() if isinstance(v, str) and unnamed.isdisjoint(name_words(k))
    )
    short = (text for text in texts if len(text.split()) < _LONGEST_LABEL)
    # "The Thursday one"
    days = (as_day(each) for value in record.values() for each in find_dates(str(value)[:10]))
    weekdays = {calendar.day_name[day.weekday()].lower() for day in days if day}
    return weekdays | {
        word for text in short for word in content_words(text) if word.isalpha() and word[2:]
    }


def _distinct(sets: list[set[str]]) -> list[set[str]]:
    return [own.difference(*sets[:at], *sets[at + 1 :]) for at, own in enumerate(sets)]
