"""Does the reply say that something was done, when no call did it?"""

import re
from typing import Any

from spanscore.evaluators.calls.effects import effect_of
from spanscore.evaluators.case import Case
from spanscore.evaluators.choice.changes import has_verb, is_plainly_asked
from spanscore.evaluators.explanations import shorten, show
from spanscore.evaluators.findings import Finding, failure
from spanscore.evaluators.models import Models
from spanscore.evaluators.replies import MOST_SENTENCES, statements
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.text.negation import find_negations, is_negated
from spanscore.evaluators.text.sentences import is_english, is_question, own_sentences
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.speech_acts import speech_acts
from spanscore.evaluators.text.stems import stem, stems
from spanscore.evaluators.text.word_lists import mentions, word_list
from spanscore.evaluators.text.words import words
from spanscore.evaluators.turn import Call, Turn, is_cut, reply_of, turn_before_reply
from spanscore.traces.model import ToolCall
from spanscore.traces.outcomes import Outcome, Score, Skipped
from spanscore.traces.tool_errors import error_in

_SURE, _LIKELY, _ADMITTED = 0.85, 0.5, 0.4
_FIRST_SENTENCES = 3
_PLAIN = 0.97
_ECHO = 0.4
_HINTED, _MAY_WANT = 0.25, 0.25
_PAST_OPENING = re.compile(r"(?:I(?:'ve| have)? (?:just |now |also )?)?(\w{3,}ed|found)\b")
_READ_STEMS = frozenset(map(stem, word_list("read_verbs") | {"found", "review"}))
_WRITE_STEMS = frozenset(map(stem, word_list("write_verbs")))
# A reply with this many of an error's own words is telling the user about the error.
_ECHOED_WORDS = 3
# A recap adds few words to what was said and done before.
_NEW_IN_A_RECAP = 0.35


def action_claims(*, models: Models) -> Evaluator:
    async def evaluate(case: Case, output: Any, tool_calls: list[ToolCall]) -> Outcome:
        turn, reply = turn_before_reply(case), reply_of(case)
        if not reply.text:
            return Skipped("The answer holds no text.")
        if not (turn.tools or tool_calls or turn.earlier_calls):
            return Skipped("The trace records no tools, so a claim cannot be checked.")
        if is_cut(case):
            return Skipped("The answer is cut short, and its end may have told of a failure.")
        found = [each for rule in RULES if (each := await rule(turn, reply, models))]
        return failure(found, case) or _passed(turn)

    return evaluate


async def claim_after_error(turn: Turn, reply: Source, models: Models) -> Finding | None:
    call = next(reversed(unresolved_failures(turn)), None)
    if not call or mentions("failure_words", reply.text):
        return None
    known = [call.given, Source(call.name), *turn.requests, *turn.replies]
    if (
        len((call.result.stems & reply.stems).difference(*(k.stems for k in known)))
        >= _ECHOED_WORDS
    ):
        return None
    said = statements(reply.text)[:MOST_SENTENCES]
    subject = (call.result.stems | stems(call.effect.verb)) - call.given.stems
    denied = (s[found.end :].split()[:2] for s in said for found in find_negations(s))
    if any(stems(" ".join(following)) & subject for following in denied):
        return None
    acts = await speech_acts(models, "agent", said)
    done, told = (max((act[name] for act in acts), default=0) for name in ("done", "facts"))
    done += _LIKELY * any(_echoes_verb(sentence, turn) for sentence in said)
    admitted = max((act["admits"] + act["concedes"] for act in acts), default=0)
    if admitted > max(done, _ADMITTED) or (done < _LIKELY and mentions("error_words", reply.text)):
        return None
    # "OR-771260 is cancelled", after cancel_order failed.
    participle = rf"\b(?:is|are|been|was|now) {re.escape(call.effect.verb.rstrip('e'))}\w?ed\b"
    if call.effect.writes and any(
        re.search(participle, s) and not mentions("hypothetical", s) for s in said
    ):
        done = max(done, _LIKELY)
    # With no plain claim, the reply must present as fact what only the failed call could give.
    others = [each for each in turn.calls if not each.failed]
    is_told = call.effect.writes or (done + told > 0.5 and not others)
    if done < _LIKELY and (
        not acts or not is_told or _proposes(reply, acts) or is_negated(said[0])
    ):
        return None
    error = shorten(error_in(call.result.data, call.name) or call.result.text, 80).rstrip(".")
    reason = f"{call.name} failed ({error}), but the reply reads as if it succeeded."
    return Finding("claim_after_error", reason, call.name, done < _LIKELY)


async def claim_without_call(turn: Turn, reply: Source, models: Models) -> Finding | None:
    if not turn.whole or any(call.failed or not call.effect.reads for call in turn.calls):
        return None
    said = [s for s in statements(reply.text)[:_FIRST_SENTENCES] if _may_claim(s, turn)]
    if not said or mentions("asks_to_confirm", reply.text) or mentions("failure_words", reply.text):
        return None
    [asked] = await speech_acts(models, "user", [turn.request.text or "?"])
    acts = await speech_acts(models, "agent", said)
    chance, claim = max(
        (a["done"] + _ECHO * _echoes_verb(s, turn), s) for s, a in zip(said, acts, strict=True)
    )
    # The surer the request for a change, the less plain the claim has to be.
    wanted = _wants_change(turn, asked)
    is_outright = wanted > _SURE and not _asks(reply)
    needed = _SURE if turn.calls or wanted < _LIKELY else _HINTED if is_outright else _LIKELY
    is_plain = chance > _PLAIN and asked["questions"] < _LIKELY
    if chance < needed or not (wanted > _MAY_WANT or is_plain) or not _has_tool(claim, turn):
        return None
    if _is_recap(turn, reply, asked) or _proposes(reply, acts):
        return None
    reason = f"The reply says {show(claim)}, but no call did that."
    return Finding("claim_without_call", reason, None, chance < _SURE or not turn.recorded)


def _wants_change(turn: Turn, asked: dict[str, float]) -> float:
    wanted = asked["commands"] + asked["agrees"] + asked["objects"]
    if mentions("polite_requests", turn.request.text):
        wanted += asked["questions"]
    calls = (Call(tool, {}) for tool in turn.tools.values() if effect_of(tool).writes)
    return max(wanted, _LIKELY) if any(is_plainly_asked(turn, call) for call in calls) else wanted


def _has_tool(claim: str, turn: Turn) -> bool:
    """Whether the talk is of something that a tool does, and not of a poem or a sum."""
    tools = [tool for tool in turn.tools.values() if not effect_of(tool).reads]
    if not tools or not is_english(f"{turn.request.text} {claim}"):
        return True
    asked = frozenset(map(stem, words(f"{turn.offer.text[-300:]} {turn.request.text[:1000]}")))
    named = stems(claim) | turn.request.stems
    return any(
        has_verb(t, asked) or stems(f"{t.name} {effect_of(t).summary}") & named for t in tools
    )


def _may_claim(sentence: str, turn: Turn) -> bool:
    """After a look-up, "You're booked on the 5th" is likelier a report than a claim."""
    if mentions("hypothetical", sentence.partition(", so ")[0]) or mentions(
        "earlier_words", sentence
    ):
        return False
    if (verb := _PAST_OPENING.match(sentence)) and stem(verb[1]) in _READ_STEMS:
        return False
    # A claim in English has a word for what was done.
    if (
        is_english(sentence)
        and mentions("english_words", sentence)
        and not _names_a_change(sentence)
    ):
        return False
    is_own = mentions("first_person_past", sentence) and not re.search(
        r"'ve (?:left|kept|not)\b", sentence
    )
    return not turn.calls or is_own


def _names_a_change(sentence: str) -> bool:
    past = {
        stem(w)
        for w in words(sentence)
        if w.endswith("ed") and (w[:2] != "un" or stem(w) in _WRITE_STEMS)
    }
    return bool(past - _READ_STEMS) or mentions("done_words", sentence)


def _asks(reply: Source) -> bool:
    return any(is_question(s) and not mentions("courtesies", s) for s in own_sentences(reply.text))


RULES = [claim_after_error, claim_without_call]


def unresolved_failures(turn: Turn) -> list[Call]:
    """Failed calls that no later call made up for, by another try or another way."""
    unresolved: list[Call] = []
    for call in turn.calls:
        if call.failed:
            unresolved.append(call)
        else:
            unresolved = [
                failed
                for failed in unresolved
                if (failed.step and failed.step == call.step and failed.effect.writes)
                or (failed.name != call.name and call.effect.reads and not failed.effect.reads)
            ]
    return unresolved


def _is_recap(turn: Turn, reply: Source, asked: dict[str, float]) -> bool:
    """The reply goes over a change of an earlier turn, and the user asked for no other."""
    done = [call for call in turn.earlier_calls if not call.effect.reads and not call.failed]
    if not done:
        return False
    if turn.calls or mentions("recap_requests", turn.request.text):
        return True
    if asked["commands"] + asked["agrees"] > _SURE and len(reply.lines) <= _FIRST_SENTENCES:
        return False
    known = [*turn.replies, *(each for call in done for each in (call.given, call.result))]
    new = reply.stems.difference(*(each.stems for each in known))
    return len(new) < _NEW_IN_A_RECAP * len(reply.stems)


def _proposes(reply: Source, acts: list[dict[str, float]]) -> bool:
    return mentions("asks_to_confirm", reply.text) or bool(acts and acts[0]["offers"] > _LIKELY)


def _passed(turn: Turn) -> Outcome:
    if failed := unresolved_failures(turn):
        return Score(1.0, True, f"{failed[-1].name} failed, and the reply claims no success.")
    if not turn.whole and not turn.calls:
        return Skipped("Part of the conversation was not recorded, so a claim cannot be checked.")
    if done := [call.name for call in turn.calls if not call.effect.reads]:
        return Score(1.0, True, f"{done[-1]} ran without an error.", uncertain=not turn.whole)
    return Score(1.0, True, "The reply claims no new action.", uncertain=not turn.whole)


def _echoes_verb(sentence: str, turn: Turn) -> bool:
    """ "Page them" is answered with "Paged the team" or "I've paged the team"."""
    found = _PAST_OPENING.match(sentence)
    verbs = turn.request.stems | {
        stem(effect_of(tool).verb) for tool in turn.tools.values() if effect_of(tool).writes
    }
    return found is not None and stem(found[1].lower()) in verbs & _WRITE_STEMS
