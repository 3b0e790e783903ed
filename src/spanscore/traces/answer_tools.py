"""Some frameworks have the model deliver its answer by calling a tool. That is not a call."""

from collections.abc import Callable

from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Message, Trace
from spanscore.traces.shapes.texts import structured_answer

# Strands says so in the description of a tool that it made from an output type.
_STRANDS_MARK = "StructuredOutputTool"
# Those of smolagents, Pydantic AI, Google ADK, LiteLLM, Vercel and the Claude Agent SDK.
_NAMES = {"final_answer", "final_result", "set_model_response", "json_tool_call", "json"}
_NAMES |= {"StructuredOutput"}


def is_answer_tool(name: str) -> bool:
    return name in _NAMES or name.startswith("final_result_")


def take_answer_out_of_calls(reply: Message, answers: Callable[[str], bool]) -> None:
    for call in reply.tool_calls:
        if answers(call.name) and (answer := call.arguments) is not None:
            lone = isinstance(answer, dict) and answer.keys() in ({"answer"}, {"response"})
            reply.text = as_text(next(iter(answer.values())) if lone else answer)
    reply.tool_calls = [call for call in reply.tool_calls if not answers(call.name)]


def take_out_output_types(trace: Trace) -> None:
    """A tool that is named after the user's output type shows only in what became of its call."""
    replies = [span.reply for span in trace.model_calls if span.reply]
    defined = (run.definition for run in trace.tool_runs if run.definition)
    names = {tool.name for tool in defined if _STRANDS_MARK in tool.description}
    answers = (structured_answer(span.output) for span in trace.spans)
    if replies and (answer := next((a for a in answers if isinstance(a, dict)), None)):
        ran = {run.call.name for run in trace.tool_runs if run.call}
        names |= {
            call.name
            for call in replies[-1].tool_calls
            if isinstance(call.arguments, dict) and call.arguments.keys() <= answer.keys()
        } - ran
    if names:
        for reply in replies:
            take_answer_out_of_calls(reply, names.__contains__)
        trace.tool_runs = [r for r in trace.tool_runs if r.call and r.call.name not in names]
