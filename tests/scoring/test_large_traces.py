"""Traces that are read apart from the rest, and those beyond the limits."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from spanscore.scoring.repeated_values import RepeatedValues
from spanscore.storage import trace_sizes
from support.process import eventually
from support.spans import STATUS, TRACK, agent, id_of, llm, retriever, tool, trace

STEPS = [llm(STATUS), tool(STATUS), llm(TRACK), retriever("parcels", ["They take two days."])]
FILLER = [{}] * trace_sizes.LARGE_SPANS


def rows(collector, columns, view, spans):
    query = f"SELECT {columns} FROM {view} WHERE trace_id = '{id_of(spans)}' ORDER BY ALL"
    return collector.queries.run(query).rows


def run(*filler):
    return trace(agent(tool_calls=[STATUS]) | {"kinds": True}, *STEPS, *filler)


def test_a_large_trace_is_scored_as_a_small_one_is_and_again_after_a_late_span(collector):
    small, (late, *large) = run(), run(*FILLER)
    collector.scored(small, large)
    assert rows(collector, "span_count", "traces", large) == [[len(large)]]
    collector.scored([late])
    for columns, view in (
        ("name, status, score, explanation", "scores"),
        ("name, arguments, result", "tool_calls"),
        ("content", "documents"),
    ):
        assert [] != rows(collector, columns, view, large) == rows(collector, columns, view, small)
    assert ["kinds", "scored"] in rows(collector, "name, status", "scores", large)


def test_a_large_trace_in_a_slow_lane_holds_up_only_other_large_ones(collector, tmp_path):
    def waiting(name, *filler):
        return trace(agent(str(tmp_path / name), tool_calls=[]) | {"waits": True}, *filler)

    def is_scored(spans):
        return ["waits", True] in rows(collector, "name, passed", "scores", spans)

    first, second, small = waiting("go", *FILLER), waiting("", *FILLER), waiting("")
    with ThreadPoolExecutor(3) as threads:
        for spans in (first, second, small):
            flush = threads.submit(collector.scored, spans)
            eventually(lambda spans=spans: rows(collector, "name", "traces", spans))
        eventually(lambda: is_scored(small))
        assert not is_scored(first)
        (tmp_path / "go").touch()
        flush.result()
    assert is_scored(first) and is_scored(second)


@pytest.mark.parametrize("limit", ["MAX_SPANS", "MAX_RESULT_BYTES", "MAX_DISTINCT_BYTES"])
def test_an_oversized_trace_is_listed_and_says_why_it_has_no_score(collector, monkeypatch, limit):
    monkeypatch.setattr(trace_sizes, limit, 100)
    collector.scored(spans := run(*FILLER))
    assert rows(collector, "span_count", "traces", spans) == [[len(spans)]]
    [[status, why]] = rows(collector, "DISTINCT status, explanation", "scores", spans)
    assert status == "skipped" and "50,000 spans" in why


def test_a_repeated_value_is_kept_and_counted_once(monkeypatch):
    monkeypatch.setattr(trace_sizes, "MAX_DISTINCT_BYTES", 10_000)
    values = RepeatedValues()
    spans = [{"history": [f"{7:5000}", "", 1.5, None]} for _ in range(20)]
    kept = [values.shared(span) for span in spans]
    assert kept == spans and len({id(span["history"][0]) for span in kept}) == 1
    with pytest.raises(trace_sizes.TooLarge):
        values.shared(f"{8:5000}")
