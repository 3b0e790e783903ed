"""The decorators, through the real SDK, into a real collector."""

import asyncio
import io
import json
from dataclasses import dataclass

import pytest
from opentelemetry import trace

import spanscore


@pytest.fixture
def view(shared):
    provider = spanscore.connect(shared.url, service="decorated")

    def rows(columns, view, question, rest=""):
        provider.force_flush()
        shared.flush()
        ours = f"trace_id IN (SELECT trace_id FROM traces WHERE input = '{question}')"
        return shared.sql(f"SELECT {columns} FROM {view} WHERE {ours} {rest}")

    return rows


@spanscore.tool
def order_status(order_number: str, verbose: bool = False) -> dict:
    """Look up the status of an order."""
    if order_number == "0":
        raise KeyError("no such order")
    return {"status": "shipped", "handle": object()}


@spanscore.retriever
async def search(query, top_k=2):
    return [{"id": 7, "content": "Orders ship in a day."}, "Gift cards never expire."]


@spanscore.router(tools=[order_status, "refund"])
def route(question, choice):
    return choice


def test_an_async_agent_with_ground_truth(view):
    @spanscore.agent(name="support")
    async def support(question):
        call = {"name": "order_status", "arguments": {"order_number": "12"}}
        spanscore.expect(tool_calls=[call], documents=[7], answer=["Shipped", "Sent"])
        route(question, call)
        await search("shipping times")
        return order_status("12")["status"]

    question = "Where is order 12?"
    assert asyncio.run(support(question)) == "shipped"
    assert view("name, output, span_count", "traces", question) == [["support", "shipped", 4]]
    assert view("arguments, tools_offered, result->>'status'", "tool_calls", question) == [
        [{"order_number": "12"}, ["order_status", "refund"], "shipped"]
    ]
    assert view("document_id, relevant", "documents", question, "ORDER BY rank")[0] == ["7", True]
    verdicts = dict(view("name, passed", "scores", question, "AND with_reference"))
    assert all(
        verdicts[name] for name in ("function_choice", "parameter_extraction", "answer_correctness")
    )


@pytest.mark.parametrize(
    ("choice", "calls"),
    [
        (None, []),
        ("refund", [["refund", None]]),
        ((order_status, {"order_number": "1"}), [["order_status", {"order_number": "1"}]]),
        (
            [("refund", {}), {"name": "refund", "arguments": '{"a": 1}'}],
            [["refund", {}], ["refund", {"a": 1}]],
        ),
        (
            {
                "role": "assistant",
                "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}],
            },
            [["refund", {}]],
        ),
    ],
)
def test_what_a_router_may_return(view, choice, calls):
    question = f"Question {len(repr(choice))}"
    assert route(question, choice) is choice
    assert view("name, arguments", "tool_calls", question, "ORDER BY position") == calls
    assert view("status", "scores", question, "AND name = 'function_choice'") == [
        ["scored" if calls else "skipped"]
    ]


def test_a_streamed_answer_and_a_failing_tool(view):
    @spanscore.agent
    def support(question):
        with pytest.raises(KeyError):
            order_status("0")
        yield "Not "
        yield "found."

    for _ in support(question := "Where is order 0?"):
        assert not trace.get_current_span().is_recording()
    assert view("output", "traces", question) == [["Not found."]]
    assert view("error LIKE '%no such order%'", "tool_calls", question) == [[True]]


def test_an_async_stream(view):
    @spanscore.agent
    async def support(question):
        for piece in "ab":
            yield piece

    async def read():
        return [piece async for piece in support("Spell it")]

    assert asyncio.run(read()) == ["a", "b"]
    assert view("output", "traces", "Spell it") == [["ab"]]


def test_a_tools_schema_comes_from_its_signature():
    schema = json.loads(json.dumps(order_status.tool_definition["parameters"]))
    assert schema["required"] == ["order_number"]
    assert schema["properties"]["verbose"] == {"type": "boolean", "default": False}


def test_misuse_is_named():
    with pytest.raises(ValueError, match='"name"'):
        spanscore.expect(tool_calls=[{"arguments": {}}])
    with pytest.warns(match="@agent"):
        spanscore.expect(answer="outside any span")
    with pytest.raises(ValueError, match="URL"):
        spanscore.connect("localhost:4318")


def test_iterators_and_files_are_not_used_up(view):
    @dataclass
    class Upload:
        file: object

    @spanscore.agent
    def summarise(question, upload, rows):
        return {"lines": (line.upper() for line in upload.file), "rows": rows["values"]}

    result = summarise("Sum it up", Upload(io.StringIO("a\nb")), {"values": iter([1, 2])})
    assert list(result["lines"]) == ["A\n", "B"] and list(result["rows"]) == [1, 2]
    [[recorded]] = view("attributes->>'output.value'", "spans", "Sum it up")
    assert json.loads(recorded) == {"lines": "<generator>", "rows": "<list_iterator>"}
