"""One call under review, with its conversation and the other calls of its turn."""

from dataclasses import dataclass
from functools import cached_property

from spanscore.evaluators.arguments.argument import Argument, arguments_of
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.turn import Call, Turn

# A longer request is a document that was pasted in, and holds values that no call needs.
_LONGEST_REQUEST = 2000


@dataclass
class Step:
    turn: Turn
    call: Call
    # The calls around it in this turn, earlier and later, and the call itself.
    peers: list[Call]

    @cached_property
    def arguments(self) -> list[Argument]:
        return arguments_of(self.call)

    @property
    def writes(self) -> bool:
        return self.call.effect.writes

    @cached_property
    def request(self) -> Source:
        """Empty where its values say nothing about this call's."""
        # A complaint that prompts another try names what went wrong, and not what is wanted.
        tried = (c for c in self.turn.earlier_calls[-3:] if c.failed)
        is_retry = any(
            (c.name, c.arguments) == (self.call.name, self.call.arguments) for c in tried
        )
        is_long = len(self.turn.request.raw) > _LONGEST_REQUEST
        return Source("") if is_retry or is_long else self.turn.request

    @cached_property
    def sent(self) -> Source:
        """What the turn's calls carry. A value that was only looked up does not excuse a write."""
        counted = (c for c in self.peers if not (self.writes and c.effect.reads))
        return Source("\n".join(str(f.value)[:2000] for c in counted for f in c.given.fields))

    def wrong(self, argument: Argument, asked: str, value: object = None) -> Finding:
        got = show(argument.value if value is None else value, 50)
        return self.finding(
            "wrong_value", argument, f"is {got}, but the user said {show(asked, 50)}"
        )

    def invented(self, argument: Argument, value: object = None) -> Finding:
        got = show(argument.value if value is None else value, 50)
        where = "conversation" if self.turn.recorded else "request"
        found = self.finding(
            "invented_value", argument, f"is {got}, which is nowhere in the {where}"
        )
        return found._replace(uncertain=not self.turn.recorded)

    def finding(self, fault: str, argument: Argument, what: str) -> Finding:
        name = self.call.name
        return Finding(fault, f"In {name}, {argument.path} {what}.", f"{name}.{argument.name}")
