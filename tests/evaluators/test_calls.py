import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators import builtin, patterns
from spanscore.evaluators.calls import schema
from spanscore.evaluators.calls.matchers import check_expected, compare
from spanscore.evaluators.calls.pairing import best_assignment, pair
from spanscore.evaluators.calls.schema import schema_errors
from spanscore.traces.model import Message, Tool, ToolCall
from spanscore.traces.outcomes import Score
from support.evaluation import on_calls

seeded = settings(derandomize=True, max_examples=100, deadline=None)
SLOW_PATTERN, SLOW_TEXT = r"^(a|a)*$", "a" * 40 + "!"


def json_values(keys, texts):
    leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts
    return st.recursive(
        leaves,
        lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3),
        max_leaves=8,
    )


@pytest.mark.parametrize(
    ("value", "expected", "right"),
    [
        (" paris ", "Paris", True),
        ("15", "1.5", False),
        (5, 5.0, True),
        ("5", 5, False),
        (True, 1, False),
        (0, False, False),
        (None, "", False),
        ([2, 1], [1, 2], False),
        ("b", {"$any_of": ["a", "B"]}, True),
        (True, {"$any_of": [1]}, False),
        ("1Z999", {"$regex": "^1Z"}, True),
        (1234, {"$regex": r"\d+"}, False),
        (3.15, {"$approx": 3.14, "$tolerance": 0.01}, True),
        (3.16, {"$approx": 3.14, "$tolerance": 0.01}, False),
        (10**400, {"$approx": 3.14}, False),
        (None, {"$any": True}, True),
        (
            [{"a": 2}],
            [{"a": {"$any_of": [{"$approx": 2}]}, "b": {"$any": True, "$optional": True}}],
            True,
        ),
        ({}, {"a": {"$any": True}}, False),
        ({"$gt": 5}, {"$gt": 5}, True),
    ],
)
def test_matching(value, expected, right):
    check_expected({"x": expected})
    assert (not compare({"x": value}, {"x": expected}).mismatches) is right


def test_an_unexpected_argument_must_equal_its_default():
    defaults = {"properties": {"page": {"properties": {"size": {"default": 1}}}}}
    assert compare({"page": {"size": 1}}, {"page": {}}, defaults).credit == 1
    [mismatch] = compare({"page": {"size": True}}, {"page": {}}, defaults).mismatches
    assert str(mismatch) == "page.size: not expected, got true"


@seeded
@given(json_values(st.text("abc", max_size=2), st.text(max_size=5)))
def test_a_plain_value_matches_itself_and_not_its_wrapping(value):
    assert compare({"x": value}, {"x": value}) == (1.0, [])
    assert compare({"x": [value]}, {"x": value}).credit == 0


@pytest.mark.parametrize(
    ("matcher", "fault"),
    [
        ({"$any_of": "a"}, "must be a list"),
        ({"$any_of": [{"$regex": "("}]}, "not a regular expression"),
        ({"$approx": "3"}, "must be a number"),
        ({"$approx": 3, "$tolerance": -1}, "not negative"),
        ({"$any": True, "$regex": "a"}, "exactly one"),
        ({"$optional": True}, "exactly one"),
        ({"$any": True, "$tolerance": 1}, "does not take"),
        ({"$anyOf": [1]}, "did you mean"),
    ],
)
def test_a_malformed_matcher_is_named(matcher, fault):
    with pytest.raises(ValueError, match=rf"^a\[0\]\.b.*{fault}"):
        check_expected({"a": [{"b": matcher}]})


@seeded
@given(
    st.integers(1, 5).flatmap(
        lambda n: st.lists(
            st.lists(st.integers(0, 9), min_size=n, max_size=n), min_size=1, max_size=5
        )
    )
)
def test_the_assignment_is_the_best_of_all(weights):
    found = best_assignment(weights)
    wide = weights if len(weights) <= len(weights[0]) else list(zip(*weights, strict=True))
    choices = permutations(range(len(wide[0])), len(wide))
    best = max(sum(row[c] for row, c in zip(wide, columns, strict=True)) for columns in choices)
    assert sum(weights[r][c] for r, c in found) == best
    assert len({r for r, _ in found}) == len({c for _, c in found}) == len(wide)


def wants(*values):
    return [{"name": "f", "arguments": {"x": value}} for value in values]


def made(*values):
    return [ToolCall("f", {"x": value}) for value in values]


def test_pairing_is_not_greedy_and_keeps_to_names():
    assert pair([ToolCall("g"), *made(1, 2)], wants({"$any": True}, 1)) == [(1, 1), (2, 0)]
    assert pair(made(1, 1), wants(1)) == [(0, 0)]


def test_hundreds_of_calls_pair():
    expected = wants(*({"$approx": n} for n in range(150)))
    assert pair(made(*range(149, -1, -1)), expected) == [(i, 149 - i) for i in range(150)]
    assert pair(made(*range(2000, 0, -1)), wants(*range(1, 2001)))[0] == (0, 1999)


def test_pairing_survives_bad_and_slow_matchers(monkeypatch):
    monkeypatch.setattr(patterns, "REGEX_SECONDS", 0.01)
    expected = wants({"$regex": "("}, {"$regex": SLOW_PATTERN}, {"$any_of": 3}, "b")
    assert (1, 3) in pair(made(SLOW_TEXT, "b"), expected)


@pytest.mark.parametrize(
    ("value", "definition", "errors"),
    [
        (
            {"a": [1, "x"]},
            {"properties": {"a": {"items": {"type": "integer"}}}},
            ["a[1]: expected integer, got 'x'"],
        ),
        ("x", {"type": "INTEGER"}, ["expected integer, got 'x'"]),
        (None, {"type": "STRING", "enum": ["a"], "nullable": True}, []),
        (2, {"type": "INTEGER", "enum": ["1", "2"]}, []),
        (1, {"anyOf": [{"type": "string"}, {"type": "null"}]}, ["expected string or null, got 1"]),
        (
            "c",
            {"$ref": "#/$defs/A", "$defs": {"A": {"enum": ["a"]}}},
            ["expected one of 'a', got 'c'"],
        ),
        ({"b": 1}, {"additionalProperties": False}, ["b: the schema has no such property"]),
        ({"b": 1}, {"additionalProperties": False, "patternProperties": {"^b": {}}}, []),
        (
            0,
            {"minimum": 0, "exclusiveMinimum": True},
            ["0 is less than or equal to the minimum of 0"],
        ),
        (19.99, {"multipleOf": 0.01}, []),
        ([1, True], {"uniqueItems": True}, []),
        ([1, 1.0], {"uniqueItems": True}, ["expected no repeated items, got [1, 1.0]"]),
        ({}, {"required": "name", "type": "any", "enum": 3}, []),
        ("x", {"pattern": "("}, []),
        ("x", {"$ref": "#"}, []),
        ("x", {"not": {"$ref": "#/missing"}}, []),
        ({}, {"$ref": "#/missing", "required": ["a"]}, ["'a' is required"]),
    ],
)
def test_schemas_as_they_come(value, definition, errors):
    assert schema_errors(value, definition) == errors


def test_a_remote_reference_is_never_fetched():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        errors = schema_errors(1, {"$ref": f"http://127.0.0.1:{server.server_port}/schema"})
        server.shutdown()
    assert (errors, asked) == ([], [])


def test_a_slow_schema_times_out(monkeypatch):
    monkeypatch.setattr(patterns, "REGEX_SECONDS", 0.01)
    monkeypatch.setattr(schema, "SCHEMA_SECONDS", 0.2)
    draft = "http://json-schema.org/draft-07/schema#"
    with pytest.raises(TimeoutError):
        schema_errors([SLOW_TEXT], {"items": {"$schema": draft, "pattern": SLOW_PATTERN}})
    with pytest.raises(TimeoutError, match="checking the schema"):
        schema_errors(1, {"allOf": [{"$ref": "#"}, {"$ref": "#"}]})


NAMES = st.sampled_from(
    [
        *("type", "properties", "required", "items", "enum", "anyOf", "$ref", "$id", "default"),
        *("description", "format", "order_id", "id", "date", "amount", "", "_"),
    ]
)
PHRASES = st.lists(
    st.sampled_from(
        [
            *("my", "the", "order", "number", "is", "1234", "#", ",", ":", "?", "and", "İ", "\n"),
            *("0", "$5", "Friday", "2026-02-28", "string", "{", "of", "Paris", "'", "YYYY-MM-DD"),
        ]
    ),
    max_size=8,
).map(" ".join)
OBJECTS = st.dictionaries(NAMES, json_values(NAMES, PHRASES), max_size=4)


@settings(seeded, max_examples=100)
@given(PHRASES, OBJECTS, OBJECTS, OBJECTS)
def test_any_call_and_any_schema_get_a_verdict(said, arguments, properties, keywords):
    tools = [Tool("get_order", said, {"properties": properties, **keywords}), Tool("_")]
    fields = {"tools": tools, "messages": [Message("user", f"What is {said}")]}
    for evaluate in map(on_calls, map(builtin, ("function_choice", "parameter_extraction"))):
        outcome = evaluate([ToolCall("get_order", arguments)], **fields)
        assert isinstance(outcome, Score)
        assert 0 <= outcome.score <= 1
