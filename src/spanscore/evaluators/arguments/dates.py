"""A date or a time must be one that the user named, in any format or relative to today."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from spanscore.evaluators.arguments.argument import Argument, arguments_of
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.text.dates import find_dates
from spanscore.evaluators.text.days import DayMention, as_day, day_mentions, weekdays_in
from spanscore.evaluators.text.negation import is_negated
from spanscore.evaluators.text.sentences import is_english
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.word_lists import mentions, normal
from spanscore.evaluators.turn import Call

_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)?[T ]?(?:(\d\d):(\d\d)([\d:.]*)(Z|[+-][\d:]+)?)?")
_BARE_HOUR = re.compile(r"\b(?:at|to|las|um|à|às|alle) (\d\d?)(?![\d:%]|[.,]\d| [A-Z])h?\b")
_ZONE = re.compile(
    r"\b(?:[A-Z]{1,2}[SD]?T|UTC)\b|\b(?:their|his|her|my|local|[A-Z]\w+(?:'s)?) time"
)


def wrong_date(step: Step) -> Iterator[Finding]:
    """The call has a day that the user did not name, and lacks one that they did."""
    # A complaint names the day that the user does not want.
    if not (passed := _days(step.call)) or (not step.writes and is_negated(step.request.text)):
        return
    turn, today = step.turn, step.turn.today or min(passed)
    named = _mentions(step, step.request, today)
    # Without today's date, a weekday can still be compared.
    if not named and not turn.today:
        said = day_mentions(step.request.text, today)
        named = [each for each in said if any(weekdays_in(each.text))] * (len(said) == 1)
    # A look-up may take the last full day for "today", or any of the Wednesdays.
    if not step.writes:
        named = [
            m
            for m in named
            if m.days != {today}
            and not any(w == day.weekday() for _, w in weekdays_in(m.text) for day in passed)
        ]
    carried = {d for c in step.peers if not (step.writes and c.effect.reads) for d in _days(c)}
    carried |= {day for each in step.sent.dates if (day := as_day(each))}
    # "Three nights from March 5"
    lengths = [int(q.value) for q in step.request.quantities if 0 < q.value < 366]
    if re.search(r"\b(?:nights|days) (?:from|after|starting)", step.request.text):
        carried |= {day - timedelta(length) for day in carried for length in lengths}
    if mentions("bounds", step.request.text):
        carried |= {day + timedelta(gap) for day in carried for gap in (-1, 1)}
    is_vague = mentions("periods", step.request.text)
    # Whichever week is meant, "Thursday next week" is a Thursday.
    if len(passed) == 1 == len(named) and any(weekdays_in(normal(named[0].text))):
        is_vague = mentions("bounds", step.request.text) or bool(step.request.quantities)
    # A search may cover more than the day that was asked about.
    spans = len(passed) > 1 and (is_vague or not step.writes)
    unused = [
        mention
        for mention in named
        if not any(
            d in carried or (spans and min(passed) <= d <= max(passed)) for d in mention.days
        )
        and (not is_vague or (mention.explicit and not mentions("bounds", step.request.text)))
    ]
    # "That Friday" is one that was spoken of before.
    earlier = _mentioned_earlier(step, today)
    weekdays = {weekday for _, weekday in weekdays_in(normal(step.request.text))}
    spoken_of = {d for m in earlier for d in m.days if m.explicit and d.weekday() in weekdays}
    if carried & spoken_of and not any(mention.explicit for mention in unused):
        return
    if len(unused) < len(named):
        named += earlier
    for day, argument in passed.items() if unused else ():
        is_looked_up = any(str(day) in call.result.raw for call in turn.calls)
        # A look-up showed both days, so the agent may have chosen between them.
        is_choice = is_looked_up and any(
            str(d) in c.result.raw for c in turn.calls for d in unused[0].days
        )
        is_excused = is_choice or (is_looked_up and not step.writes)
        if not is_excused and not any(day in m.days for m in named):
            yield step.wrong(argument, unused[0].text)


def invented_date(step: Step) -> Iterator[Finding]:
    """A change is made for a day of which nobody spoke."""
    turn, passed = step.turn, _days(step.call)
    # In another language, the day may have been named in words that the lists lack.
    text = turn.request.text
    is_read = is_english(text) and (mentions("english_words", text) or len(text.split()) < 4)
    if not (passed and step.writes and turn.whole and is_read):
        return
    today, recent = turn.today or min(passed), " ".join(r.text[:2000] for r in turn.requests[-2:])
    if (
        day_mentions(text, today)
        or any(
            find_dates(f"{word} 1")
            for word in text[:500].replace(".", " ").split()
            if word.istitle()
        )
        or mentions("periods", recent)
    ):
        return
    earlier = _mentioned_earlier(step, today)
    if not any(
        turn.holds(str(day))
        or any(day in m.days for m in earlier)
        or (turn.today and 0 <= (day - today).days <= 1)
        for day in passed
    ):
        yield step.invented(passed[min(passed)])


def wrong_time(step: Step) -> Iterator[Finding]:
    """A change is made for a time of day, and for none of those that the user named."""
    passed, text = _times(step.call), step.request.text
    if not (passed and step.writes) or _ZONE.search(text) or mentions("bounds", text):
        return
    named = {((d.hour or 0) % 12, d.minute or 0): d.text for d in step.request.dates if d.is_time}
    if not named:
        named = {(int(hour) % 12, 0): hour for hour in _BARE_HOUR.findall(text) if int(hour) <= 24}
        named = {
            time: hour for time, hour in named.items() if float(hour) not in _other_numbers(step)
        }
    carried = {time for call in step.peers if not call.effect.reads for time in _times(call)}
    if (
        named
        and not named.keys() & carried
        and not any(str(a.value).endswith("Z") for a in passed.values())
    ):
        yield step.wrong(next(iter(passed.values())), next(iter(named.values())))


def _other_numbers(step: Step) -> set[float]:
    return {n for call in step.peers for field in call.given.fields if (n := field.number)}


def _mentions(step: Step, said: Source, today: date) -> list[DayMention]:
    """Without today's date in the prompt, a model cannot know which day "tomorrow" is."""
    return day_mentions(said.text[:4000], today, relative=step.turn.today is not None)


def _mentioned_earlier(step: Step, today: date) -> list[DayMention]:
    said = [*step.turn.requests[-8:-1], *step.turn.replies[-3:]]
    return [mention for each in said for mention in _mentions(step, each, today)]


def _stamps(call: Call) -> Iterator[tuple[re.Match[str], Argument]]:
    for argument in arguments_of(call):
        if isinstance(argument.value, str) and (stamp := _STAMP.fullmatch(argument.value)):
            yield stamp, argument


def _days(call: Call) -> dict[date, Argument]:
    found = ((each, a) for stamp, a in _stamps(call) for each in find_dates(stamp[1] or ""))
    return {day: argument for each, argument in found if (day := as_day(each))}


def _times(call: Call) -> dict[tuple[int, int], Argument]:
    return {(int(s[2]) % 12, int(s[3])): argument for s, argument in _stamps(call) if s[2]}
