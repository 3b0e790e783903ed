"""An optional parameter that the opening request spells out, and the call leaves out."""

from collections.abc import Iterator
from typing import Any

from spanscore.evaluators.arguments.argument import Argument, description_of, quoted
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.calls.schema import properties_of
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding
from spanscore.evaluators.text.codes import occurrences
from spanscore.evaluators.text.negation import is_negated
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.stems import name_words, stems
from spanscore.evaluators.text.word_lists import mentions, word_list


def left_out(step: Step) -> Iterator[Finding]:
    # Later in a conversation, the last message is no longer the whole request.
    properties = properties_of(step.call.tool.parameters) if step.turn.is_opening else {}
    # A look-up without a filter only finds more.
    if step.call.worked and step.call.effect.reads:
        return
    for name, schema in properties.items():
        if name in step.call.arguments:
            continue
        if said := _named_option(step, name, schema) or _unused_number(step, name, schema):
            what = f"was left out, though the request says {show(said)}"
            found = step.finding("left_out", Argument(name, name, "", schema, False), what)
            yield found._replace(uncertain=True)


def _named_option(step: Step, name: str, schema: dict[str, Any]) -> str | None:
    text, carried = step.request.text, step.sent.stems.union(*(stems(c.name) for c in step.peers))
    for phrase in _options(name, schema):
        before = [text[max(at - 25, 0) : at] for at, _ in occurrences(phrase, text)]
        is_refused = any(is_negated(each) or mentions("departures", each) for each in before)
        if before and not is_refused and not stems(phrase) <= carried:
            return phrase
    return None


def _unused_number(step: Step, name: str, schema: dict[str, Any]) -> str | None:
    """A number that no call carries, beside a word from the parameter's name."""
    if schema.get("type") not in ("number", "integer") or name in word_list("paging_parameters"):
        return None
    carried = step.sent.digits | Source(f"{schema.get('default')} {description_of(schema)}").digits
    for number in step.request.quantities:
        near = stems(step.request.text[max(number.start - 30, 0) : number.end + 20])
        is_carried = {abs(float(number.value)), float(number.value) / 100} & carried
        if not (number.spelled or number.ordinal or is_carried) and stems(name) & near:
            return number.text
    return None


def _options(name: str, schema: dict[str, Any]) -> list[str]:
    """What a user would say to ask for something other than the default."""
    default = _spoken(str(schema.get("default")))
    if schema.get("type") == "boolean":
        own = (word for word in name_words(name) if word not in word_list("switch_words"))
        return [] if default == "true" else [" ".join(own)]
    # A description may list the options, and often ends by naming the default.
    listed, _, rest = description_of(schema).lower().partition("default")
    members = schema["enum"] if isinstance(schema.get("enum"), list) else quoted(listed)
    options = (_spoken(each) for each in members[:100] if isinstance(each, str) and len(each) > 3)
    return [option for option in options if option != default and option not in _spoken(rest)]


def _spoken(option: str) -> str:
    return option.replace("_", " ").lower()
