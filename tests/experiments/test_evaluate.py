import asyncio
import random
import sys
import threading
from functools import partial
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

import spanscore
from spanscore.evaluators import builtin
from spanscore.experiments.evaluation import ROWS_AT_ONCE
from spanscore.traces.outcomes import Failed, Skipped

evaluate = partial(spanscore.evaluate, store=False)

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
        (DATA, async_right, "evaluators must name"),
        (DATA, {"odd": lambda a, b, c: 1}, "evaluator 'odd': the parameter 'c'"),
    ],
)
def test_mistakes_are_raised_before_anything_runs(data, evaluators, message):
    calls = []
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(data, calls.append, evaluators)
    assert calls == []


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"expected": {"tool_calls": "refund"}}, {}, r"data\[0\]: expected tool_calls"),
        ({"expected": {"tools": []}}, {}, "expected takes the keys"),
        ({"metadata": "hard"}, {}, "metadata must be a dict"),
        ({}, {"repeats": 0}, "repeats"),
        ({}, {"timeout": -1}, "timeout"),
        ({}, {"concurrency": 4}, "Did you mean concurrency_limit"),
        ({}, {"resume": True}, "cannot be resumed"),
        ({}, {"evaluators": ["exact_mach"]}, "Did you mean exact_match"),
    ],
)
def test_bad_options_are_named(row, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate([DATA[0] | row], capital, **{"evaluators": RIGHT} | options)


def test_a_call_written_for_laminar_works():
    points = [SimpleNamespace(**row, metadata={}) for row in DATA]

    async def notebook():
        return await evaluate(points, capital, RIGHT, "a name", "a group", project_api_key="x")

    result = asyncio.run(notebook())
    assert (result.name, result.group_name) == ("a name", "a group")
    assert dict(result) == {
        "average_scores": {"right": 1.0},
        "evaluation_id": result.experiment_id,
        "project_id": None,
        "url": None,
        "error_message": None,
    }


@pytest.mark.parametrize(
    ("evaluator", "target"),
    [
        (lambda said, wanted: (said, wanted) == ("out", "t"), "t"),
        (lambda said, wanted=None: wanted == "t", "t"),
        (lambda said, wanted=None: wanted is None, None),
        (lambda said, limit=3: limit == 3, "t"),
        (lambda target, output: (output, target) == ("out", "t"), "t"),
        (lambda said: said == "out", None),
        (lambda said, *args, **kwargs: said == "out", None),
        (lambda *args, **kwargs: args == ("out", "t"), "t"),
        (lambda *args, **kwargs: args[0] == "out", None),
        (lambda **kwargs: kwargs == {"output": "out", "target": "t"}, "t"),
    ],
)
def test_what_a_plain_evaluator_is_given(evaluator, target):
    result = evaluate([{"data": 1, "target": target}], lambda _: "out", {"it": evaluator})
    assert result.average_scores == {"it": 1}


def test_a_list_mixes_functions_and_built_ins_and_loses_none():
    evaluators = [async_right, "exact_match", builtin("length", max=4)]
    evaluators += [{"evaluator": "length", "max": 9}, lambda output: 0]
    assert evaluate(DATA, capital, evaluators).average_scores == {
        "async_right": 1,
        "exact_match": 1,
        "length": 0.5,
        "length_2": 1,
        "score": 0,
    }


class Reply(BaseModel):
    answer: str
    page: int = 7


def chat(answer):
    return [{"role": "user", "content": "Lima or Quito?"}, {"role": "assistant", "content": answer}]


@pytest.mark.parametrize(
    ("reply", "truth"),
    [
        (chat, {"target": "Lima"}),
        (lambda answer: {"messages": chat(answer)}, {"target": {"capital": "Lima"}}),
        (lambda answer: {"answer": answer, "sources": ["Lima"]}, {"expected": "Lima"}),
        (lambda answer: Reply(answer=answer), {"target": ["Lima", "Lima, Peru"]}),
        (lambda answer: Reply(answer=answer), {"target": {"answer": "Lima", "page": 7}}),
        (lambda answer: Reply(answer=answer), {"target": Reply(answer="Lima")}),
        (lambda answer: {"text": "a", "to": answer}, {"target": '{"text": "a", "to": "Lima"}'}),
    ],
)
def test_built_ins_weigh_the_answer_and_not_what_surrounds_it(reply, truth):
    rows = [{"data": answer, **truth} for answer in ("Lima", "Quito")]
    result = evaluate(rows, reply, ["exact_match"])
    assert [row.status for row in result.rows] == ["passed", "wrong"]


def test_a_check_of_form_reads_the_whole_output():
    result = evaluate([{"data": "Lima"}], lambda answer: Reply(answer=answer), ["valid_json"])
    assert result.average_scores == {"valid_json": 1}


def test_a_dict_gives_several_scores_and_a_failure_counts_against_each():
    def both(output):
        return {"even": output % 2 == 0, "inverse": 1 / output, "unknown": None, "one": 0}

    evaluators = {"both": both, "one": lambda output: (1, "Always.")}
    result = evaluate([{"data": n} for n in (0, 1, 2)], lambda n: n, evaluators)
    assert str(result).splitlines() == [
        "even: 0.50 (2 scored, 1 failed)",
        "inverse: 0.75 (2 scored, 1 failed)",
        "unknown: no score (0 scored, 2 skipped, 1 failed)",
        "both.one: 0.00 (2 scored, 1 failed)",
        "one: 1.00 (3 scored)",
    ]
    assert result.rows[0].outcomes["one"].explanation == "Always."


def test_sync_code_stays_in_the_callers_thread_and_keeps_its_random_numbers():
    random.seed(1)
    wanted = [random.random(), random.random()]
    random.seed(1)
    here = threading.get_ident()
    evaluators = {"here": lambda output: output[0] == threading.get_ident() == here}
    result = evaluate(DATA, lambda _: (threading.get_ident(), random.random()), evaluators)
    assert result.average_scores == {"here": 1}
    assert [row.output[1] for row in result.rows] == wanted


def test_sync_rows_overlap_when_asked_to():
    together = threading.Barrier(3, timeout=30)
    rows, anything = [{"data": n} for n in range(6)], {"any": lambda output: True}
    result = evaluate(rows, lambda n: (n, together.wait()), anything, concurrency_limit=3)
    assert [row.output[0] for row in result.rows] == list(range(6))


def test_a_slow_sync_evaluator_does_not_block_async_rows():
    scoring, answered = threading.Event(), threading.Event()

    async def executor(n):
        if n:
            await asyncio.to_thread(scoring.wait, 30)
            answered.set()
        return n

    def slow(output):
        scoring.set()
        return answered.wait(30)

    assert evaluate([{"data": 0}, {"data": 1}], executor, {"s": slow}).average_scores == {"s": 1}


def test_only_what_hangs_times_out():
    released = threading.Event()

    def blocks(n):
        return released.wait() if n else "quick"

    async def waits(n):
        return await asyncio.to_thread(released.wait) if n else "quick"

    evaluators = {"fine": lambda output: True, "stuck": lambda output: released.wait()}
    results = [
        evaluate([{"data": 1}, {"data": 0}], f, evaluators, concurrency_limit=2, timeout=0.5)
        for f in (blocks, waits)
    ]
    released.set()
    for hung, quick in (result.rows for result in results):
        assert hung.error == "The executor timed out after 0.5 s."
        assert quick.outcomes["fine"].passed
        assert quick.outcomes["stuck"] == Failed("The evaluator timed out after 0.5 s.")


@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
@pytest.mark.parametrize("error", [SystemExit, asyncio.CancelledError, StopIteration, TimeoutError])
def test_no_error_of_one_row_ends_the_run(error, options):
    def executor(n):
        if n:
            raise error
        return n

    result = evaluate([{"data": 1}, {"data": 0}], executor, {"a": lambda output: 1}, **options)
    assert [row.status for row in result.rows] == ["failed", "passed"]
    assert result.rows[0].error.startswith("The executor raised")


def test_an_inner_task_fails_only_its_row_and_gives_the_cause():
    async def step(n):
        return sys.exit(3) if n == 2 else 1 / n

    async def executor(n):
        async with asyncio.TaskGroup() as group:
            return group.create_task(step(n))

    result = evaluate([{"data": n} for n in range(3)], executor, {"a": lambda output: 1})
    assert [row.error for row in result.rows] == [
        "The executor raised ZeroDivisionError: division by zero",
        None,
        "The executor raised SystemExit: 3",
    ]


def test_an_interruption_stops_the_other_rows_and_reaches_the_caller():
    cancelled = []

    async def executor(n):
        if n:
            raise KeyboardInterrupt
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(n)

    with pytest.raises(KeyboardInterrupt):
        evaluate([{"data": 0}, {"data": 1}], executor, {"a": lambda output: 1})
    assert cancelled == [0]


def test_repeats_get_fresh_data_and_do_not_narrow_the_interval():
    def count(messages):
        messages.append("reply")
        return len(messages)

    def summary(repeats):
        rows = [{"data": [], "target": target} for target in (1, 1, 1, 2)]
        return evaluate(rows, count, ["exact_match"], repeats=repeats).summaries["exact_match"]

    assert (summary(5).passed, summary(5).scored) == (15, 20)
    assert summary(5).interval == pytest.approx(summary(1).interval)


def test_a_streamed_answer_is_joined():
    def stream(data):
        yield from capital(data)

    async def async_stream(data):
        for letter in capital(data):
            yield letter

    for executor in (stream, async_stream):
        assert evaluate(DATA, executor, RIGHT).average_scores == {"right": 1}


@pytest.mark.parametrize(
    ("answers", "arguments", "complaint"),
    [
        ("aaab", {"exact_match": 0.75}, None),
        ("aaab", {"exact_match": 0.8}, "exact_match is 0.75, under 0.8.\n  Row 4, 3: Expected 'a'"),
        ("aaab", {}, "1 of 4 rows did not pass"),
        ("aaa", {"exact_match": 0.5}, "1 of 4 rows failed"),
        (["a", "a", "a", None], {"exact_match": 0.5}, "1 of 4 rows had no output"),
    ],
)
def test_the_assertion(answers, arguments, complaint):
    rows = [{"data": n, "target": "a"} for n in range(4)]
    result = evaluate(rows, lambda n: answers[n], ["exact_match"])
    if complaint is None:
        assert result.assert_passed(**arguments) is result
    else:
        with pytest.raises(AssertionError, match=complaint):
            result.assert_passed(**arguments)


def test_nothing_scored_and_a_missing_judge_pass_no_gate():
    with pytest.raises(AssertionError, match="No row was scored"):
        evaluate([{"data": 1}], str, ["exact_match"]).assert_passed(0)
    with pytest.raises(AssertionError, match="clear lacked its model"):
        evaluate(DATA, capital, RIGHT | {"clear": "clarity"}).assert_passed(0.5)
    with pytest.raises(ValueError, match="Did you mean right"):
        evaluate(DATA, capital, RIGHT).assert_passed(rigt=0.5)


def test_letter_case_does_not_split_a_group():
    rows = [{"data": "x", "metadata": {"Topic": topic}} for topic in ("Tax", "TAX", "pay")]
    result = spanscore.evaluate(rows, str, {"any": lambda output: True}, store=False)
    assert {t: each["any"].scored for t, each in result.by("topic").items()} == {"Tax": 2, "pay": 1}
