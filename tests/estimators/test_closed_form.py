"""The closed-form estimators on ordinary numbers."""

import math
from unittest import mock

import numpy as np
import pytest

from iwstats import estimators
from iwstats._kernels import wide

import twins

NAMES = ["weighted", "unweighted", "self_normalized", "truncated", "control_variate"]
each_name = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(autouse=True)
def fast_path_only():
    """The wide numbers would hide a fault in the fast kernels, at a hundred times the cost."""
    with mock.patch.object(wide, "complete", side_effect=AssertionError("left the fast path")):
        yield


def data(*shape):
    rng = np.random.default_rng(shape)
    return rng.normal(3, 2, shape), rng.lognormal(0, 2, shape)


@pytest.mark.parametrize(
    ("name", "loss", "weights", "expected"),
    [
        ("weighted", [0, 0, 6], [1, 1, 4], 8),
        ("unweighted", [0, 0, 6], [1, 1, 4], 2),
        ("unweighted", [0, 0, -6], [1, 1, 4], -2),
        ("self_normalized", [0, 0, 6], [1, 1, 4], 4),
        ("truncated", [0, 0, 6], [1, 1, 4], 4 * math.sqrt(3)),
        ("truncated", [4, 0, 0, 2], [1, 1, 1, 9], 4),
        # The line through (1, 0), (2, 6) and (3, 18), read at w = 1.
        ("control_variate", [0, 3, 6], [1, 2, 3], -1),
        ("control_variate", [0, 3, 6], [0.1, 0.1, 0.1], 0.3),
        ("control_variate", [5], [3], 15),
        ("weighted", [1, -1], [3, 3], 0),
    ],
)
def test_values_worked_by_hand(name, loss, weights, expected):
    assert getattr(estimators, name)(loss, weights) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("folds", [[[0], [1], [2]], [[0, 1], [2]], [[2, 0], [1]], [[1, 2, 0]]])
def test_folds_pool_to_the_same_estimates(folds):
    loss, weights = np.array([0, 0, 6]), np.array([1, 1, 4])
    plain = [estimators.weighted(loss[fold], weights[fold]) for fold in folds]
    ratios = [estimators.self_normalized(loss[fold], weights[fold]) for fold in folds]
    assert estimators.self_normalized(plain, [len(fold) for fold in folds]) == 8
    assert estimators.self_normalized(ratios, [weights[fold].sum() for fold in folds]) == 4


@each_name
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 8, 9])
def test_each_unrolled_size_matches_the_twin(name, n):
    loss, weights = data(5, n)
    function, expected = getattr(estimators, name), getattr(twins, name)(loss, weights)
    np.testing.assert_allclose(function(loss, weights), expected, 1e-11)
    np.testing.assert_allclose(function(loss, np.log(weights), log=True), expected, 1e-11)


@each_name
def test_rows_of_several_blocks_match_the_twin(name):
    loss, weights = data(2, 20_003)
    np.testing.assert_allclose(
        getattr(estimators, name)(loss, weights), getattr(twins, name)(loss, weights), 1e-12
    )


@each_name
@pytest.mark.parametrize("n", [3, 10_001])
def test_no_loss_gives_no_risk(name, n):
    assert getattr(estimators, name)(np.zeros(n), data(n)[1]) == 0


@each_name
def test_a_log_weight_of_minus_infinity_drops_its_row(name):
    function = getattr(estimators, name)
    assert function([1, 2, 5], [0, -math.inf, 0], log=True) == function([1, 2, 5], [1, 0, 1])


@pytest.mark.parametrize("shift", [-2000, 0, 2000])
def test_scale_free_results_ignore_a_shift_of_each_data_sets_log_weights(shift):
    logs = np.log([[1, 1, 4], [1, 1, 4]]) + np.array([[shift], [-shift]])
    assert estimators.self_normalized([[0, 0, 6]] * 2, logs, log=True) == pytest.approx([4, 4])
    assert estimators.effective_sample_size(logs, log=True) == pytest.approx([2, 2])


def test_the_effective_size_counts_the_rows_that_matter():
    weights = [[3, 3, 3], [1, 1, 4], [0, 7, 0], [0, 2, 2]]
    assert estimators.effective_sample_size(weights).tolist() == [3, 2, 1, 2]


def test_a_long_sum_keeps_its_digits():
    # Added one by one, this many tenths are wrong in the twelfth digit.
    tenths = np.full(2**17, 0.1)
    assert estimators.unweighted(tenths) == pytest.approx(0.1, rel=3e-13, abs=0)


def test_a_weight_that_underflows_is_no_error_and_adds_nothing_to_the_effective_size():
    with np.errstate(all="raise"):
        assert estimators.effective_sample_size([0, -800, 0], log=True) == 2


@each_name
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_weights_far_from_one_stay_on_the_fast_path(name, scale):
    loss, weights = data(5)
    expected = getattr(twins, name)(loss, weights * scale)
    assert getattr(estimators, name)(loss, weights * scale) == pytest.approx(expected, 1e-12, 0)
