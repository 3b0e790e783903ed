"""Evidence that a first step does not fit the request. Each signal runs from 0 to 1."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spanscore.evaluators.calls.identifiers import is_identifier
from spanscore.evaluators.calls.labels import occurrences
from spanscore.evaluators.calls.request import Request
from spanscore.evaluators.calls.terms import terms
from spanscore.evaluators.explanations import as_text, listing, show
from spanscore.evaluators.values import find_quantities
from spanscore.traces.model import ToolCall

MOST_CALLS = 20
# A definition with this few content words says nothing by lacking one; with twice as many it does.
_TERSE = 6
_ITEM = r"(?:[A-Z][\w.'-]{1,30}(?: [A-Z][\w.'-]{0,30}){0,3}|\$?\d[\w.:/-]{0,30})"
_PAIR = re.compile(rf"(?<![\w-])(?=({_ITEM}),? and (?:for |in |the )?({_ITEM}))")
_HOW_TO = re.compile(r"\bhow (?:to|(?:do|can|should) (?:i|we|you))\b", re.I)
_STORY = re.compile(r"\b(?:there(?:'s| is| was)|ha(?:s|ve) been|since|when|was|were|did)\b", re.I)
_SPECIFICS = re.compile(r"\d|\s['\"]\w|(?<=[a-z,] )[A-Z]\w|\bmy\b")


class Signal(NamedTuple):
    strength: float
    reason: str = ""


Signals = dict[str, Signal]


def call_signals(
    request: Request,
    call: ToolCall,
    step: Sequence[ToolCall],
    later: Sequence[ToolCall],
    *,
    may_act_later: bool,
) -> Signals:
    """`step` holds the calls made at once; `later` ones may yet answer part of the request."""
    calls = [*step, *later]
    about = request.profiles[call.name]
    detail = min(max(len(about.vocabulary) / _TERSE - 1, 0), 1) * (not about.open_ended)
    unnamed = 1 - request.named(call.name)
    passed = " ".join(as_text(c.arguments) for c in calls[:MOST_CALLS])[:5000]
    used = (request.profiles[c.name].vocabulary for c in calls if c.name in request.profiles)
    covered = terms(passed).union(*used)
    shared = len(request.meanings & about.vocabulary)

    rival = request.rival(calls, actions=bool(about.action) or not may_act_later)
    lead = request.strength(rival) - request.strength(call.name, loosely=True) if rival else 0.0
    # A search suits many requests, so only a tool that is asked for by name beats it outright.
    if rival and about.open_ended and (request.named(rival) < 1 or _HOW_TO.search(request.text)):
        lead /= 4
    own, others = request.strength(call.name), request.tools.keys() - {c.name for c in calls}
    at_once = [request.profiles[c.name] for c in step if not request.profiles[c.name].open_ended]
    required = request.required(call)
    links = [a.path for a in required if _is_new_link(str(a.value), request)]
    unsourced = [a for a in required if not request.has_source(a, call)]
    # A wrong value for the right tool is parameter_extraction's to report.
    miscopied = [a for a in unsourced if request.offers(a, call)]
    baseless = [] if request.asks_for(call.name) else [a for a in unsourced if a not in miscopied]
    # Beside a value that has a source, another may be worked out, as Japan is from Tokyo.
    if len(unsourced) < len(required) and not request.has_one_tool:
        baseless = list(filter(is_identifier, baseless))
    unasked = about.asked_by and request.enquires and about.asked_by.isdisjoint(request.terms)
    ignored = [] if miscopied or not call.arguments else _ignored(request, passed, covered)
    faults = {
        "better_tool": Signal(
            min(max(lead, 0) / 2, 1) * (not about.hands_over),
            f"{rival} fits it better ({listing(request.shared_words(rival))})" if rival else "",
        ),
        # Among several tools a paraphrase is likelier than a request that none of them suits.
        "few_shared_words": Signal(
            detail * request.has_one_tool * unnamed / (1 + shared),
            f"the tool's definition has {shared or 'none'} of the request's words",
        ),
        "unsourced": Signal(
            bool(baseless) and not about.open_ended,
            f"the request gives no {listing(a.path for a in baseless)}",
        ),
        "unasked_action": Signal(
            bool(unasked), f"the user asked a question, not to {about.action}"
        ),
        "ignored_value": Signal(
            min(len(ignored), 2) / 2 * (not about.open_ended),
            f"no call uses {listing(map(show, ignored))}",
        ),
        "invented_url": Signal(detail * bool(links), f"the request gives no {listing(links)}"),
        "acts_unseen": Signal(
            len({p.action is None for p in at_once}) > 1,
            "it acts in the same turn as it looks something up",
        ),
    }
    # Circumstances that make a fault more likely to be real, and are none in themselves.
    detail *= any(fault.strength for fault in faults.values())
    return faults | {
        "enquiry": Signal(detail * request.enquires),
        "close_rival": Signal(detail * any(request.strength(n) >= own - 0.2 for n in others)),
    }


def silence_signals(request: Request, name: str) -> Signals:
    """Evidence that the tool `name` was needed, where nothing was called."""
    shared = request.shared_words(name)
    return {
        "named": Signal(request.named(name)),
        "shared_words": Signal(
            1 - 1 / (1 + len(shared)), f"{name} fits the request ({listing(shared)})"
        ),
        "specific": Signal(bool(_SPECIFICS.search(request.text))),
        "lacks_identifier": Signal(not request.can_call(name)),
    }


def _is_new_link(value: str, request: Request) -> bool:
    return value.startswith(("http://", "https://")) and value not in request.conversation.text


def _ignored(request: Request, passed: str, covered: frozenset[str]) -> list[str]:
    """Numbers that no call uses, and the other half of "Paris and Rome"."""

    def is_used(item: str) -> bool:
        item = item.strip("$.")
        return any(occurrences(item, passed)) or (item[0].isalpha() and terms(item) <= covered)

    pairs = _PAIR.findall(request.text) if " and " in request.text else []
    halves = [
        other if is_used(one) else one
        for one, other in pairs
        if one[0].isalpha() == other[0].isalpha() and is_used(one) != is_used(other)
    ]
    # A customer's story holds numbers that no tool has a use for.
    if not request.has_one_tool and _STORY.search(request.text):
        return halves
    stated = [n for n in request.numbers if n.value and not (n.spelled or n.ordinal)]
    stated = [n for n in stated if not is_used(n.text)]
    given = find_quantities(passed)[:100] if stated else []
    # "At 7" may have become 19:00.
    stated = [n for n in stated[:20] if f"{n.value + 12}:" not in passed]
    return halves + [n.text for n in stated if not any(map(n.agrees, given))]
