"""Properties of the OTLP decoders, on seeded random input."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.collector.otlp.from_json import from_json
from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.signals import LOGS, TRACES, BadRequest, TooLarge
from spanscore.collector.otlp.to_rows import to_rows
from support.json_damage import anything, mangled
from support.spans import STATUS, agent, as_json, llm, pairs, request, trace

leaves = st.none() | st.booleans() | st.text() | st.binary() | st.floats()
leaves |= st.integers(-(2**63), 2**63 - 1)
values = st.recursive(leaves, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8)
SPANS = trace(agent(), llm(STATUS))
SPANS[0].events.add(name="event", attributes=pairs({"a": [1, {"b": 2.5}]}))
SPANS[0].status.code = 2


def rows_from_json(document, signal=TRACES):
    return to_rows(signal, from_json(signal, json.dumps(document).encode()))


@given(st.dictionaries(st.text(), values, max_size=5), st.text())
def test_json_and_protobuf_give_the_same_rows(attributes, name):
    [span] = trace(attributes)
    span.name = name
    span.events.add(name=name, attributes=pairs(attributes))
    from_binary = to_rows(TRACES, from_protobuf(TRACES, request([span]).SerializeToString()))
    assert len(from_binary.spans) == 1
    assert rows_from_json(as_json([span])) == from_binary


@settings(max_examples=150)
@given(st.data())
def test_a_mangled_span_is_stored_or_rejected_and_its_neighbour_is_kept(data):
    document = as_json(SPANS)
    spans = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    spans[0] = mangled(data, spans[0])
    delivery = rows_from_json(document)
    assert len(delivery.spans) + len(delivery.rejections) == 2
    assert delivery.spans[-1].span_id == SPANS[1].span_id.hex()
    assert all(isinstance(json.loads(row.attributes), dict) for row in delivery.spans)


def test_a_malformed_resource_costs_only_its_own_spans():
    [broken], [sound] = (as_json([span])["resourceSpans"] for span in SPANS)
    broken["resource"]["attributes"] = "none"
    delivery = rows_from_json({"resourceSpans": [broken, sound]})
    assert [row.span_id for row in delivery.spans] == [SPANS[1].span_id.hex()]
    assert [row.reason for row in delivery.rejections] == [
        "in its resource, attributes is not an array"
    ]


def test_a_large_resource_counts_for_each_of_its_spans():
    body = request(trace({}, *[{}] * 300), service="s" * 2**20).SerializeToString()
    with pytest.raises(TooLarge, match="resource"):
        to_rows(TRACES, from_protobuf(TRACES, body))


@settings(max_examples=150)
@given(st.data())
def test_a_mangled_envelope_is_read_or_refused(data):
    with contextlib.suppress(BadRequest):
        assert len(rows_from_json(mangled(data, as_json(SPANS))).spans) <= 2


@given(
    st.dictionaries(st.sampled_from(["body", "attributes", "traceId", "timeUnixNano"]), anything)
)
def test_any_log_record_is_stored_or_rejected(record):
    delivery = rows_from_json({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}, LOGS)
    assert len(delivery.logs) + len(delivery.rejections) == 1


@settings(max_examples=150)
@given(st.data())
def test_damaged_protobuf_is_read_or_refused(data):
    body = bytearray(request(SPANS).SerializeToString())
    for _ in range(data.draw(st.integers(1, 3))):
        body[data.draw(st.integers(0, len(body) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(BadRequest):
        delivery = to_rows(TRACES, from_protobuf(TRACES, bytes(body)))
        assert all(
            len(row.trace_id) == 32 and json.loads(row.events) is not None for row in delivery.spans
        )
