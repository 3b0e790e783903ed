"""A reply's claims, and what they may rest on."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from spanscore.evaluators.text.codes import without_codes
from spanscore.evaluators.text.dates import Date
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.sentences import is_question, own_sentences
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.values import MONEY, Value, agree, find_values, kind_of
from spanscore.evaluators.text.word_lists import mentions
from spanscore.evaluators.turn import Turn

# A count up to this is in most texts by chance, and may be one that the agent made itself.
SMALL = 12
_RECENT_CALLS = 30
# "It should arrive on Friday" passes on what was found.
_EXPECTED = re.compile(r"should (?:arrive|reach|have it|receive)")
# How many items a list such as "You may cancel if:" is taken to have.
_LIST_ITEMS = 4


class Evidence:
    def __init__(self, turn: Turn, reply: Source) -> None:
        self.turn, self.reply = turn, reply
        calls = [call for call in turn.calls if not call.failed][-_RECENT_CALLS:]
        # What this turn found out, each with the tool that gave it.
        self.found = [(call.result.about(reply), call.name) for call in calls if call.result.raw]
        if documents := turn.documents:
            self.found.append((Source("\n".join(each.text for each in documents)).about(reply), ""))

    @cached_property
    def sentences(self) -> list[str]:
        """A JSON answer claims what its text fields say."""
        fields = (str(f.value) for f in self.reply.fields if not isinstance(f.value, bool))
        return own_sentences("\n".join(fields) if self.reply.fields else self.reply.text)

    @cached_property
    def claims(self) -> list[str]:
        """Without questions, conditions, examples and rules of thumb."""
        lead_ins = (
            at
            for at, s in enumerate(self.sentences)
            if s.endswith(":") and mentions("hypothetical", s)
        )
        conditions = {at + item for at in lead_ins for item in range(1, _LIST_ITEMS + 1)}
        return [
            sentence
            for at, sentence in enumerate(self.sentences)
            if at not in conditions
            and not is_question(sentence)
            and not mentions("hypothetical", _EXPECTED.sub("", sentence))
            and not mentions("general_knowledge", sentence)
        ]

    @cached_property
    def said(self) -> dict[str, list[Value]]:
        return {s: list(map(_as_meant, find_values(without_codes(s)))) for s in self.sentences}

    @cached_property
    def nearby(self) -> list[Source]:
        """What a figure in the reply would be worked out from."""
        turn = self.turn
        calls = turn.calls[-_RECENT_CALLS:]
        earlier = [each for call in turn.earlier_calls[-3:] for each in (call.given, call.result)]
        own = [*(each for each, _ in self.found), *(call.given for call in calls)]
        return [*own, *turn.requests[-2:], turn.offer, *earlier]

    @cached_property
    def everything(self) -> list[Source]:
        turn = self.turn
        given = (call.given for call in (*turn.earlier_calls, *turn.calls))
        offered = Source("\n".join(tool.description[:500] for tool in turn.tools.values()))
        return [*self.nearby, *turn.sources, *given, offered]

    @cached_property
    def columns(self) -> list[list[float]]:
        """What a reply may add up: each field across records, and each result's amounts."""
        columns: dict[object, list[float]] = defaultdict(list)
        for at, each in enumerate(self.nearby):
            for field in each.fields:
                if number := field.number:
                    columns[at, field.name].append(number)
                    columns[at, field.path[:-1]].append(number)
            for quantity in each.quantities if not each.fields else ():
                key = kind_of(quantity), quantity.precision
                columns[at, key].append(abs(float(quantity.value)))
        return list(columns.values())

    def states(self, value: Value) -> bool:
        if isinstance(value, Date):
            return any(agree(value, other) for each in self.everything for other in each.dates)
        size = abs(float(value.value))
        if any(
            agree(value, other) or agree(value, replace(other, value=-other.value))
            for other in self._quantities(size)
        ):
            return True
        # The digits may be part of a code, a date or a long text, but not another unit's amount.
        sizes = {size, abs(float(value.alternative or size))}
        return (size > SMALL or bool(size % 1)) and any(
            (
                sizes & each.digits
                or (not value.unit and f"{value.text} " in f"{each.text} ".replace("\n", " "))
            )
            and not any(
                q.unit and abs(float(q.value)) == size and kind_of(q) == kind_of(value)
                for q in each.quantities
            )
            for each in self.everything
        )

    def mentions(self, value: Value) -> bool:
        """Whether the reply gives the value anywhere, perhaps in dollars where it was in cents."""
        forms = [value]
        if isinstance(value, Quantity) and not value.unit and value.value >= 100:
            forms.append(replace(value, value=value.value / 100, precision=value.precision / 100))
        return any(
            agree(form, own) for form in forms for values in self.said.values() for own in values
        )

    def _quantities(self, size: float) -> Iterator[Quantity]:
        """A small bare number is in most texts by chance, so only recent ones count."""
        for at, each in enumerate(self.everything[:60]):
            is_near = at <= len(self.nearby)
            yield from (q for q in each.quantities if q.unit or is_near or size > SMALL)


def _as_meant(value: Value) -> Value:
    """Money has no third decimal, so `1.500 €` is fifteen hundred."""
    if (
        isinstance(value, Quantity)
        and kind_of(value) == MONEY
        and value.alternative == value.value * 1000
    ):
        return replace(value, value=value.value * 1000, precision=Decimal(1), alternative=None)
    return value
