"""OpenLLMetry (Traceloop). Its model spans keep their messages under GenAI keys."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode, indexed
from spanscore.traces.model import Span


def read(span: Span) -> Fields:
    attributes = span.attributes
    output = decode(attributes.get("traceloop.entity.output"))
    # A streamed LangChain chain learns its input only as it ends.
    ending = output.get("kwargs") if isinstance(output, dict) and "outputs" in output else None
    late_input = ending.get("inputs") if isinstance(ending, dict) else None
    return Fields(
        input=late_input or attributes.get("traceloop.entity.input"),
        output=attributes.get("traceloop.entity.output"),
        tool_name=attributes.get("traceloop.entity.name"),
        tools=indexed(attributes, "llm.request.functions") or None,
    )


CONVENTION = Convention(
    name="openllmetry",
    read=read,
    content_setting="set TRACELOOP_TRACE_CONTENT=true",
    kind_key="traceloop.span.kind",
    kinds={"agent": "agent", "tool": "tool"},
    implied_kinds={
        "llm.request.type": "other",
        "traceloop.workflow.name": "other",
        "traceloop.association.properties.session_id": "other",
    },
    session=(
        "traceloop.association.properties.session_id",
        "traceloop.association.properties.thread_id",
    ),
)
