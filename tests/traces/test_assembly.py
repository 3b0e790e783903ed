"""Spans in, one trace out."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.collector.otlp.from_json import from_json
from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.signals import TRACES
from spanscore.collector.otlp.to_rows import to_rows
from spanscore.evaluators.cases import Cases
from spanscore.traces import jsontext
from spanscore.traces.assembly import assemble
from spanscore.traces.gaps import notes_on
from spanscore.traces.model import Event, Span
from spanscore.traces.reported import carried_in
from support.json_damage import mangled
from support.spans import KIND, STATUS, TRACK, agent, llm, pairs, retriever, tool
from support.spans import trace as otlp_trace
from tests.traces.test_captures import FOLDERS


def nest(attributes, *children, **fields):
    return attributes, children, fields


def assembled(top):
    """From `nest(attributes, *children)`, where a child may be bare attributes."""
    spans = []

    def add(node, parent):
        attributes, children, fields = node if isinstance(node, tuple) else nest(node)
        span = Span("t", f"s{len(spans)}", parent, "step", attributes=attributes, **fields)
        span.start_ns = 10 * len(spans)
        spans.append(span)
        for child in children:
            add(child, span.span_id)
        span.end_ns = 10 * len(spans) - 1

    add(top, None)
    return assemble(spans)


def recorded_traces():
    traces = {}
    for file in (file for folder in FOLDERS for file in sorted(folder.glob("*.traces.*"))):
        decode = from_json if file.suffix == ".json" else from_protobuf
        for row in to_rows(TRACES, decode(TRACES, file.read_bytes())).spans:
            span = Span(row.trace_id, row.span_id, row.parent_span_id, row.name)
            span.start_ns, span.end_ns = row.start_ns, row.end_ns
            span.attributes = json.loads(row.attributes)
            span.events = [Event(e["name"], e["attributes"]) for e in json.loads(row.events)]
            traces.setdefault(row.trace_id, []).append(span)
    return list(traces.values())


RECORDED = recorded_traces()


def test_a_runs_total_does_not_add_to_its_calls():
    root = agent() | {"llm.token_count.prompt": 30}
    assert assembled(nest(root, llm(tokens=10), llm(tokens=20))).input_tokens == 30
    assert assembled(nest(root)).input_tokens == 30


def test_a_call_that_wraps_the_same_call_counts_once():
    inner = nest({KIND: "CHAIN"}, llm(STATUS, tokens=10))
    trace = assembled(nest(agent(), nest(llm(STATUS, tokens=10), inner)))
    assert (trace.input_tokens, len(trace.tool_calls), len(trace.routers)) == (10, 1, 1)
    assert trace.cost == pytest.approx(10 * 0.15 / 1e6)


def test_a_model_span_around_a_whole_run_yields_to_its_steps():
    trace = assembled(nest(llm(tokens=30), llm(STATUS, tokens=10), tool(STATUS), llm(tokens=20)))
    assert (trace.input_tokens, [call.name for call in trace.tool_calls]) == (30, ["order_status"])


def test_cost_is_unknown_if_any_calls_price_is():
    unknown = llm(tokens=5) | {"llm.model_name": "home-made"}
    assert assembled(nest(agent(), llm(tokens=5), unknown)).cost is None


def test_results_reach_the_right_call_when_a_tool_runs_twice_out_of_order():
    other = {"name": "order_status", "arguments": {"order_number": "5678"}}
    bare = tool(other, "late") | {"input.value": "5678"}
    trace = assembled(nest(agent(), llm(STATUS, other), bare, nest(tool(STATUS), tool(STATUS))))
    assert [call.result for call in trace.tool_calls] == ["shipped", "late"]


def test_a_call_that_code_made_counts_but_a_tools_helper_does_not():
    helper = tool({"name": "fetch", "arguments": {}})
    trace = assembled(nest(agent(), llm(STATUS), nest(tool(STATUS), helper), tool(TRACK)))
    assert [call.name for call in trace.tool_calls] == ["order_status", "shipping_status"]
    assert [span.kind for span in trace.routers] == ["llm", "tool"]


def test_a_classifier_that_repeats_a_call_made_two():
    assert len(assembled(nest(agent(), tool(STATUS), tool(STATUS))).tool_calls) == 2


def test_nested_retrievers_count_once():
    trace = assembled(nest(agent(), nest(retriever("q", ["b"]), retriever("q", ["a", "b"]))))
    assert [[d.content for d in span.documents] for span in trace.retrievers] == [["b"]]


def test_spans_that_are_each_others_parents():
    spans = [Span("t", "a", "b", attributes=agent()), Span("t", "b", "a", attributes=llm(STATUS))]
    assert [call.name for call in assemble(spans).tool_calls] == ["order_status"]


@pytest.mark.parametrize(
    ("output", "said", "answer"),
    [
        ('{"answer": "Yes."}', "Yes.", "Yes."),
        ('{"answer": "Yes."}', '{"answer":"Yes."}', '{"answer":"Yes."}'),
        ('{"state": {"last": "Yes."}}', "Yes.", "Yes."),
        ('{"total": 3}', "Counting.", '{"total":3}'),
        ("Yes, dear customer.", "Yes.", "Yes, dear customer."),
        ("Result(text='Ye...", "Yes.", "Yes."),
        ("", "Yes.", ""),
    ],
)
def test_the_final_answer(output, said, answer):
    assert assembled(nest(agent(answer=output), llm(text=said))).output == answer


def test_evaluations_that_the_sender_made_become_scores(shared):
    own = {"evaluations.0.evaluation.name": "tone check", "evaluations.0.evaluation.score": 0.5}
    own |= {"evaluations.0.evaluation.annotator_kind": "LLM"}
    spans = otlp_trace(agent() | own, llm(STATUS))
    result = {"gen_ai.evaluation.name": "function_choice", "gen_ai.evaluation.score.label": "fail"}
    spans[0].events.add(name="gen_ai.evaluation.result", attributes=pairs(result))
    broken = {"gen_ai.evaluation.name": "broken", "error.type": "Timeout"}
    spans[0].events.add(name="gen_ai.evaluation.result", attributes=pairs(broken))
    later = {"annotations.0.annotation.name": "review", "annotations.0.annotation.score": 1}
    [carrier] = otlp_trace({KIND: "EVALUATOR", **later})
    carrier.links.add(trace_id=spans[0].trace_id, span_id=spans[0].span_id)
    shared.scored(spans, [carrier])
    step, root = (span.span_id.hex() for span in spans)
    columns = "name, span_id, status, score, passed, source"
    assert shared.rows(columns, "scores", spans, "AND author = 'sender' ORDER BY name") == [
        ["broken", step, "failed", None, None, "code"],
        ["review", step, "scored", 1, None, "code"],
        ["sender_function_choice", step, "scored", None, False, "code"],
        ["tone_check", root, "scored", 0.5, None, "llm"],
    ]
    assert shared.rows("count(*)", "scores", [carrier]) == [[0]]


@given(st.sampled_from(RECORDED), st.randoms())
def test_the_order_of_arrival_does_not_matter(spans, random):
    def reading(spans):
        trace = assemble(copy.deepcopy(spans))
        return trace.input, trace.output, trace.tool_calls, trace.input_tokens

    assert reading(random.sample(spans, len(spans))) == reading(spans)


@settings(max_examples=100)
@given(st.sampled_from(RECORDED), st.data())
def test_no_damage_to_a_recording_breaks_a_reader(spans, data):
    spans = copy.deepcopy(spans)
    for _ in range(8):
        span = data.draw(st.sampled_from(spans))
        holder = data.draw(st.sampled_from([span, *span.events]))
        if isinstance(damaged := mangled(data, holder.attributes), dict):
            # As a round trip through the store would leave it.
            holder.attributes = jsontext.loads(json.dumps(damaged))
    trace = assemble(spans)
    cases = Cases(trace)
    assert all(isinstance(text, str | None) for text in (trace.input, trace.output))
    assert all(isinstance(note, str) for note in notes_on(trace))
    assert all(found.report.name for span in spans for found in carried_in(span))
    assert {call.span_id for call in trace.tool_calls} <= {
        c.span.span_id for c in cases.on("router")
    }
    assert len(cases.on("retriever")) == len(trace.retrievers)
    assert len(cases.on("tool") + cases.on("response")) == len(trace.tool_runs) + 1
