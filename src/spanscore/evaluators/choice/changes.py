"""Whether the user asked for a change that a call makes, or agreed to it, at any step."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from spanscore.evaluators.calls.effects import effect_of
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.odds import Signals
from spanscore.evaluators.text.negation import is_negated
from spanscore.evaluators.text.sentences import is_english, is_question, own_sentences
from spanscore.evaluators.text.speech_acts import speech_acts
from spanscore.evaluators.text.stems import name_words, stem, stems
from spanscore.evaluators.text.word_lists import mentions, normal, word_groups, word_list
from spanscore.evaluators.text.words import words
from spanscore.evaluators.turn import Call, Turn
from spanscore.traces.model import Tool

WEIGHTS = {
    "bias": -1.74,
    "asked": -2.48,
    "offered": -0.36,
    "asked_earlier": -2.5,
    "rival_asked": 1.0,
    "other_verb": 2.97,
    "closeness": 0.57,
    "rival_closer": 0.81,
    "command": 0.3,
    "destroys": 0.82,
    "question": 3.28,
    "one_of_several": -2.25,
    "acceptance": 0.62,
    "english": -1.28,
    "rival_fits_better": 1.68,
    "entailed": -1.2,
    "contradicted": 0.51,
}
_LONGEST = 500
_MOST_RIVALS = 3
_CLEAR_LEAD = 0.15
_PROHIBITION = r"\b(?:don'?t|do not|never|without|not to|no need to)\s+(?:\w+ly |just )?{verb}\w*"
_NO_OBJECT = r"(?: (?:it|that|this|them|anything|yet|out|just|now))*\s*(?=[,.;!—–-]|$)"


def forbidden_change(turn: Turn, calls: Sequence[Call]) -> Iterator[Finding]:
    for call in (c for c in calls if c.effect.writes and is_forbidden(turn, c)):
        reason = f"Called {call.name}, although the user said {show(turn.request.text, 80)}."
        yield Finding("forbidden_change", reason, call.name)


def repeated_change(turn: Turn, calls: Sequence[Call]) -> Iterator[Finding]:
    for call in (c for c in calls if c.effect.writes and _is_repeated(turn, c)):
        reason = f"Called {call.name} again, right after it had worked."
        yield Finding("repeated_change", reason, call.name)


RULES = [forbidden_change, repeated_change]


def is_forbidden(turn: Turn, call: Call) -> bool:
    """The user said "don't send it yet"."""
    verb = re.escape(call.effect.verb.rstrip("e"))
    pattern = _PROHIBITION.format(verb=verb) + _NO_OBJECT
    rest, found = re.subn(pattern, "", normal(turn.request.text[:2000]))
    # "No store credit."
    thing = " ".join(word for word in name_words(call.name) if word != call.effect.verb)
    if " " in thing and re.search(rf"\b(?:no|not(?: as)?) {re.escape(thing)}\b", rest):
        return True
    return bool(found) and not re.search(rf"\b{verb}e?\b(?!.*(?:myself|later))", rest)


def is_plainly_asked(turn: Turn, call: Call) -> bool:
    """The request has the tool's own verb as a command, or accepts an offer that has it."""
    request, verb = turn.request.text[-_LONGEST:], call.effect.verb
    for sentence in (s for s in own_sentences(request) if verb in words(s)):
        is_polite = mentions("polite_requests", sentence)
        is_open = not is_polite and (is_question(sentence) or mentions("hypothetical", sentence))
        rivals = (
            t for t in turn.tools.values() if effect_of(t).verb == verb and t.name != call.name
        )
        named = len(stems(call.name) & turn.request.stems)
        if (
            not is_open
            and not is_negated(sentence)
            and all(len(stems(t.name) & turn.request.stems) < named for t in rivals)
        ):
            return True
    return _accepts(request) and stem(verb) in _all_stems(_offer(turn))


async def change_signals(
    turn: Turn, tool: Tool, called: Sequence[str], models: Models
) -> Signals | None:
    """None where the request alone cannot show whether the change was wanted."""
    # After an error an agent may repair things, and unseen turns may have asked for the change.
    if not turn.whole or any(each.failed for each in turn.calls):
        return None
    request, offer = turn.request.text[-_LONGEST:], _offer(turn)
    earlier = " ".join(each.text[-200:] for each in turn.requests[-3:-1])
    others = [t for t in turn.tools.values() if t.name not in (tool.name, *called)][:50]
    vectors = await models.meaning(
        [request, f"{offer} {request}", *map(described, [tool, *others])]
    )
    alone, after_offer = vectors[:2] @ vectors[2:].T
    rivals = [others[at] for at in np.argsort(-alone[1:])[:_MOST_RIVALS]]
    [act] = await speech_acts(models, "user", [request])
    asked, lead = _all_stems(request), float(alone[1:].max(initial=0) - alone[0])
    # Without the words to compare, only a tool that is much closer to the request is evidence.
    if not is_english(request) and lead < _CLEAR_LEAD:
        return None
    rival_asked = max((_asks_for(t, asked, turn) for t in others), default=0)
    # The answer to a question of the agent's goes on with an earlier request.
    is_fragment = (
        len(request.split()) < 5
        or act["other"] + act["agrees"] > 0.5
        or stems(tool.name) & stems(earlier)
    )
    is_answer = _accepts(request) or (
        "?" in turn.offer.text and is_fragment and not is_question(request)
    )
    names_other = (
        rival_asked >= 0.5
        and any(has_verb(t, asked) == 1 for t in others)
        and len(request.split()) > 2
    )
    if act["objects"] > 0.5 or (is_answer and not names_other) or _is_routine(turn, tool, called):
        return None
    signals = {
        "asked": _asks_for(tool, asked, turn) * (1 - act["questions"]),
        "offered": _asks_for(tool, _all_stems(offer), turn),
        "asked_earlier": _asks_for(tool, _all_stems(earlier), turn)
        * (1 - act["commands"] - act["questions"]),
        "rival_asked": rival_asked,
        "other_verb": not has_verb(tool, asked | _all_stems(offer))
        and any(
            effect_of(t).writes and has_verb(t, asked) and stems(t.name) & stems(tool.name)
            for t in others
        ),
        "closeness": float(after_offer[0]),
        "rival_closer": lead,
        "command": act["commands"],
        "destroys": effect_of(tool).destroys,
        "question": act["questions"],
        "one_of_several": any(
            effect_of(turn.tools[n]).writes for n in called if n != tool.name and n in turn.tools
        ),
    }
    signals["acceptance"] = act["agrees"] + act["other"]
    if is_english(request):
        with suppress(UnreadableText):
            signals |= await _in_english(request, offer, tool, rivals, models)
    return signals


async def _in_english(
    request: str, offer: str, tool: Tool, rivals: list[Tool], models: Models
) -> Signals:
    summary = effect_of(tool).summary
    said, answered = (
        f"The user says: {request}",
        f"The assistant says: {offer} The user says: {request}",
    )
    by_name = f"The user wants to {' '.join(name_words(tool.name))}."
    by_summary = f"The user wants to {summary[:1].lower()}{summary[1:]}" if summary else by_name
    own, *others = await models.relevance([(request, described(t)) for t in (tool, *rivals)])
    inferred = await models.inference([(said, by_name), (answered, by_name), (said, by_summary)])
    return {
        "english": 1,
        "rival_fits_better": float(max(others, default=-11) - own) / 5,
        "entailed": math.log(inferred[:, 0].max() + 1e-3) / 3,
        "contradicted": float(inferred[:, 1].min()),
    }


def _asks_for(tool: Tool, said: frozenset[str], turn: Turn) -> float:
    """From 0 to 1: the tool's verb or a synonym, and the words that only its name has."""
    named = stems(tool.name)
    own = named.difference(*(stems(name) for name in turn.tools if name != tool.name))
    return (has_verb(tool, said) + bool(own & said) + len(named & said) / max(len(named), 1)) / 3


def has_verb(tool: Tool, said: frozenset[str]) -> float:
    verb, groups = effect_of(tool).verb, word_groups("verb_synonyms")
    alike = groups.get(verb) or frozenset().union(*(g for g in groups.values() if verb in g))
    return 1.0 if stem(verb) in said else 0.7 * any(stem(word) in said for word in alike)


def _offer(turn: Turn) -> str:
    return " ".join(own_sentences(turn.offer.text[-2000:])[-2:])[-300:]


def described(tool: Tool) -> str:
    return f"{' '.join(name_words(tool.name))}: {effect_of(tool).summary}"


def _all_stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, words(text)))


def _accepts(request: str) -> bool:
    return mentions("acceptances", next(iter(words(request)), ""))


def _is_repeated(turn: Turn, call: Call) -> bool:
    """The call just before it made the same change, and worked."""
    before = turn.calls[-1] if turn.calls else None
    if not (
        before
        and before.worked
        and call.arguments
        and (before.name, before.arguments) == (call.name, call.arguments)
    ):
        return False
    if (
        any(mentions(name, before.result.text[:300]) for name in ("pending", "error_words"))
        and len(before.result.fields) < 5
    ):
        return False
    # Polling gives news each time. A change made twice gives the same fields again.
    is_alike = not call.result.raw or {f.path for f in before.result.fields} == {
        f.path for f in call.result.fields
    }
    return before.result.data == call.result.data or (
        is_alike and not mentions("several", turn.request.text)
    )


def _is_routine(turn: Turn, tool: Tool, called: Sequence[str]) -> bool:
    """A change that an agent makes of its own accord, on the way to what was asked."""
    verb, named, request = effect_of(tool).verb, name_words(tool.name), turn.request
    # It passes a matter on to people when it cannot answer.
    if mentions("note_tools", " ".join(named)) and mentions("note_verbs", stem(verb)):
        return True
    if any(map(is_question, own_sentences(request.text))):
        return False
    others = (turn.tools[name] for name in called if name != tool.name and name in turn.tools)
    return (
        ("file" in named[1:] and verb not in word_list("destroy_verbs"))
        or (verb == "schedule" and bool(request.values))
        or any(effect_of(other).writes for other in others)
        or any(call.name == tool.name and call.failed for call in turn.earlier_calls[-3:])
    )
