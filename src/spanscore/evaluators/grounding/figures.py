"""Rules for a figure or a code that is the reply's own."""

import re
from collections.abc import Iterator

from spanscore.evaluators.calls.effects import effect_of
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.grounding.evidence import SMALL, Evidence
from spanscore.evaluators.grounding.novelty import is_slip, novel_codes, novel_values
from spanscore.evaluators.text.codes import shape_of
from spanscore.evaluators.text.dates import Date
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.sentences import is_english
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.stems import stems
from spanscore.evaluators.text.values import CLOCK, DAY, DURATION, MONEY, Value, kind_of
from spanscore.evaluators.text.word_lists import mentions, word_groups
from spanscore.evaluators.text.words import words

_NEW_WORDS = 3
_MOST_SLIPS = 2


def wrong_figure(evidence: Evidence) -> Iterator[Finding]:
    """The reply has a figure of its own, and leaves out one of the same kind that was found."""
    # A reply with many figures of its own has worked them out, in more steps than can be followed.
    novel = novel_values(evidence)
    for claim, value in novel if len(novel) <= _MOST_SLIPS else ():
        topic = stems(f"{claim} {evidence.turn.request.text[:500]}")
        rivals = [
            (len(stems(line) & topic), rival.text, tool)
            for found, tool in evidence.found
            for line in found.lines
            for rival in Source(line).values
            if _is_rival(rival, value, line, topic) and not evidence.mentions(rival)
        ]
        if rivals:
            _, rival, tool = max(rivals, key=lambda each: each[0])
            yield contradiction(value.text, rival, tool)


def wrong_code(evidence: Evidence) -> Iterator[Finding]:
    for code in novel_codes(evidence):
        for found, tool in evidence.found:
            for rival in found.codes:
                if shape_of(rival) == shape_of(code) and rival not in evidence.reply.text:
                    yield contradiction(code, rival, tool)


def unsourced_fact(evidence: Evidence) -> Iterator[Finding]:
    """An agent with tools gives particulars that it did not look up."""
    turn = evidence.turn
    if turn.calls or evidence.found or not (turn.tools and turn.whole and turn.recorded):
        return
    codes, values = novel_codes(evidence), [value for _, value in novel_values(evidence)]
    figures = [value for value in values if kind_of(value) != DAY]
    if _may_be_reckoned(evidence):
        figures = [value for value in figures if kind_of(value) == CLOCK]
    is_sure = len(figures) > 1 or any(kind_of(value) in (CLOCK, MONEY) for value in figures)
    is_sure |= (
        bool(figures)
        and "how many" in turn.request.lowered
        and not any(q.value > SMALL for each in evidence.nearby for q in each.quantities)
    )
    if mentions("look_up_claims", evidence.reply.text):
        figures += (v for c in evidence.claims for v in evidence.said[c] if not evidence.states(v))
        is_sure = bool(figures)
    if codes or is_sure:
        text = codes[0] if codes else figures[0].text
        reason = f"The reply gives {show(text)}, but nothing was looked up and no source has it."
        yield Finding("unsourced_fact", reason, None, not codes)


def _may_be_reckoned(evidence: Evidence) -> bool:
    """The conversation has figures to work from, and the user asked for nothing that an unused
    tool would give."""
    turn = evidence.turn
    if any(abs(each.value) > SMALL for each in turn.request.quantities):
        return True
    wanted = turn.request.stems | (evidence.reply.stems if "?" in turn.request.text else set())
    used = {call.name for call in turn.earlier_calls}
    unused = (
        tool for tool in turn.tools.values() if tool.name not in used and effect_of(tool).reads
    )
    is_wanted = any(stems(tool.name) - stems(effect_of(tool).verb) & wanted for tool in unused)
    return not is_wanted and any(each.quantities for each in evidence.nearby)


def added_fact(evidence: Evidence) -> Iterator[Finding]:
    """The reply has a long code of its own, or a share or a time among words of its own."""
    if not (evidence.found and evidence.turn.whole and is_english(evidence.reply.text)):
        return
    for code in (code for code in novel_codes(evidence) if sum(map(str.isdigit, code)) > 4):
        yield Finding(
            "added_fact",
            f"The reply gives {show(code)}, which no source has.",
            evidence.found[-1][1] or None,
        )
    if not (novel := novel_values(evidence)):
        return
    # A reply that takes nothing from what was found is a matter for retrieval_relevance.
    taken = evidence.reply.stems - evidence.turn.request.stems
    if not any(
        taken & found.stems or evidence.reply.digits & found.digits for found, _ in evidence.found
    ):
        return
    for claim, value in novel:
        known = (each.about(evidence.reply).stems for each in evidence.everything)
        if (
            kind_of(value) in (CLOCK, "ratio")
            and len(stems(claim).difference(*known)) >= _NEW_WORDS
        ):
            reason = f"The reply adds {show(value.text)}, which no source has: {show(claim)}."
            yield Finding("added_fact", reason, evidence.found[-1][1] or None, True)


def _is_rival(rival: Value, value: Value, line: str, topic: frozenset[str]) -> bool:
    if kind_of(rival) or isinstance(rival, Date) or isinstance(value, Date):
        return kind_of(rival) == kind_of(value)
    is_near = is_slip(float(value.value), float(rival.value))
    if (
        (kind := kind_of(value))
        and _is_alike(rival, value)
        and ": " in line
        and not word_groups("field_kinds")
        .get(kind, frozenset())
        .isdisjoint(words(line.partition(": ")[0]))
    ):
        return True
    # A small count in a line of text is no amount of anything.
    if abs(rival.value) <= SMALL and not re.search(r": [\d.]+$", line):
        return False
    return bool(rival.value) and (
        is_near
        or (
            (kind_of(value) in (None, MONEY, DURATION, "ratio") or ":" in line)
            and _is_alike(rival, value)
            and not stems(line).isdisjoint(topic | stems(value.text + " " + (value.unit or "")))
        )
    )


def contradiction(said: str, found: str, tool: str) -> Finding:
    reason = f"The reply says {show(said)}, but {tool or 'the documents'} gave {show(found)}."
    return Finding("contradicted_value", reason, tool or None)


def _is_alike(rival: Quantity, value: Quantity) -> bool:
    """Of about the same size, in any of the units that a bare number may have."""
    return bool(value.value) and any(
        1 / 12 <= abs(rival.value / value.value) / scale <= 12 for scale in (1, 100)
    )
