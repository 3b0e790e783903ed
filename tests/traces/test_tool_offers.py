"""Where a call's offered tools come from, when its own span does not list them."""

from spanscore.tracing.attributes import choice
from support.spans import KIND
from tests.traces.test_assembly import assembled, nest
from tests.traces.test_variants import CHAT, FIND, spelt


def test_without_content_a_tool_span_takes_the_offer_of_the_call_before_it():
    offer = CHAT | spelt({"gen_ai.tool.definitions": [FIND, {"name": "cancel"}]})
    steps = offer, {"gen_ai.tool.name": "find"}, {"gen_ai.tool.name": "log"}
    trace = assembled(nest({"gen_ai.operation.name": "invoke_agent"}, *steps))
    assert [[tool.name for tool in run.tools] for run in trace.tool_runs] == [
        ["find", "cancel"],
        [],
    ]


def test_a_decorated_routers_hosted_call_stays_hosted():
    recorded = choice({"output": [{"type": "web_search_call", "id": "w"}]})
    [call] = assembled({KIND: "LLM"} | recorded).tool_calls
    assert (call.name, call.hosted) == ("web_search", True)
