"""Google ADK's older format. Its newer one follows the GenAI conventions."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.model import Span

_PREFIX = "gcp.vertex.agent."


def read(span: Span) -> Fields:
    keys = ("llm_request", "llm_response")
    if span.kind == "tool":
        keys = ("tool_call_args", "tool_response")
    sent, got = (span.attributes.get(_PREFIX + key) for key in keys)
    # With content capture off, both are written as empty objects.
    if got in ("{}", None):
        return Fields(input=None if sent == "{}" else sent)
    return Fields(input=sent, output=got)


CONVENTION = Convention(
    name="adk",
    read=read,
    content_setting="unset ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS",
    implied_kinds={_PREFIX + "tool_call_args": "tool", _PREFIX + "llm_request": "llm"},
    session=(_PREFIX + "session_id",),
)
