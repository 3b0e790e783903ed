import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore import compare, evaluate
from spanscore.comparisons.significance import interval, p_value


def run(scores, order=None, **options):
    rows = [{"data": index} for index in order or range(len(scores))]
    evaluators = {"s": lambda output: float(output)}
    return evaluate(rows, scores.__getitem__, evaluators, store=False, **options)


def test_17_of_20_against_18_is_no_evidence_of_a_change():
    comparison = compare(run("000" + "1" * 17), run("00" + "1" * 18, order=range(19, -1, -1)))
    difference = comparison.differences["s"]
    assert str(difference).startswith("no evidence of a change (0.85 to 0.90, +0.05, ")
    assert [(flip.after.data, flip.improved) for flip in difference.flips] == [(2, True)]
    assert difference.interval[0] < 0 < difference.interval[1]
    assert comparison.regressions == []


def test_a_real_regression_is_found_and_an_improvement_is_none():
    good, bad = run("1" * 20), run("0" * 7 + "1" * 13)
    difference = compare(good, bad).differences["s"]
    assert (difference.verdict, difference.p_value) == ("worse", 2 / 2**7)
    assert difference.interval[1] < 0
    assert len(compare(good, bad).regressions) == 1
    assert compare(bad, good).regressions == []


def test_repeats_of_one_flipped_row_are_one_observation():
    difference = compare(run("111", repeats=10), run("011", repeats=10)).differences["s"]
    assert (difference.rows, difference.p_value) == (3, 1)


def test_what_cannot_be_compared_does_not_pass():
    assert "1 newly failed" in compare(run("111"), run("11x")).regressions[0]
    apart = compare(run("11", order=[0]), run("11", order=[1]))
    assert (apart.only_before, apart.only_after, len(apart.regressions)) == (1, 1, 1)
    silent = compare(run("111"), run(["1", "1", None]))
    assert "returns None for 1 of 3 rows" in silent.regressions[0]


@given(st.lists(st.integers(-4, 4), max_size=8))
def test_the_p_value_is_the_share_of_sign_flips_as_extreme(differences):
    sums = [sum(signed) for signed in itertools.product(*((d, -d) for d in differences))]
    share = sum(abs(total) >= abs(sum(differences)) for total in sums) / len(sums)
    assert p_value([d / 3 for d in differences]) == pytest.approx(share)


def test_false_alarms_and_coverage_hold_in_simulation():
    rng = random.Random(0)

    def changes(rise, fall):
        return rng.choices((1, -1, 0), (rise, fall, 1 - rise - fall), k=40)

    assert sum(p_value(changes(0.1, 0.1)) < 0.05 for _ in range(500)) <= 25
    ends = [interval(changes(0.05, 0.2), 1) for _ in range(500)]
    assert sum(low <= -0.15 <= high for low, high in ends) >= 465
