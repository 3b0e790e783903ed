"""An identifier must come from the conversation, and be the one that the user meant."""

import re
from collections.abc import Iterator

from spanscore.evaluators.arguments import id_kinds
from spanscore.evaluators.arguments.argument import Argument
from spanscore.evaluators.arguments.id_kinds import KINDS, MARKERS, Kind, kind_of, nouns
from spanscore.evaluators.arguments.id_labels import find_mentions, phrases
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.calls.schema import properties_of
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.text.codes import find_codes, occurrences, shape_of, squashed
from spanscore.evaluators.text.dates import find_dates
from spanscore.evaluators.text.word_lists import word_list

_LONGEST = 128
_PLACEHOLDER = re.compile(r"[<\[{]+[a-z _-]+[>\]}]+|unknown|n/a|your[_ -][a-z _-]+|x{3,}|\?+", re.I)
_PHONE = re.compile(r"\+?[\d ().-]{9,20}")
_PLATE = re.compile(r"(?=.*\d\d)(?=.*[A-Z]{2})[A-Z\d]{3,5} [A-Z\d]{3,4}")
_LONG_NUMBER = re.compile(r"(?<![\w.,$€£-])\+?\d[\d -]{2,}\d(?![\w%]|[.,]\d)")
_SQL_LITERAL = re.compile(r"_id ?= ?'([A-Za-z]+[-_]?\d{3,})'")
_PLACE = re.compile(r"\b(?:in|at|to|near|of|from|for) [A-Z][a-z]")
_SPEAKERS = {"user": "the user", "tool": "a tool", "system": "the prompt", "assistant": "the agent"}


def is_identifier(argument: Argument) -> bool:
    value, words = argument.value, nouns(argument.name)
    if isinstance(value, bool | float) or len(text := str(value)) > _LONGEST or not words:
        return False
    if words[-1] in MARKERS:
        # A bare `number` or `code` is an operand or a program.
        named = bool(kind_of(words)) or words[-1] in ("id", "identifier", "uuid")
        return named and text.count(" ") < 6 and words[0] not in ("number", "num", "max")
    return words[-1] in KINDS and isinstance(value, str) and _looks_issued(text) and " " not in text


def unsourced_identifier(step: Step) -> Iterator[Finding]:
    for argument in step.arguments:
        for code in _codes(step, argument):
            if not _has_source(step, argument, code):
                if rival := _unused_twin(step, code):
                    yield step.wrong(argument, rival, code)
                elif step.turn.whole and not _may_be_known(step, argument):
                    yield step.invented(argument, code)


def wrong_kind_of_identifier(step: Step) -> Iterator[Finding]:
    """An order number, passed as a tracking id."""
    for argument in filter(is_identifier, step.arguments):
        value, kind = str(argument.value).strip().lstrip("#"), _kind(argument, step.call.name)
        # Small numbers recur by chance, and "Call the doctor, 5550102030" gives a phone number.
        if not kind or len(value) < 3 or "@" in value or kind & {"phone", "mobile"}:
            continue
        # The agent may have put a prefix before the user's number.
        bare = value if step.turn.holds(value) else re.sub(r"^[A-Za-z]+[-_]?(?=\d{3,}$)", "", value)
        mentions = [m for m in find_mentions(bare, step.turn) if m.kind]
        # In "Refund SL-871150", the word before the id is a verb.
        mentions = [m for m in mentions if m.role != "user" or m.label != step.call.effect.verb]
        if kind & {"product", "sku"}:
            mentions = [m for m in mentions if m.label not in ("order", "purchase")]
        # The agent's own word counts only where nobody else has one, since it may be mistaken.
        if any(m.definite and m.role != "assistant" for m in mentions):
            mentions = [m for m in mentions if m.role != "assistant"]
        declared = _declared_kinds(step) if mentions else set()
        accepted = [kind, *map(kind_of, phrases(argument.description))] if mentions else []
        if any(
            m.kind & kind or id_kinds.agree(m.kind, k, declared) for m in mentions for k in accepted
        ):
            continue
        # A card or a form bears other things' numbers.
        named = (
            m for m in mentions if m.label not in ("card", "form", "letter", "email", "receipt")
        )
        for mention in (m for m in named if id_kinds.conflict(m.kind, kind, declared)):
            label = mention.label if MARKERS & set(mention.label.split()) else f"{mention.label} id"
            article = "an" if label[0] in "aeio" else "a"
            what = f"is {show(value)}, which {_SPEAKERS[mention.role]} gave as {article} {label}"
            found = step.finding("wrong_kind_of_id", argument, what)
            yield found._replace(uncertain=not id_kinds.are_familiar(mention.kind, kind))
            break


def _codes(step: Step, argument: Argument) -> list[str]:
    value = str(argument.value).strip().lstrip("#")
    if argument.is_preset or isinstance(argument.value, bool):
        return []
    if argument.is_prose:
        found = find_codes(value[:5000]) if step.writes else []
        # Code has made-up addresses in its tests, and links to documentation.
        if "file" in nouns(step.call.name):
            found = [code for code in found if "://" in code and _looks_issued(code)]
        literals = _SQL_LITERAL.findall(value[:5000])
        return [code for code in found if "@" in code or "://" in code] + literals
    # A postcode may be known for a place that was named.
    if not {"zip", "postal", "postcode"}.isdisjoint(argument.words):
        return [] if any(_PLACE.search(each.text) for each in step.turn.requests) else [value]
    if not word_list("parameters_without_source").isdisjoint(argument.words) or find_dates(value):
        return []
    if is_identifier(argument):
        is_short = value.isdecimal() and len(value) < 3
        return (
            [value]
            if not is_short
            and (_looks_issued(value) or "@" in value or _PLACEHOLDER.fullmatch(value))
            else []
        )
    if not isinstance(argument.value, str):
        return []
    if _PHONE.fullmatch(value) or (step.writes and _PLATE.fullmatch(value)):
        return [value]
    found = find_codes(value)
    return [c for c in found if "@" in c or "://" in c or ("/" not in c and _looks_issued(c))]


def _has_source(step: Step, argument: Argument, code: str) -> bool:
    # The agent may add what the tool wants: a prefix such as ORD-, or a dialling code.
    forms = [code.removeprefix("https://").removeprefix("http://")]
    if prefixed := re.fullmatch(r"[A-Za-z]*[-_ ]?0*(\d{3,})", code):
        forms.append(prefixed[1])
    if _PHONE.fullmatch(code) and len(digits := squashed(code)) > 9:
        forms.append(digits[-9:])
    # "It's civil.clerk@", at the same domain as before.
    if (
        "@" in code
        and f"{code.partition('@')[0].lower()}@" in step.request.lowered
        and not step.request.codes
    ):
        return True
    if any(occurrences(code, f"{argument.rules} {step.call.tool.description}")):
        return True
    # An id that has lost its last digit is in the text, but not whole.
    held = (each.lowered for each in step.turn.sources if code.lower() in each.lowered)
    following = (rest[:1] for text in held for rest in text.split(code.lower())[1:])
    if code[-1:].isdigit() and (first := next(following, None)) and first.isdigit():
        return not all(map(str.isdigit, following))
    return any(map(step.turn.holds, forms))


def _may_be_known(step: Step, argument: Argument) -> bool:
    """An application knows its user without being told, and a new record's id may be made up."""
    kind, name = kind_of(argument.words), nouns(step.call.name)
    if not step.turn.recorded and kind & word_list("ambient_ids"):
        return True
    creates = not word_list("create_verbs").isdisjoint(name)
    return creates and (argument.words == ("id",) or name[-1] in kind)


def _unused_twin(step: Step, code: str) -> str | None:
    """An identifier of the same shape that the request names, and no call carries."""
    named = [*step.request.codes, *_LONG_NUMBER.findall(step.request.text)]
    shapes = {shape_of(code), shape_of(squashed(code))}
    alike = (
        c
        for c in named
        if shapes
        & {shape_of(c), shape_of(squashed(c)) if c[-1].isdigit() and not c[0].isalpha() else ""}
    )
    return next((c for c in alike if squashed(c) not in step.sent.squashed), None)


def _kind(argument: Argument, tool_name: str) -> Kind:
    if kind := kind_of(argument.words):
        return kind
    # The `id` of get_invoice is an invoice's. That of list_invoices or get_details may be anyone's.
    verb, *things = nouns(tool_name) or ("",)
    is_own = argument.path == "id" and verb not in ("list", "search", "find")
    return kind_of(things) & KINDS.keys() if is_own and not tool_name.endswith("s") else frozenset()


def _declared_kinds(step: Step) -> set[Kind]:
    names = (nouns(name) for t in step.turn.tools.values() for name in properties_of(t.parameters))
    return {kind_of(words) for words in names if words and words[-1] in MARKERS} - {frozenset()}


def _looks_issued(value: str) -> bool:
    """Unlike a name such as `primary`, which a model may simply know."""
    return sum(map(str.isdigit, value)) >= 3 or bool(re.fullmatch(r"[A-Z\d]{6,}", value))
