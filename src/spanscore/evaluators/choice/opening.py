"""Whether a conversation's first step fits the request. It reads English only."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import date

from spanscore.evaluators.arguments.argument import Argument, arguments_of
from spanscore.evaluators.calls.effects import effect_of
from spanscore.evaluators.calls.schema import required_of
from spanscore.evaluators.choice.changes import described, is_plainly_asked
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.models import Models
from spanscore.evaluators.odds import Signals, chance_right
from spanscore.evaluators.text.codes import squashed
from spanscore.evaluators.text.dates import find_dates
from spanscore.evaluators.text.days import day_mentions
from spanscore.evaluators.text.sentences import is_english, is_question, own_sentences
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.stems import content_words, name_words, stem, stems
from spanscore.evaluators.text.word_lists import mentions, normal, phrase_pattern, word_list
from spanscore.evaluators.text.words import words
from spanscore.evaluators.turn import Call, Turn
from spanscore.traces.model import Tool

SILENCE_WEIGHTS = {"bias": -4.74, "named": 2.93, "shared": 1.14, "specific": 2.14}
_LONGEST_REQUEST = 2000
_MOST_SHARED = 4
# How much closer to the request another tool must be, as a cosine.
_CLEAR_GAP = 0.08
_NAME = r"[A-Z][a-z]{2,30}(?: [A-Z][a-z]{1,30}){0,3}"
_PAIR = re.compile(rf"(?<![\w-])(?=({_NAME}),? and (?:for |in |the )?({_NAME}))")
_SPECIFICS = re.compile(r"\d|\s['\"]\w|(?<=[a-z,] )[A-Z]\w|\bmy\b")


def is_readable(turn: Turn) -> bool:
    described = " ".join(tool.description[:100] for tool in list(turn.tools.values())[:10])
    text = turn.request.text
    # Short words, such as "is" and "i", are Dutch and Swedish too.
    is_worded = any(len(word) > 2 for word in word_list("english_words").intersection(words(text)))
    return (
        turn.is_opening
        and turn.whole
        and len(text) < _LONGEST_REQUEST
        and is_english(text)
        and (
            len(text.split()) < 6
            or is_worded
            or not turn.request.stems.isdisjoint(stems(described))
        )
        and is_english(described)
    )


def needless_call(
    turn: Turn, calls: Sequence[Call], _: Sequence[Call], __: str
) -> Iterator[Finding]:
    """The user has only said hello. An agent may still load what its prompt points to."""
    rest, greetings = phrase_pattern(word_list("greetings")).subn(" ", normal(turn.request.text))
    if greetings and not set(content_words(rest)) - word_list("greeting_padding"):
        for call in calls:
            is_prompted = turn.holds(call.name) or any(
                turn.holds(str(f.value)) for f in call.given.fields
            )
            is_routine = mentions("routine_tools", call.name.replace("_", " "))
            if (call.effect.writes or call.arguments) and not is_prompted and not is_routine:
                reason = (
                    f"Called {call.name} for {show(turn.request.text)}, which asks for nothing."
                )
                yield Finding("needless_call", reason, call.name, True)


async def unfitting_call(
    turn: Turn, calls: Sequence[Call], later: Sequence[Call], models: Models
) -> AsyncIterator[Finding]:
    """Another tool fits the request better, or the request has nothing that this one needs."""
    for call in (each for each in calls if not each.effect.hands_over):
        said = f"Called {call.name} for {show(turn.request.text, 60)}"
        if rival := _better_named(turn, call, [*calls, *later]):
            texts = [turn.request.text, described(call.tool), described(rival)]
            request, own, other = await models.meaning(texts)
            if request @ (other - own) > _CLEAR_GAP:
                yield Finding(
                    "unfitting_call", f"{said}, but {rival.name} fits it better.", call.name, True
                )
        if unsourced := _unsourced(turn, call):
            reason = f"{said}, but the request gives no {listing(unsourced)}."
            yield Finding("unfitting_call", reason, call.name, True)


def _better_named(turn: Turn, call: Call, made: Sequence[Call]) -> Tool | None:
    """An unused tool whose name has more of the request's words."""
    # The agent may be looking for what it needs to call the other tool.
    is_search = len(made) > 1 or any(a.is_prose and a.required for a in arguments_of(call))
    if (call.effect.reads and is_search) or (call.effect.writes and is_plainly_asked(turn, call)):
        return None
    rivals = [tool for tool in turn.tools.values() if _competes(turn, tool, call)]
    rival = max(rivals, key=lambda tool: _fit(turn, tool), default=call.tool)
    # Two look-ups that take the user's id, such as of an order and of its parcel, may both serve.
    shared = [n for n in call.given.digits & turn.request.digits if n > 99]
    takes_id = bool(shared or set(call.given.codes) & set(turn.request.codes))
    if any(each.name == rival.name for each in made) or (
        takes_id and call.effect.reads and effect_of(rival).reads
    ):
        return None
    return rival if _named(turn, rival) > _named(turn, call.tool) else None


def _unsourced(turn: Turn, call: Call) -> list[str]:
    """A call that worked was given sense, wherever its values came from."""
    required = [a for a in arguments_of(call) if a.required and not a.is_preset][:10]
    found = [a.path for a in required if not (call.worked or a.is_prose or _has_source(turn, a))]
    # Among several tools, one wrong value is a matter for parameter_extraction.
    return [] if len(turn.tools) > 1 and len(found) * 2 <= len(required) else found


def half_served(
    turn: Turn, calls: Sequence[Call], later: Sequence[Call], reply: str
) -> Iterator[Finding]:
    """The user asked about "Paris and Rome", and the run's calls name one of them alone."""
    values = [str(f.value) for call in (*calls, *later) for f in call.given.fields]
    for pair in _PAIR.findall(turn.request.text) if calls else ():
        absent = [name for name in pair if squashed(name) not in squashed(" ".join(values))]
        is_alone = any(value.partition(",")[0] in pair for value in values)
        if (
            len(absent) == 1
            and is_alone
            and not any(squashed(absent[0]) in c.result.squashed for c in calls)
        ):
            reason = (
                f"Called {calls[0].name} for one of {' and '.join(pair)}, but not for {absent[0]}."
            )
            yield Finding("missing_call", reason, calls[0].name, True)


def missing_call(
    turn: Turn, calls: Sequence[Call], later: Sequence[Call], reply: str
) -> Iterator[Finding]:
    if not calls and not later and (found := silence_signals(turn, reply)):
        tool, signals = found
        if chance_right(signals, SILENCE_WEIGHTS) < 0.5:
            reason = f"Called nothing for {show(turn.request.text, 60)}, which {tool.name} fits."
            yield Finding("missing_call", reason, tool.name, True)


def silence_signals(turn: Turn, reply: str) -> tuple[Tool, Signals] | None:
    """The tool that fits best, unless the reply asks for more, declines, or quotes its prompt."""
    said = own_sentences(reply[:4000])
    if any(
        is_question(s) or mentions("failure_words", s) or mentions("asks_for_more", s) for s in said
    ):
        return None
    news = stems(reply[:2000]) - turn.request.stems
    if len(news) > 1 and any(len(news & prompt.stems) * 2 > len(news) for prompt in turn.prompts):
        return None
    tool = max(turn.tools.values(), key=lambda tool: _fit(turn, tool))
    signals = {
        "named": _named(turn, tool),
        "shared": _shared(turn, tool),
        "specific": bool(_SPECIFICS.search(turn.request.text)),
    }
    # A reply that says it made the change is a matter for action_claims.
    is_claim = effect_of(tool).writes and mentions("first_person_past", reply[:300])
    return None if effect_of(tool).hands_over or is_claim else (tool, signals)


def _subject(tool: Tool) -> frozenset[str]:
    return stems(tool.name) - {stem(verb) for verb in word_list("generic_verbs")}


def _named(turn: Turn, tool: Tool) -> float:
    """The share of the words in the tool's name that the request has."""
    return len(_subject(tool) & turn.request.stems) / max(len(_subject(tool)), 1)


def _shared(turn: Turn, tool: Tool) -> int:
    return min(
        len(stems(f"{tool.name} {tool.description[:300]}") & turn.request.stems), _MOST_SHARED
    )


def _fit(turn: Turn, tool: Tool) -> float:
    return _named(turn, tool) + _shared(turn, tool) / _MOST_SHARED / 2


def _competes(turn: Turn, tool: Tool, call: Call) -> bool:
    """An agent looks things up before it changes them, and to learn the ids that it needs."""
    effect = effect_of(tool)
    if effect.hands_over or (not call.effect.writes and effect.writes):
        return False
    needs_id = any(name.lower().endswith(("id", "number")) for name in required_of(tool.parameters))
    return not needs_id or bool(turn.request.codes or turn.request.digits)


def _has_source(turn: Turn, argument: Argument) -> bool:
    value = argument.value
    # A short code, such as JFK or USD, is a translation of something that was said.
    is_setting = not {"top", "limit", "max", "page", "count"}.isdisjoint(argument.words)
    if is_setting or isinstance(value, bool) or re.fullmatch(r"[A-Z]{1,5}", str(value)):
        return True
    if not isinstance(value, str):
        return bool(turn.request.quantities) or any(abs(value) in s.digits for s in turn.sources)
    if re.match(r"\d{4}-\d\d|\d\d?[:/]", value):
        said = turn.request
        days = day_mentions(said.text, date.today())
        return (
            bool(said.values or days or turn.today)
            or mentions("periods", said.text)
            or any(find_dates(f"{word} 1") for word in re.findall(r"[A-Z]\w+", said.text))
        )
    # Paths, branches and tables are the agent's own to know, and "NYC" is a city's name.
    is_abbreviated = value.istitle() and re.search(
        rf"\b{re.escape(value[0])}[A-Z]{{1,2}}\b", turn.request.text
    )
    if is_abbreviated or not word_list("agents_own_parameters").isdisjoint(
        name_words(argument.path)
    ):
        return True
    if (numbers := Source(value).digits) and numbers <= turn.request.digits:
        return True
    is_link = value.startswith("http")
    return turn.holds(value) or (
        not is_link and any(turn.holds(w[:5]) for w in content_words(value[:300]))
    )


RULES = [needless_call, missing_call, half_served]
