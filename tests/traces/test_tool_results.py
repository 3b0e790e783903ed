"""Whether a tool failed, and whether it was a search, is read from its result."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore.traces.assembly import assemble
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Span
from spanscore.traces.tool_errors import error_in
from support.spans import KIND

PASSAGE = "Returns are free within thirty days of delivery, if the item is unused."


def mcp(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def assembled(name, arguments, result, search_tools=None, **fields):
    values = {"input.value": as_text(arguments), "output.value": as_text(result)}
    span = Span("t", "s", attributes={KIND: "TOOL", "tool.name": name, **values}, **fields)
    return assemble([span], search_tools)


@pytest.mark.parametrize(
    ("result", "error"),
    [
        (mcp("Upstream timed out", isError=True), "Upstream timed out"),
        (mcp('{"ok": false, "error": "locked"}'), "locked"),
        ({"success": False, "message": "No stock"}, "No stock"),
        ({"error": {"code": 7, "message": "Denied"}}, "Denied"),
        ({"exit_code": 2, "stderr": "no such file"}, "no such file"),
        ({"status": "declined", "reason": "expired card"}, "expired card"),
        ({"statusCode": 503, "message": "busy"}, "busy"),
        *((text, text) for text in ["Error: user not found", "KeyError: 'id'", "HTTP 502"]),
        ("make: *** no rule\nExit code: 2", "make: *** no rule\nExit code: 2"),
    ],
)
def test_a_result_that_reports_a_failure_is_the_calls_error(result, error):
    assert assembled("run", {}, result).tool_calls[0].error == error


@pytest.mark.parametrize(
    "result",
    [
        [],
        "No results found.",
        {"found": False},
        {"error": None, "rows": []},
        {"error": 3, "warning": 12},
        {"exit_code": 1, "stdout": "", "stderr": ""},
        {"payment_id": "p1", "status": "declined"},
        {"ok": True, "error": "deprecated field"},
        "Error rates fell by half this week.",
        "ERROR 2026-01-02 10:00 worker crashed",
        "Error: 3 tests\nExit code: 0",
        mcp("Done", isError=False),
    ],
    ids=str,
)
def test_other_results_are_no_error(result):
    assert error_in(result, "get_payment") is None


def test_a_pause_for_approval_is_no_error():
    paused = {"status": "error", "status_message": "GraphInterrupt((Interrupt(value='OK?'),))"}
    assert assembled("refund", {}, "", **paused).tool_calls[0].error is None


_KEYS = st.sampled_from(["error", "errors", "ok", "status", "content", "text", "code", "exit_code"])
_SCALARS = st.none() | st.booleans() | st.integers(-1, 600) | st.text(max_size=8)


@given(st.recursive(_SCALARS, lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner)))
def test_any_result_can_be_read(result):
    trace = assembled("search_docs", {"query": "returns"}, result)
    assert bool(trace.tool_calls[0].error) + len(trace.retrievers) <= 1


@pytest.mark.parametrize(
    ("result", "passages"),
    [
        ({"results": [{"id": "a", "snippet": PASSAGE}]}, [PASSAGE]),
        (mcp(f"Found 2 passages:\n{PASSAGE}\n\n{PASSAGE}"), [PASSAGE, PASSAGE]),
        ("No matching articles.", []),
    ],
)
def test_a_search_tools_passages_are_documents(result, passages):
    [search] = assembled("search_docs", {"query": "returns"}, result).retrievers
    assert search.input == "returns" and [d.content for d in search.documents] == passages


def test_the_guess_can_be_overridden():
    contacts = "search_contacts", {"query": "Ann"}, [{"name": "Ann", "phone": "555"}]
    assert not assembled(*contacts).retrievers
    assert assembled(*contacts, {"search_contacts": True}).retrievers
    assert not assembled("search_docs", {"query": "x"}, PASSAGE, {"search_docs": False}).retrievers
