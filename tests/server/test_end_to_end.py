"""The real SDK exports, and scores come back as span attributes."""

import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as Grpc
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as Http
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from support.process import eventually
from support.spans import STATUS, TRACK, agent, id_of, llm, retriever, tool, trace

RETURNS = "How long do I have to return an item?"
POLICIES = ["Items can be returned within 30 days of delivery.", "Gift cards never expire."]
EXPORTERS = {
    "grpc": lambda server: Grpc(server.grpc, insecure=True),
    "http": lambda server: Http(f"{server.url}/v1/traces"),
    "gzip": lambda server: Http(f"{server.url}/v1/traces", compression=Compression.Gzip),
    "deflate": lambda server: Http(f"{server.url}/v1/traces", compression=Compression.Deflate),
}


def export(exporter, root, *steps):
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("agent", attributes=root) as span:
        for step in steps:
            tracer.start_span("step", attributes=step).end()
    provider.shutdown()
    return format(span.get_span_context().trace_id, "032x")


@pytest.mark.parametrize("transport", EXPORTERS)
def test_four_scores_arrive_unasked_as_attributes(shared, transport):
    root = agent(RETURNS, "Items can be returned within 30 days.", tool_calls=[STATUS])
    root["spanscore.expected.answer"] = "You can return an item within 30 days."
    trace_id = export(EXPORTERS[transport](shared), root, llm(STATUS), retriever(RETURNS, POLICIES))

    def when_scored():
        spans = dict(
            shared.sql(f"SELECT kind, attributes FROM spans WHERE trace_id = '{trace_id}'")
        )
        return "eval.answer_similarity.score" in spans["agent"] and spans

    spans = eventually(when_scored, 250)
    assert spans["llm"]["eval.function_choice.score"] == 1
    assert spans["llm"]["eval.parameter_extraction.label"] == "pass"
    assert spans["retriever"]["eval.retrieval_relevance.score"] == 0.5
    assert spans["retriever"]["eval.retrieval_relevance.reciprocal_rank"] == 1
    assert spans["agent"]["eval.answer_similarity.score"] > 0.75
    assert spans["agent"]["input.value"] == RETURNS
    relevant = f"SELECT relevant FROM documents WHERE trace_id = '{trace_id}' ORDER BY rank"
    assert shared.sql(relevant) == [[True], [False]]


def test_an_order_number_passed_as_a_tracking_id_fails_without_ground_truth(shared):
    question = "My order number is 1234. When will my parcel arrive?"
    call = {"name": "shipping_status", "arguments": {"tracking_id": "1234"}}
    spans = shared.scored(trace(agent(question), llm(call, question=question)))
    assert shared.scores(spans, "function_choice") == [["scored", True]]
    [[passed, why]] = shared.scores(spans, "parameter_extraction", "passed, explanation")
    assert not passed and "tracking_id" in why and "order number" in why


def test_the_sdks_attribute_limit_is_named_not_read_as_no_call(shared):
    history = {f"llm.input_messages.{i}.message.role": "user" for i in range(200)}
    # SDKs differ in whether the first or the last attributes go, so the reply is neither.
    attributes = history | llm(STATUS) | {f"other.{i}": i for i in range(127)}
    attributes["llm.model_name"] = attributes.pop("llm.model_name")
    trace_id = export(EXPORTERS["http"](shared), agent(tool_calls=[STATUS]), attributes)
    shared.flush()
    query = f"SELECT status, explanation FROM scores WHERE trace_id = '{trace_id}'"
    [[status, why]] = shared.sql(f"{query} AND name = 'function_choice'")
    assert status == "skipped" and "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in why


def test_each_router_answers_for_its_own_calls_and_the_last_for_those_never_made(shared):
    spans = shared.scored(
        trace(agent(tool_calls=[TRACK, STATUS]), llm(STATUS), tool(STATUS), llm())
    )
    first, last = shared.scores(spans, "function_choice", "passed, explanation")
    assert first[0] is True
    assert last[0] is False and "shipping_status" in last[1]
    assert shared.rows("name, expected_name, result", "tool_calls", spans) == [
        ["order_status", "order_status", "shipped"]
    ]


@pytest.mark.parametrize(
    ("expected", "made", "score"), [([], [], 1), ([], [STATUS], 0), ([STATUS], [], 0)]
)
def test_no_call_on_either_side(shared, expected, made, score):
    spans = shared.scored(trace(agent(tool_calls=expected), llm(*made)))
    assert shared.scores(spans, "function_choice", "score") == [[score]]
    assert shared.scores(spans, "parameter_extraction", "status, score") == [["skipped", None]]


def test_a_classifier_is_scored_from_its_tool_span(shared):
    spans = shared.scored(trace(agent(tool_calls=[STATUS]), tool(TRACK)))
    query = "AND name = 'function_choice'"
    assert shared.rows("span_id, passed", "scores", spans, query) == [
        [spans[0].span_id.hex(), False]
    ]
    assert shared.rows("name, expected_name", "tool_calls", spans) == [
        ["shipping_status", "order_status"]
    ]


def test_malformed_ground_truth_is_a_failure_not_a_live_verdict(shared):
    bad_matcher = [{"name": "order_status", "arguments": {"order_number": {"$regex": "("}}}]
    for truth in ("order_status(1234)", bad_matcher):
        spans = shared.scored(trace(agent(tool_calls=truth), llm(STATUS)))
        [[status, why]] = shared.scores(spans, "function_choice", "status, explanation")
        assert status == "failed" and "ground truth" in why


@pytest.mark.parametrize("key", ["trace_id", "input"])
@pytest.mark.parametrize("before", [True, False])
def test_posted_ground_truth_scores_the_trace_whenever_it_comes(shared, key, before):
    question = f"Where is order 1234, {key} {before}?"
    spans = trace(agent(question), llm(STATUS, question=question))
    match = {"trace_id": id_of(spans).upper(), "input": f" {question.upper()}\n"}[key]
    if not before:
        shared.scored(spans)
        assert shared.scores(spans, "function_choice", "with_reference") == [[False]]
    assert shared.api("expectations", [{key: match, "tool_calls": [TRACK]}]).json() == {"stored": 1}
    shared.scored(spans)
    assert shared.scores(spans, "function_choice", "with_reference, passed") == [[True, False]]


@pytest.mark.parametrize(
    ("name", "payload", "complaint"),
    [
        ("expectations", {"trace_id": "a" * 32}, "list"),
        ("expectations", [{"trace_id": "xyz", "answer": "a"}], "32 hex digits"),
        ("expectations", [{"input": "q"}], "at least one"),
        ("expectations", [{"input": "q", "answers": "a"}], "'answers'"),
        ("expectations", [{"answer": "a"}], "trace_id"),
        ("expectations", [{"input": "q", "tool_calls": [{"arguments": {}}]}], '"name"'),
        ("annotations", [{"trace_id": "a" * 32, "name": "a.b", "score": 1}], "letters"),
        ("annotations", [{"trace_id": "a" * 32, "name": "a", "score": float("nan")}], "finite"),
        ("sql", {"query": "SELECT 1"}, '"sql"'),
    ],
)
def test_bad_api_input_names_its_cause(shared, name, payload, complaint):
    reply = shared.api(name, payload)
    assert reply.status == 400 and complaint in reply.json()["error"]


def test_each_authors_latest_label_is_kept_and_written_back(shared):
    spans = shared.scored(trace(agent()))
    label = {"trace_id": id_of(spans), "name": "helpful"}
    shared.api(
        "annotations", [label | {"author": "a", "score": 0}, label | {"author": "b", "score": 0}]
    )
    shared.api("annotations", [label | {"author": "a", "score": 1, "label": "good"}])
    found = shared.rows("author, passed", "scores", spans, "AND source = 'human' ORDER BY author")
    assert found == [["a", True], ["b", False]]
    assert shared.rows("attributes->>'annotation.helpful.label'", "spans", spans) == [["good"]]


@pytest.mark.parametrize(
    ("unseen", "passed"),
    [
        ({}, False),
        ({"input.value": '{"previous_response_id": "resp_1"}'}, True),
        (
            {
                "llm.input_messages.1.message.role": "user",
                "llm.input_messages.1.message.contents.0.message_content.type": "image",
            },
            True,
        ),
    ],
)
def test_an_identifier_is_invented_only_if_all_that_the_model_saw_is_known(shared, unseen, passed):
    spans = shared.scored(trace(agent(), llm(TRACK, question="Where is this parcel?") | unseen))
    assert shared.scores(spans, "parameter_extraction") == [["scored", passed]]


def test_traces_whose_ids_fold_alike_stay_apart(shared):
    traces = [trace(agent(), llm(STATUS)) for _ in range(2)]
    for spans in traces:
        spans[0].trace_id = spans[1].trace_id = spans[1].span_id * 2
    shared.scored(*traces)
    assert [shared.rows("span_count", "traces", spans) for spans in traces] == [[[2]], [[2]]]


def test_a_skipped_score_takes_no_attribute_from_the_sender(shared):
    spans = shared.scored(trace(agent() | {"eval.answer_similarity.score": 0.5}))
    [[attributes]] = shared.rows("attributes", "spans", spans)
    assert attributes["eval.answer_similarity.status"] == "skipped"
    assert attributes["eval.answer_similarity.score"] == 0.5
    assert "eval.answer_correctness.score" not in attributes


@pytest.mark.parametrize("pattern", ["(?:(?:a{300}){300}){100}", "(" * 2000 + ")" * 2000], ids=len)
def test_a_pattern_too_large_to_compile_is_refused(shared, pattern):
    calls = [{"name": "order_status", "arguments": {"order_number": {"$regex": pattern}}}]
    reply = shared.api("expectations", [{"input": "Any question", "tool_calls": calls}])
    assert reply.status == 400 and "the pattern" in reply.json()["error"]
