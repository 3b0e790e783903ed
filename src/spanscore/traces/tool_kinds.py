"""Which tools are searches, and which change something, where that need not be guessed."""

from typing import Self

from pydantic import model_validator

from spanscore.traces.assembly import assemble
from spanscore.traces.model import Span, Tool, ToolCall, Trace
from spanscore.util.config_types import StrictModel


class ToolKinds(StrictModel):
    """The configuration's `[tools]` table."""

    search: list[str] = []
    not_search: list[str] = []
    reads: list[str] = []
    writes: list[str] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for one, other in (("search", "not_search"), ("reads", "writes")):
            if both := set(getattr(self, one)) & set(getattr(self, other)):
                raise ValueError(f"{min(both)!r} is in both {one} and {other}")
        return self

    def assemble(self, spans: list[Span]) -> Trace:
        searches = dict.fromkeys(self.search, True) | dict.fromkeys(self.not_search, False)
        trace = assemble(spans, searches)
        _mark_writes(trace, dict.fromkeys(self.writes, True) | dict.fromkeys(self.reads, False))
        return trace


def _mark_writes(trace: Trace, configured: dict[str, bool]) -> None:
    """On each definition and call, those of earlier turns too. The configuration beats a hint."""
    tools = [tool for span in trace.spans for tool in (*span.tools, span.definition) if tool]
    known = {tool.name: tool.writes for tool in tools if tool.writes is not None} | configured
    if not known:
        return
    said = (m for span in trace.spans for m in (*span.messages, span.reply) if m)
    calls = [*trace.tool_calls, *(call for message in said for call in message.tool_calls)]
    calls += [span.call for span in trace.spans if span.call]
    marked: list[Tool | ToolCall] = [*tools, *calls]
    for each in marked:
        each.writes = known.get(each.name)
