"""An identifier must come from the conversation, and be of the kind that its parameter takes."""

import re
from collections.abc import Sequence

from spanscore.evaluators.calls.arguments import Argument, properties_of
from spanscore.evaluators.calls.conversation import Conversation
from spanscore.evaluators.calls.findings import Finding
from spanscore.evaluators.calls.kinds import (
    KINDS,
    MARKERS,
    Kind,
    agree,
    are_familiar,
    conflict,
    kind_of,
)
from spanscore.evaluators.calls.labels import (
    Mention,
    find_mentions,
    occurrences,
    phrases,
    respellings,
)
from spanscore.evaluators.calls.terms import name_words
from spanscore.evaluators.explanations import show
from spanscore.evaluators.values import word_set
from spanscore.traces.model import Tool

_LONGEST = 128
# Codes that are common knowledge, or that the caller makes up.
_NEEDS_NO_SOURCE = word_set(
    "country currency language lang locale airport iata state region area zip postal status "
    "error color colour hex page line atomic version model timezone sort idempotency request "
    "correlation nonce new port"
)
# An application knows these without being told by the user.
_AMBIENT = word_set("user customer account session tenant org organization member conversation")
_CREATES = word_set("create add register new insert generate")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_PLACEHOLDER = re.compile(r"[<\[{]+[a-z _-]+[>\]}]+|unknown|n/a|your[_ -][a-z _-]+|x{3,}|\?+", re.I)
_SPEAKERS = {"user": "the user gave", "tool": "a tool result gave", "system": "the prompt gave"}


def is_identifier(argument: Argument) -> bool:
    value, words = argument.value, argument.words
    if isinstance(value, bool | float) or len(text := str(value)) > _LONGEST or not words:
        return False
    if _EMAIL.fullmatch(text):
        return True
    if words[-1] in MARKERS:
        # A bare `number` or `code` is an operand or a program.
        named = bool(kind_of(words)) or words[-1] in ("id", "identifier", "uuid")
        return named and (text.count(" ") < 6) and words[0] not in ("number", "num", "max")
    return words[-1] in KINDS and isinstance(value, str) and _looks_issued(text) and " " not in text


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value[:_LONGEST]))


def check_identifier(
    argument: Argument, tool_name: str, tools: Sequence[Tool], conversation: Conversation
) -> Finding | None:
    value = str(argument.value).strip().lstrip("#")
    if not value:
        return None
    mentions = _mentions(value, conversation)
    kind = _kind(argument, tool_name)
    if any(mention.role != "echo" for mention in mentions):
        return _wrong_kind(argument, kind, mentions, tools)
    if not conversation.whole or not _needs_source(argument, value, tool_name, kind, tools):
        return None
    short = value.isdecimal() and len(value) < 3
    if short and (not kind or _may_be_implied(int(value), conversation)):
        return None
    if not conversation.recorded and kind & _AMBIENT:
        return None
    where = "conversation" if conversation.recorded else "request"
    fault = f"{argument.path}: {show(argument.value)} appears nowhere in the {where}"
    if any(occurrences(value, argument.illustration)):
        fault += ", and is the example from the tool's description"
    return Finding(fault, uncertain=short or not conversation.recorded)


def _mentions(value: str, conversation: Conversation) -> list[Mention]:
    if mentions := find_mentions(value, conversation):
        return mentions
    # The agent may add what the tool wants: a prefix such as ORD-, or a country's dialling code.
    forms = [value]
    if prefixed := re.fullmatch(r"[A-Za-z]+[-_ ]?(\d{3,})", value):
        forms.append(prefixed[1])
    if re.fullmatch(r"\+?[\d ().-]{10,}", value):
        digits = re.sub(r"\D", "", value)
        forms += [digits[cut:] for cut in (1, 2, 3) if value[0] == "+" or cut == len(digits) - 10]
    spellings = (found for form in forms for found in respellings(form, conversation.text))
    return [mention for found in spellings for mention in find_mentions(found, conversation)]


def _kind(argument: Argument, tool_name: str) -> Kind:
    if kind := kind_of(argument.words):
        return kind
    # The `id` of get_invoice is an invoice's; that of list_invoices may be anyone's.
    verb, *things = name_words(tool_name) or ("",)
    alone = argument.path == "id" and verb not in ("list", "search", "find")
    return kind_of(things) if alone and not tool_name.endswith("s") else frozenset()


def _wrong_kind(
    argument: Argument, kind: Kind, mentions: list[Mention], tools: Sequence[Tool]
) -> Finding | None:
    value = str(argument.value)
    # Small numbers recur by chance.
    if not kind or len(value) < 3 or _EMAIL.fullmatch(value):
        return None
    # "Call the doctor, 5550102030" gives a phone number, and "I'll order 88120" a product.
    if kind & {"phone", "mobile"} and len(value) >= 7:
        return None
    if kind & {"product", "sku"}:
        mentions = [mention for mention in mentions if mention.label not in ("order", "purchase")]
    # The assistant's word counts only where nobody else has one, since it may be the one mistaken.
    labelled = [m for m in mentions if m.kind and m.role != "assistant"]
    if not any(mention.definite for mention in labelled):
        labelled = [m for m in mentions if m.kind]
    if any(mention.kind & kind for mention in labelled):
        return None
    declared = _declared(tools)
    accepted = [kind, *(kind_of(phrase) for phrase in phrases(argument.description))]
    if any(agree(m.kind, other, declared) for m in labelled for other in accepted):
        return None
    for mention in labelled:
        if conflict(mention.kind, kind, declared):
            speaker = _SPEAKERS.get(mention.role, "the assistant gave")
            wanted = " ".join(argument.words if kind_of(argument.words) else (*sorted(kind), "id"))
            label = mention.label if MARKERS & set(mention.label.split()) else f"{mention.label} id"
            fault = f"{speaker} {show(argument.value)} as {_a(label)}, not as {_a(wanted)}"
            return Finding(f"{argument.path}: {fault}", not are_familiar(mention.kind, kind))
    return None


def _declared(tools: Sequence[Tool]) -> set[Kind]:
    names = (name_words(name) for tool in tools for name in properties_of(tool.parameters))
    return {kind_of(words) for words in names if words and words[-1] in MARKERS} - {frozenset()}


def _needs_source(
    argument: Argument, value: str, tool_name: str, kind: Kind, tools: Sequence[Tool]
) -> bool:
    if _NEEDS_NO_SOURCE.intersection(argument.words):
        return False
    words = name_words(tool_name)
    if _CREATES.intersection(words) and (argument.words == ("id",) or words[-1] in kind):
        return False
    descriptions = [argument.rules, *(t.description for t in tools if t.name == tool_name)]
    if any(any(occurrences(value, description)) for description in descriptions):
        return False
    return _looks_issued(value) or value.isdecimal() or "@" in value or is_placeholder(value)


def _may_be_implied(number: int, conversation: Conversation) -> bool:
    """A short id may have been spelled out, or picked from an earlier list by its place."""
    if not conversation.opening or not conversation.searchable:
        return True
    return any(quantity.value == number for quantity in conversation.quantities)


def _looks_issued(value: str) -> bool:
    """Unlike a name such as `primary`, which a model may simply know."""
    return sum(map(str.isdigit, value)) >= 2 or bool(re.fullmatch(r"[A-Z\d]{6,}", value))


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeio' else 'a'} {noun}"
