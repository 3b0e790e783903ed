"""Laminar. Its model spans keep their messages under GenAI keys."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.model import Span


def read(span: Span) -> Fields:
    attributes = span.attributes
    return Fields(
        input=attributes.get("lmnr.span.input"), output=attributes.get("lmnr.span.output")
    )


CONVENTION = Convention(
    name="laminar",
    read=read,
    content_setting="set LMNR_TRACE_CONTENT=true, and drop ignore_input and ignore_output",
    kind_key="lmnr.span.type",
    kinds={"llm": "llm", "tool": "tool", "evaluator": "other"},
    session=("lmnr.association.properties.session_id",),
)
