import asyncio

import pytest

from spanscore.evaluators import builtin
from spanscore.experiments import evaluate
from spanscore.experiments.evaluation import ROWS_AT_ONCE
from spanscore.traces.outcomes import Failed, Skipped

CAPITALS = {"Canada": "Ottawa", "Peru": "Lima"}
DATA = [{"data": {"country": name}, "target": {"capital": city}} for name, city in CAPITALS.items()]
RIGHT = {"right": lambda output, target: output == target["capital"]}


def capital(data):
    return CAPITALS[data["country"]]


async def async_capital(data):
    await asyncio.sleep(0)
    return capital(data)


async def async_right(answer, expected):
    return answer == expected["capital"]


@pytest.mark.parametrize("executor", [capital, async_capital, lambda data: async_capital(data)])
def test_sync_and_async_inside_and_outside_a_loop(executor):
    def scores():
        return evaluate(DATA, executor, {**RIGHT, "async": async_right}).average_scores

    async def notebook():
        return scores()

    assert scores() == asyncio.run(notebook()) == {"right": 1.0, "async": 1.0}


def test_a_sync_executor_may_run_its_own_loop():
    result = evaluate(DATA, lambda data: asyncio.run(async_capital(data)), RIGHT)
    assert result.average_scores == {"right": 1.0}


def test_a_raising_evaluator_is_counted_beside_the_mean():
    result = evaluate(DATA, capital, {"right": lambda output: {"Ottawa": 1}[output]})
    assert str(result) == "right: 1.00 (1 scored, 1 failed)"


@pytest.mark.parametrize("executor", [capital, async_capital])
def test_a_raising_executor_fails_only_its_row(executor):
    result = evaluate([DATA[0], {"data": {"country": "Oz"}}, DATA[1]], executor, RIGHT)
    assert [row.output for row in result.rows] == ["Ottawa", None, "Lima"]
    assert result.rows[1].outcomes == {"right": Failed("The executor raised KeyError: 'Oz'")}
    assert str(result) == "right: 1.00 (2 scored, 1 failed)"


def test_no_scored_row_is_no_mean():
    result = evaluate([{"data": {"country": "Peru"}}], capital, RIGHT)
    assert result.average_scores == evaluate([], capital, RIGHT).average_scores == {"right": None}
    assert result.rows[0].outcomes["right"] == Skipped("The row has no target.")
    assert str(result) == "right: no score (0 scored, 1 skipped)"


def test_data_is_the_input_and_built_in_evaluators_work():
    rows = ({"data": "What was the revenue?", "target": value} for value in ("$394B", "$349B"))
    evaluators = {
        "asked": lambda input: input.endswith("?"),
        "right": builtin("answer_correctness"),
    }
    result = evaluate(rows, lambda _: "$394.3 billion", evaluators)
    assert result.average_scores == {"asked": 1.0, "right": 0.5}


def test_async_rows_overlap_up_to_a_limit():
    running = []

    async def count(data):
        running.append(data)
        await asyncio.sleep(0)
        seen = len(running)
        running.remove(data)
        return seen

    result = evaluate([{"data": i} for i in range(30)], count, {"any": lambda output: True})
    assert max(row.output for row in result.rows) == ROWS_AT_ONCE


@pytest.mark.parametrize(
    ("data", "evaluators", "message"),
    [
        ([DATA[0], {"input": 1}], RIGHT, r"data\[1\] must be"),
        (DATA, [async_right], "evaluators must name"),
        (DATA, {"odd": lambda a, b, c: 1}, "evaluator 'odd': the parameter 'c'"),
    ],
)
def test_mistakes_are_raised_before_anything_runs(data, evaluators, message):
    calls = []
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(data, calls.append, evaluators)
    assert calls == []
