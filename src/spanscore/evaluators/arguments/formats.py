"""Formats that a parameter's description asks for, and that no schema keyword enforces."""

import re
from collections.abc import Iterator
from functools import lru_cache

from spanscore.evaluators.arguments.argument import Argument, quoted
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.findings import Finding

_FIELD = r"(?:YYYY|YY|MM|DD|HH|SS)"
_TEMPLATE = re.compile(rf"\b{_FIELD}(?:[-/.:T ]?{_FIELD})+(?![A-Y])", re.I)
_NAMED_PARTS = re.compile(r"[A-Za-z][A-Za-z ()]*(?:, ?[A-Za-z][A-Za-z ()]*)+")
_ASKS_FOR_FORM = re.compile(r"\bformat|\bform\b", re.I)
_DATE_FORMATS = {"date": "YYYY-MM-DD", "date-time": "YYYY-MM-DDTHH:MM"}


def wrong_format(step: Step) -> Iterator[Finding]:
    for argument in step.arguments if not step.call.worked else ():
        if not argument.is_preset and (forms := _unmet_forms(argument)):
            asked = listing(map(show, dict.fromkeys(forms)), 3, " or ")
            what = f"is {show(argument.value)}, but the tool asks for the form {asked}"
            yield step.finding("wrong_format", argument, what)


def _unmet_forms(argument: Argument) -> list[str]:
    value = argument.value
    if not isinstance(value, str) or value in quoted(argument.description):
        return []
    description = (
        f"{argument.description} {_DATE_FORMATS.get(str(argument.schema.get('format')), '')}"
    )
    if templates := _TEMPLATE.findall(description):
        if any(_pattern(template, description).fullmatch(value) for template in templates):
            return []
        # The description may allow words as well, such as "today".
        if not any(map(str.isdigit, value)) and value.lower() in description.lower():
            return []
        return templates
    return [] if "," in value else _lacks_a_part(argument)


@lru_cache(maxsize=1024)
def _pattern(template: str, description: str) -> re.Pattern[str]:
    pattern = re.escape(template.upper()).replace("YYYY", r"\d{4}").replace("HH", r"\d\d?")
    pattern = re.sub(_FIELD, r"\\d\\d", pattern)
    if "HH" in template.upper():
        pattern += r"(?::\d\d)?(?:\.\d+)? ?(?:[AP]M|Z|UTC|[+-]\d\d:?\d\d)?"
    elif re.search(r"\btime\b|timestamp|range", description, re.I):
        pattern += ".*"
    return re.compile(pattern, re.I)


def _lacks_a_part(argument: Argument) -> list[str]:
    """Every form and example has several parts, as 'Surname, Name' has, and the value has one."""
    if not all("," in form for form in quoted(argument.description)):
        return []
    asked = _ASKS_FOR_FORM.search(argument.rules)
    stated = quoted(argument.rules[asked.start() :]) if asked else []
    return [f for f in stated or quoted(argument.illustration) if _NAMED_PARTS.fullmatch(f)]
