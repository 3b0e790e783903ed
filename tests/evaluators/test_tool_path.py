from itertools import permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators.tool_path import tool_path
from spanscore.traces.model import Expected, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Skipped


def calls(turns):
    """A space parts the turns: in "AB C", A and B are made at once."""
    return [ToolCall(name, {}, span_id=str(i)) for i, t in enumerate(turns.split()) for name in t]


def score(made, expected, **options):
    trace = Trace(expected=Expected(tool_calls=[{"name": name} for name in expected]))
    return tool_path(**options)(calls(made), "the expected answer", trace=trace)


@pytest.mark.parametrize(
    ("made", "expected", "passes"),
    [
        # exact; in order with extras; any order; any order with extras
        ("A B", "AB", [True, True, True, True]),
        ("BA", "AB", [True, True, True, True]),
        ("B A", "AB", [False, False, True, True]),
        ("A C B", "AB", [False, True, False, True]),
        ("B A B", "AB", [False, True, False, True]),
        ("A", "AB", [False, False, False, False]),
        ("A", "AA", [False, False, False, False]),
        ("", "", [True, True, True, True]),
        ("A", "", [False, True, False, True]),
    ],
)
def test_modes(made, expected, passes):
    modes = product(["in_order", "any_order"], ["forbid", "allow"])
    assert [score(made, expected, order=o, extras=e).passed for o, e in modes] == passes


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.text("ABC", min_size=1, max_size=3), max_size=3),
    st.text("ABC", min_size=1, max_size=6),
)
def test_order_is_the_best_over_every_arrangement_of_each_turn(turns, expected):
    def common(a, b):
        if not a or not b:
            return 0
        return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))

    arrangements = {sum(parts, ()) for parts in product(*map(permutations, turns))}
    best = max(common(arranged, expected) for arranged in arrangements)
    assert score(" ".join(turns), expected, extras="allow").score == best / len(expected)


def test_the_explanation_lists_what_differs():
    result = score("B A C", "ABD")
    assert result.score == 0.25
    for part in ("Expected A → B → D; made B → A → C", "Missing: D", "Out of order", "Extra: C"):
        assert part in result.explanation


def test_ignored_tools_count_on_neither_side():
    assert score("T A T B", "ABT", ignore=["T"]).passed


def test_arguments_match_unless_ignored():
    made, target = [ToolCall("A", {"x": 1})], [{"name": "A", "arguments": {"x": 2}}]
    assert "x: expected 2, got 1" in tool_path()(made, target).explanation
    assert tool_path(arguments="ignore")(made, target).passed
    assert not tool_path()(made, []).passed
    assert isinstance(tool_path()(made, [{"arguments": {}}]), Failed)


def test_a_loop_fails_but_polling_does_not():
    stuck = [ToolCall("job", {"id": 1}, result="queued")] * 4
    result = tool_path()(stuck)
    assert (result.score, result.passed) == (0.25, False)
    assert "4 times" in result.explanation
    assert tool_path(max_repeats=4)(stuck).passed
    assert tool_path()([ToolCall("job", {"id": 1}, result=f"{n}%") for n in range(4)]).passed


def test_repeated_failures_count_by_turn():
    def failing(*turns):
        return [ToolCall("pay", {"n": n}, error="declined", span_id=t) for n, t in enumerate(turns)]

    assert "failed 3 times in a row: declined" in tool_path()(failing("a", "b", "c")).explanation
    assert tool_path()(failing("a", "b")).passed
    assert tool_path()(failing("a", "a", "a")).passed


def test_steps_are_held_against_the_shortest_run():
    long = tool_path()(calls("A B C D E"), trace=Trace(fewest_calls=2))
    assert (long.score, long.passed, long.metrics) == (0.4, False, {"convergence": 0.4})
    assert tool_path()(calls("A B C"), trace=Trace(fewest_calls=2)).passed


def test_no_calls_and_no_reference_is_skipped():
    assert isinstance(tool_path()([], ["an answer"]), Skipped)


@pytest.mark.parametrize(
    "options", [{"order": "x"}, {"extras": True}, {"ignore": "think"}, {"max_repeats": 0}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tool_path(**options)
