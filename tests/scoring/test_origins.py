"""Users, releases, models, costs and tool errors as columns, filters and conversations."""

import json

import pytest

from spanscore.collector.otlp.signals import TRACES
from spanscore.storage.trace_filter import TraceFilter
from support.spans import STATUS, TRACK, agent, id_of, llm, pairs, request, tool, trace


def rows(collector, sql, *traces):
    among = ", ".join(repr(id_of(spans)) for spans in traces)
    return collector.queries.run(sql.format(f"trace_id IN ({among})")).rows


@pytest.fixture(scope="module")
def chat(collector):
    """Maria's two turns, and a turn of Omar's that ran on another release and model."""
    maria = {"session.id": "chat 7", "user.id": "maria"}
    first = trace(
        agent("Where is order #1234?", tool_calls=[STATUS], documents=["faq"]) | maria,
        llm(STATUS, tokens=1000),
        tool(STATUS),
    )
    second = trace(
        agent("And my lamp?", tool_calls=[STATUS]) | {"session.id": "chat 7"},
        llm(TRACK, tokens=3000),
        tool(TRACK, '{"error": "timed out"}'),
    )
    omar = trace(
        agent("1234 lamps, please") | {"user.id": "omar", "deployment.environment": "staging"},
        llm(STATUS) | {"llm.model_name": "gpt-4o"},
        tool(STATUS, "Error: no"),
        llm(TRACK),
        tool(TRACK),
    )
    for spans, release in ((first + second, "1.4"), (omar, "1.5")):
        collector.intake.export(TRACES, request(spans, "origins", release).SerializeToString())
    collector.scoring.flush()
    return first, second, omar


def test_a_trace_has_its_origin_models_tool_errors_and_ground_truth(collector, chat):
    query = """SELECT user_id, service_version, environment, models, tool_errors,
        expected_tool_calls, expected_documents FROM traces WHERE {} ORDER BY start_time"""
    assert rows(collector, query, *chat) == [
        ["maria", "1.4", None, ["gpt-4o-mini"], 0, [STATUS], ["faq"]],
        [None, "1.4", None, ["gpt-4o-mini"], 1, [STATUS], None],
        ["omar", "1.5", "staging", ["gpt-4o", "gpt-4o-mini"], 1, None, None],
    ]
    assert rows(collector, "SELECT duration_ms FROM tool_calls WHERE {}", chat[0]) == [[0.008]]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT kind, cost FROM spans WHERE {} AND cost > 0",
        "SELECT kind, sum(cost) FROM (FROM spans WHERE {}) WHERE kind = 'llm' GROUP BY 1",
        "SELECT kind, cost FROM spans WHERE {} ORDER BY cost DESC NULLS LAST LIMIT 1",
    ],
)
def test_a_span_has_the_cost_of_its_own_model_call(collector, chat, query):
    [[whole]] = rows(collector, "SELECT cost FROM traces WHERE {}", chat[0])
    assert whole > 0 and rows(collector, query, chat[0]) == [["llm", whole]]


def test_a_conversation_adds_up_its_turns(collector, chat):
    [[cost]] = rows(collector, "SELECT sum(cost) FROM traces WHERE {}", *chat[:2])
    query = "SELECT * EXCLUDE (start_time, end_time) FROM conversations WHERE session_id = 'chat 7'"
    assert rows(collector, query) == [["chat 7", "origins", "maria", 2, 1, cost]]


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"user": "maria"}, [0]),
        ({"release": "1.4"}, [0, 1]),
        ({"environment": "staging"}, [2]),
        ({"model": "gpt-4o"}, [2]),
        ({"tool": TRACK["name"]}, [1, 2]),
        ({"tool_error": "any"}, [1, 2]),
        ({"tool_error": STATUS["name"]}, [2]),
        ({"tool_error": "1", "tool": TRACK["name"]}, [1]),
        ({"q": "1234 ORDER"}, [0]),
        ({"q": "#1234"}, [0, 2]),
        ({"q": '"1234 order"'}, []),
        ({"q": "chat 7"}, [0, 1]),
        ({"q": "Omar lamps"}, [2]),
    ],
)
def test_the_filter_takes_any_slice(collector, chat, given, found):
    selection = TraceFilter(service="origins", **given)
    with collector.database.cursor() as cursor:
        ids = selection.fetch(cursor, f"SELECT trace_id FROM {selection.traces()}")
    assert {trace_id for (trace_id,) in ids} == {id_of(chat[n]) for n in found}


def test_the_user_is_found_wherever_tracers_put_it(collector):
    places = [
        {"enduser.id": 42},
        {"mlflow.trace.user": '"42"'},
        {"metadata": json.dumps({"user_id": "42"})},
        {"user.id": "[Scrubbed due to 'auth']", "langfuse.user.id": "42"},
    ]
    collector.scored(*(traces := [trace(agent(), llm() | place) for place in places]))
    assert rows(collector, "SELECT user_id FROM traces WHERE {}", *traces) == [["42"]] * 4


def test_another_service_lends_its_user_but_not_its_release(collector):
    step, root = spans = trace(agent(), llm())
    other = request([step], "search", "9.9")
    other.resource_spans[0].resource.attributes.extend(pairs({"user.id": "ann"}))
    collector.intake.export(TRACES, other.SerializeToString())
    collector.scored([root])
    query = "SELECT user_id, service_version FROM traces WHERE {}"
    assert rows(collector, query, spans) == [["ann", None]]
