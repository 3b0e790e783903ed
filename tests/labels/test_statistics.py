"""The statistics, against values worked out elsewhere, and their coverage in simulations."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore.labels.correction import Stratum, corrected_rate, worked_through
from spanscore.labels.kappa import Matrix, cohen, kappa_error, kappa_interval, krippendorff
from spanscore.labels.thresholds import best_threshold, tune
from spanscore.util.intervals import wilson

matrices = st.builds(Matrix, *[st.integers(0, 60)] * 4)
# The true pass rate, the share of faults caught, and the share of good work failed.
WORLDS = [(0.5, 0.8, 0.2), (0.8, 0.6, 0.05), (0.9, 0.9, 0.02), (0.7, 0.3, 0.3), (0.95, 0.5, 0.01)]
RUNS = 1000


def shares(good, caught, alarms):
    bad = 1 - good
    return Matrix(good * (1 - alarms), bad * (1 - caught), good * alarms, bad * caught)


@pytest.mark.parametrize(
    ("cells", "kappa"),
    [
        # Agreement of 0.7, where chance gives 0.5.
        ((20, 5, 10, 15), 0.4),
        # Both agree 0.6 of the time, where chance gives 0.54 and 0.46.
        ((45, 15, 25, 15), 0.06 / 0.46),
        ((25, 35, 5, 35), 0.14 / 0.54),
        ((7, 0, 0, 3), 1),
        ((0, 5, 5, 0), -1),
        # An evaluator that passes everything is right 95 times in 100, and worth nothing.
        ((95, 5, 0, 0), 0),
        ((10, 0, 0, 0), None),
        ((0, 0, 0, 10), None),
        ((0, 0, 0, 0), None),
    ],
)
def test_kappa(cells, kappa):
    assert Matrix(*cells).kappa == pytest.approx(kappa)
    assert (kappa_interval(Matrix(*cells)) is None) == (kappa is None)


@pytest.mark.parametrize("cells", [(20, 5, 10, 15), (80, 3, 12, 5), (4, 30, 25, 9)])
def test_kappas_standard_error_is_that_of_the_delta_method(cells):
    p = np.array(cells) / sum(cells)
    steps = np.eye(4) * 1e-6
    slope = np.array([(Matrix(*p + h).kappa - Matrix(*p - h).kappa) / 2e-6 for h in steps])
    variance = slope @ (np.diag(p) - np.outer(p, p)) @ slope / sum(cells)
    assert kappa_error(Matrix(*cells)) == pytest.approx(math.sqrt(variance), rel=1e-5)


@given(matrices)
def test_kappas_interval_holds_it_and_is_never_a_point(matrix):
    cells = [(True, True), (True, False), (False, True), (False, False)]
    pairs = [cell for cell, count in zip(cells, matrix, strict=True) for _ in range(count)]
    assert Matrix.of(pairs) == matrix
    assert cohen(pairs) == pytest.approx(matrix.kappa)
    if matrix.kappa is not None:
        low, high = kappa_interval(matrix)
        assert -1 <= low <= matrix.kappa <= high <= 1
        assert low < high


@pytest.mark.parametrize("labels", [20, 50, 300])
@pytest.mark.parametrize("world", WORLDS)
def test_kappas_interval_covers_the_truth(world, labels):
    truth = shares(*world)
    drawn = np.random.default_rng(0).multinomial(labels, truth, RUNS).tolist()
    intervals = [found for cells in drawn if (found := kappa_interval(Matrix(*cells)))]
    covered = np.mean([low <= truth.kappa <= high for low, high in intervals])
    assert covered >= 0.92
    assert labels < 300 or covered <= 0.985


def test_alpha_on_krippendorffs_example_of_four_observers_with_gaps():
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[value for value in unit if value != "."] for unit in zip(*observers, strict=True)]
    assert krippendorff(units) == pytest.approx(0.743, abs=5e-4)


def test_alpha_is_undefined_without_shared_cases_or_without_variety():
    assert krippendorff([]) is krippendorff([["a"], ["b"]]) is krippendorff([["a", "a"]]) is None
    assert krippendorff([["a", "a"], ["b", "b"]]) == 1


def test_the_corrected_rate_weighs_each_verdict_by_its_share_of_all_traces():
    passed, failed = Stratum(900, [1] * 16 + [0] * 4), Stratum(100, [1] * 5 + [0] * 15)
    estimate, low, high = corrected_rate(passed, failed)
    assert estimate == pytest.approx(0.9 * 0.8 + 0.1 * 0.25)
    assert low < estimate < high


def test_an_evaluator_that_passes_everything_leaves_wilsons_interval():
    found = corrected_rate(Stratum(1000, [1] * 40 + [0] * 10), Stratum(0, []))
    assert found == pytest.approx((0.8, *wilson(40, 50)))


def test_a_verdict_with_no_label_may_be_wrong_throughout():
    _, _, high = corrected_rate(Stratum(600, [1] * 30), Stratum(400, []))
    assert high == 1


@pytest.mark.parametrize("labels", [10, 50, 300])
@pytest.mark.parametrize("world", WORLDS)
def test_the_corrected_rate_is_unbiased_and_its_interval_covers_the_truth(world, labels):
    rng, found = np.random.default_rng(0), []
    for _ in range(RUNS):
        a, b, c, d = sample = rng.multinomial(labels, shares(*world))
        traffic = (sample + rng.multinomial(5000 - labels, shares(*world))).tolist()
        passed = Stratum(sum(traffic[:2]), [1] * a + [0] * b)
        found.append(corrected_rate(passed, Stratum(sum(traffic[2:]), [1] * c + [0] * d)))
    estimates, lows, highs = np.array(found).T
    covered = np.mean((lows <= world[0]) & (world[0] <= highs))
    assert covered >= 0.92
    assert labels < 300 or covered <= 0.985
    assert estimates.mean() == pytest.approx(world[0], abs=0.02 if labels < 50 else 0.005)


def test_a_good_evaluator_narrows_the_interval():
    _, low, high = corrected_rate(Stratum(5000, [1] * 98 + [0] * 2), Stratum(5000, [0] * 100))
    plain = wilson(98, 200)
    assert high - low < (plain[1] - plain[0]) / 2


@pytest.mark.parametrize(
    ("answered", "reached"),
    [("abcde", "abcde"), ("abcdf", "abcdef"), ("abcj", "abc"), ("bdfhj", ""), ("", "")],
)
def test_labels_count_as_random_only_while_few_are_skipped(answered, reached):
    assert worked_through("abcdefghij", set(answered)) == reached


def test_the_best_threshold_is_a_round_number_between_the_verdicts():
    tuned = tune([(score / 100, score > 60) for score in [*range(40, 59), *range(63, 90)]])
    assert (tuned.threshold, tuned.held_out.kappa) == (0.6, 1)


@given(st.lists(st.tuples(st.integers(0, 12).map(lambda n: n / 7), st.booleans()), min_size=1))
def test_no_cut_between_two_scores_beats_the_best_threshold(points):
    def kappa(cut):
        return Matrix.of((score >= cut, passed) for score, passed in points).kappa or 0

    best = kappa(best_threshold(Counter(points)))
    assert all(kappa(cut) <= best + 1e-9 for cut in sorted({score for score, _ in points})[1:])


def test_cross_validation_finds_nothing_in_noise():
    rng, fitted, held_out = random.Random(0), [], []
    for _ in range(100):
        points = [(rng.random(), rng.random() < 0.5) for _ in range(40)]
        tuned = tune(points)
        fitted.append(Matrix.of((s >= tuned.threshold, passed) for s, passed in points).kappa)
        held_out.append(tuned.held_out.kappa)
    assert np.mean(fitted) > 0.15
    assert abs(np.mean(held_out)) < 0.05


@pytest.mark.parametrize(
    "points",
    [[], [(0.9, True)] * 30 + [(0.1, False)] * 4, [(1.0, True)] * 9 + [(1.0, False)] * 9],
    ids=["none", "four fails", "one score"],
)
def test_no_threshold_is_offered_without_grounds(points):
    assert tune(points) is None
