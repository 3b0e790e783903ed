"""Everything that can be wrong with a call's arguments when there is no ground truth."""

from collections.abc import Iterator, Sequence

from spanscore.evaluators.calls.amounts import check_amount
from spanscore.evaluators.calls.arguments import Argument, arguments_of, properties_of
from spanscore.evaluators.calls.conversation import Conversation
from spanscore.evaluators.calls.days import check_day, stated_day
from spanscore.evaluators.calls.findings import Finding
from spanscore.evaluators.calls.formats import check_format
from spanscore.evaluators.calls.identifiers import check_identifier, is_identifier
from spanscore.evaluators.calls.schema import schema_errors
from spanscore.evaluators.calls.wishes import Wishes
from spanscore.traces.model import Tool, ToolCall

_OPEN_ENDED = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
_LONGEST_REQUEST = 2000


def schema_findings(call: ToolCall, tool: Tool, *, strays: bool) -> Iterator[Finding]:
    schema = tool.parameters or {}
    yield from map(Finding, schema_errors(call.arguments, schema))
    # JSON Schema lets a stray property through, but the function behind it will not.
    declared = properties_of(schema)
    if strays and declared and not any(keyword in schema for keyword in _OPEN_ENDED):
        for name in call.arguments:
            if name not in declared:
                yield Finding(f"{name}: the tool has no such parameter")


def value_findings(
    call: ToolCall,
    tool: Tool | None,
    tools: Sequence[Tool],
    calls: Sequence[ToolCall],
    conversation: Conversation,
) -> Iterator[Finding | None]:
    """Yields None for a value that is in order, so that the caller can keep to a time limit."""
    # Later in a conversation, the last message is no longer the whole request.
    plain = conversation.opening and len(conversation.request) <= _LONGEST_REQUEST
    wishes = Wishes(conversation.request if plain else "", calls)
    for argument in arguments_of(call, tool):
        if argument.is_preset:
            continue
        yield check_format(argument) or check_source(argument, call.name, tools, conversation)
    if tool:
        yield from wishes.left_out(call, tool)


def check_source(
    argument: Argument, tool_name: str, tools: Sequence[Tool], conversation: Conversation
) -> Finding | None:
    if is_identifier(argument):
        return check_identifier(argument, tool_name, tools, conversation)
    if day := stated_day(argument):
        return check_day(argument, day, conversation)
    return check_amount(argument, conversation)
