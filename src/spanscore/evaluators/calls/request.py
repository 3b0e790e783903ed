"""A request beside the tools on offer: which of them it speaks of, and what a call leaves over."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from spanscore.evaluators.calls.arguments import Argument, arguments_of
from spanscore.evaluators.calls.conversation import MOST_PARSED, Conversation
from spanscore.evaluators.calls.days import stated_day
from spanscore.evaluators.calls.identifiers import check_identifier, is_identifier, is_placeholder
from spanscore.evaluators.calls.kinds import KINDS
from spanscore.evaluators.calls.labels import occurrences
from spanscore.evaluators.calls.profiles import profile, with_synonyms
from spanscore.evaluators.calls.provenance import check_source
from spanscore.evaluators.calls.terms import content_words, name_words, stem, terms
from spanscore.evaluators.explanations import as_text
from spanscore.evaluators.values import Quantity, find_dates, find_quantities
from spanscore.traces.model import Tool, ToolCall

_LONGEST = 2000
_BRIEF = 150
_MOST_VALUES = 10
_ENQUIRY = re.compile(
    r"\W*(?:(?:hi|hello|hey|please|[cw]\w+ you)\W+)*"
    r"(?:what|where|when|who|which|why|how|is|are|has|did|does|show|check|look up)\b"
    r"(?:[^.?!]|\.(?=\w))*\W*",
    re.I,
)
_IDENTIFIER = re.compile(
    r"\s['\"](\w[^'\"]{0,40})|(?<![\w$€£.])((?=[\w-]{0,40}[\d_])\w[\w-]{0,60})"
)
_LABEL = re.compile(r"\b[a-z]+(?: (?:id|number|no\.?))?(?: is|:)? #?(?=[a-z-]{0,8}\d{3})", re.I)


def _names_a_thing(label: str) -> bool:
    return name_words(label)[0] in KINDS


class Request:
    def __init__(
        self, conversation: Conversation, tools: Sequence[Tool], *, offered: bool = True
    ) -> None:
        """Without `offered`, these are only the tools that ran, and there may have been more."""
        self.has_one_tool = offered and len(tools) == 1
        self.conversation = conversation
        self.text = conversation.request[-_LONGEST:]
        self._said = content_words(self.text)
        self.words = {stem(word): word for word in self._said}
        self.terms = frozenset(self.words)
        self.meanings = with_synonyms(self.terms)
        self.tools = {tool.name: tool for tool in tools}
        self.profiles = {tool.name: profile(tool) for tool in tools}
        # One sentence that asks about something, and not for something to be done.
        self.enquires = bool(_ENQUIRY.fullmatch(self.text))

    def strength(self, name: str, *, loosely: bool = False) -> float:
        """How much of the request the tool has. A word that many tools have counts for little.

        `loosely` counts synonyms too, which may speak for a call but never against one.
        """
        about, known = self.profiles[name], self.meanings if loosely else self.terms
        found = about.subject & known
        named = len(about.name & known) / max(len(about.name), 1)
        total = named + sum((1 + (t in about.name)) / 2 / self._spread[t] for t in found)
        # A label counts in full beside another word, or where it is all that the tool is called.
        plain = loosely or found & self._wish or (self.enquires and named == 1)
        return total if plain else total / 4

    @cached_property
    def _spread(self) -> Counter[str]:
        return Counter(t for about in self.profiles.values() for t in about.subject & self.meanings)

    @cached_property
    def _wish(self) -> frozenset[str]:
        """Its terms less the labels: "order 1234" says what is meant, but not what to do."""
        bare = _LABEL.sub(lambda label: "" if _names_a_thing(label[0]) else label[0], self.text)
        return self.terms if bare == self.text else terms(bare)

    @cached_property
    def numbers(self) -> list[Quantity]:
        return find_quantities(self.text)

    def named(self, name: str) -> float:
        """The share of the words in the tool's name that the request has."""
        words = self.profiles[name].name
        return len(words & self.meanings) / len(words) if words else 0.0

    def asks_for(self, name: str) -> bool:
        """It has a word of the tool's name, or another way to ask for the tool's action."""
        return self.named(name) > 0 or not self.profiles[name].asked_by.isdisjoint(self.terms)

    def shared_words(self, name: str) -> list[str]:
        subject = with_synonyms(self.profiles[name].subject)
        return [word for term, word in self.words.items() if term in subject]

    def can_call(self, name: str) -> bool:
        """False if the tool needs a value, and the conversation has none that could be it."""
        about = self.profiles[name]
        if (
            about.takes
            and self.terms <= about.name
            and not self._identifiers
            and not about.open_ended
        ):
            return False
        needs = about.needs[:5] if len(self.conversation.text) <= MOST_PARSED else ()
        return all(any(self._suits(v, key, name) for v in self._identifiers) for key in needs)

    def _suits(self, value: str, key: str, name: str) -> bool:
        argument, tools = Argument(key, key, value, {}, True), list(self.tools.values())
        return check_identifier(argument, name, tools, self.conversation) is None

    def is_boilerplate(self, name: str) -> bool:
        """Frameworks wrap a sub-agent's task in instructions that name their own hand-off tools."""
        return self.profiles[name].hands_over and len(self.text) > _BRIEF

    def rival(self, calls: Sequence[ToolCall], *, actions: bool = True) -> str | None:
        """The tool that fits best, among those that could have been called and were not."""
        called = {call.name for call in calls}
        # The bare verb asks for an action; "booked" and "booking" only speak of one.
        actions = actions and not self.enquires
        verbs = set(self._said)
        # A word that the called tools have too does not tell another tool from them.
        own = [self.profiles[name] for name in called & self.tools.keys()]
        telling = self.terms.difference(*(about.subject | about.takes for about in own))
        # Looking up the booking that the user named comes before a search that cannot take it.
        keyed = any(about.needs and not about.action and self._identifiers for about in own)
        others = [
            name
            for name, about in self.profiles.items()
            if name not in called
            and (about.name & telling or len(about.subject & telling) > 1)
            and not self.is_boilerplate(name)
            and not (keyed and len(about.takes) > 2 and not about.needs and not about.action)
            and not any(self._prepares(own, name) for own in called & self.tools.keys())
            and (not about.action or (actions and self._commands(name, verbs)))
        ]
        ranked = sorted(others, key=self.strength, reverse=True)
        return next(filter(self.can_call, ranked[:3]), None)

    def _prepares(self, name: str, other: str) -> bool:
        """An agent lists pods to learn a pod's name, and reads a file before it edits it."""
        about, then = self.profiles[name], self.profiles[other]
        if name_words(name)[:1] in (("list",), ("search",), ("find",)) and about.name & then.takes:
            return True
        return about.open_ended and not about.action and bool(then.action or not then.takes)

    def _commands(self, name: str, verbs: set[str]) -> bool:
        """The request has the tool's verb, or opens as its name or its description does."""
        tool, text = self.tools[name], self.text.lower().removeprefix("please ")
        openings = (*name_words(name)[:1], *tool.description.lower().split(maxsplit=1)[:1])
        return self.profiles[name].action in verbs or any(
            text.startswith(f"{w} ") for w in openings
        )

    @cached_property
    def _identifiers(self) -> list[str]:
        found = _IDENTIFIER.findall(f"{self.text} {self.conversation.text[:_LONGEST]}")
        return list(dict.fromkeys(filter(None, map("".join, found))))[:5]

    def required(self, call: ToolCall) -> list[Argument]:
        arguments = arguments_of(call, self.tools[call.name])
        return [a for a in arguments if a.required and not a.is_preset][:_MOST_VALUES]

    def offers(self, argument: Argument, call: ToolCall) -> bool:
        """Whether the request has an unused value that the argument may be a bad copy of."""
        passed = as_text(call.arguments)[:_LONGEST]
        if is_identifier(argument):
            spare = (v for v in self._identifiers if not any(occurrences(v, passed)))
            return any(self._suits(value, argument.name, call.name) for value in spare)
        if isinstance(argument.value, str):
            return bool(stated_day(argument) and find_dates(self.text))
        return any(
            not any(occurrences(f"{float(n.value):g}", passed)) for n in self.numbers[:_MOST_VALUES]
        )

    def has_source(self, argument: Argument, call: ToolCall) -> bool:
        value, text = argument.value, self.conversation.text
        # A short code, such as JFK or USD, is a translation of something that was said.
        if isinstance(value, bool) or re.fullmatch(r"[A-Z]{1,5}", str(value)):
            return True
        if len(text) > MOST_PARSED or any(occurrences(str(value), text)):
            return True
        if not isinstance(value, str) and not self.numbers:
            return False
        if is_identifier(argument) or not isinstance(value, str) or not terms(value[:500]):
            return check_source(argument, call.name, [], self.conversation) is None
        # A common noun may be a paraphrase, as "bicycle" is; a name or an address cannot.
        if re.fullmatch(r"[a-z]+(?:[ _][a-z]+)?", value) and not is_placeholder(value):
            return True
        initials = "".join(word[0] for word in value.split()[:2])
        if re.search(rf"\b{re.escape(initials)}[A-Z]{{0,2}}\b", self.text):
            return True
        # Five letters, so that Canadian gives Canada.
        said = {term[:5] for term in self.terms | terms(text[:_LONGEST])}
        return any(term[:5] in said for term in terms(value[:500]))
