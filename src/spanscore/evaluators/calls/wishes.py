"""What the request spells out, and the call leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spanscore.evaluators.calls.arguments import description_of, properties_of, quoted
from spanscore.evaluators.calls.findings import Finding
from spanscore.evaluators.calls.labels import occurrences
from spanscore.evaluators.calls.terms import split_words, stem, terms
from spanscore.evaluators.explanations import as_text, show
from spanscore.evaluators.values import Quantity, find_values, word_set
from spanscore.traces.model import Tool, ToolCall

_NEGATIONS = word_set("no not non without don never except exclude excluding but nor or than")
# An option named after one of these is being left behind, as in "switch from economy".
_DEPARTURES = word_set("from my instead currently was")
_PAGING = word_set("limit offset page timeout")
_SWITCH_WORDS = terms("is has include with enable allow show only")


@dataclass
class Wishes:
    """`calls` are all the calls that answer the request, since any of them may carry a value."""

    request: str
    calls: Sequence[ToolCall]

    def left_out(self, call: ToolCall, tool: Tool) -> Iterator[Finding]:
        """Optional parameters that the request speaks of."""
        if not self.request:
            return
        for name, schema in properties_of(tool.parameters).items():
            if name in call.arguments:
                continue
            if said := self._named(_phrases(name, schema)) or self._unused_number(name, schema):
                fault = f"{name} was left out, though the request says {show(said)}"
                yield Finding(fault, uncertain=True)

    @cached_property
    def _passed(self) -> str:
        return " ".join(f"{call.name} {_values(call.arguments)}" for call in self.calls[:20])[:5000]

    def _named(self, phrases: Sequence[str]) -> str | None:
        for phrase in phrases:
            places = list(occurrences(phrase, self.request)) if phrase else []
            before = (split_words(self.request[max(at - 40, 0) : at]) for at, _ in places)
            if (
                places
                and all(
                    _NEGATIONS.isdisjoint(w[-4:]) and _DEPARTURES.isdisjoint(w[-1:]) for w in before
                )
                and not terms(phrase) <= terms(self._passed)
            ):
                return phrase
        return None

    def _unused_number(self, name: str, schema: dict[str, Any]) -> str | None:
        """A number that no call uses, beside a word from the parameter's name."""
        if schema.get("type") not in ("number", "integer") or not terms(name) & terms(self.request):
            return None
        # "The retry limit is 5" does not speak of a file reader's `limit`.
        if _PAGING.issuperset(split_words(name)):
            return None
        used = [
            *find_values(self._passed),
            *find_values(f"{schema.get('default')} {description_of(schema)}"),
        ]
        for number in find_values(self.request):
            if not isinstance(number, Quantity) or number.spelled or number.ordinal:
                continue
            near = terms(self.request[max(number.start - 30, 0) : number.end + 20])
            if terms(name) & near and not any(
                isinstance(other, Quantity) and number.agrees(other) for other in used
            ):
                return number.text
        return None


def _phrases(name: str, schema: dict[str, Any]) -> list[str]:
    """What a user would say to ask for something other than the default."""
    default = _spoken(str(schema.get("default")))
    if schema.get("type") == "boolean":
        words = (word for word in split_words(name) if stem(word) not in _SWITCH_WORDS)
        return [] if default == "true" else [" ".join(words)]
    # A description may list the options, and often ends by naming the default.
    listed, _, rest = description_of(schema).lower().partition("default")
    options = _options(schema.get("enum") or quoted(listed))
    return [option for option in options if option != default and option not in _spoken(rest)]


def _options(members: Any) -> list[str]:
    members = members[:100] if isinstance(members, list) else []
    return [_spoken(member) for member in members if isinstance(member, str) and len(member) > 3]


def _spoken(option: str) -> str:
    return option.replace("_", " ").lower()


def _values(arguments: Any) -> str:
    return as_text(list(arguments.values()) if isinstance(arguments, dict) else arguments)
