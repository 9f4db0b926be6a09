"""Pareto smoothing against arviz-stats, and where arviz-stats gives up."""

import math

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from iwstats.estimators import pareto_k, pareto_smooth, pareto_smoothed, weighted
from iwstats.estimators.table import OURS

import twins

LARGEST = np.finfo(float).max
FEW_ROWS = "a tail fit needs at least 25 rows"
TIED = "too few weights stand above the rest: they are equal or clipped"
CLIPPED = "the largest weights are equal, as after clipping"


def sample(n, k=0.6):
    return stats.genpareto.rvs(k, loc=0.1, size=n, random_state=n)


# Releases of arviz-stats differ on whether a tail of five, from 25 to 29 rows, can be fitted.
@pytest.mark.parametrize("n", [30, 31, 34, 45, 100, 230, 1000])
@pytest.mark.parametrize("k", [-0.8, 0.3, 1.5])
def test_smoothing_matches_arviz(n, k):
    loss, weights = np.cos(np.arange(n)) + 2, sample(n, k)
    # arviz-stats takes minus the log weights, and normalises what it returns.
    logs, shape = array_stats.psislw(-np.log(weights))
    theirs = np.exp(logs) * (weights.min() / np.exp(logs).min())
    ours = pareto_smooth(weights)
    assert (ours.k, ours.reason) == (pytest.approx(shape, abs=1e-11), None)
    assert pareto_k(weights) == ours.k
    np.testing.assert_allclose(ours.weights, theirs, 1e-11)
    assert pareto_smoothed(loss, weights) == pytest.approx(np.mean(loss * theirs), rel=1e-11)


@pytest.mark.parametrize("n", [25, 26])
@pytest.mark.parametrize("k", [-0.8, 0.3, 1.5])
def test_a_tail_of_five_matches_the_twin(n, k):
    ours, (smoothed, shape) = pareto_smooth(sample(n, k)), twins.pareto_smooth(sample(n, k))
    assert (ours.k, ours.reason) == (pytest.approx(float(shape), abs=1e-11), None)
    np.testing.assert_allclose(ours.weights, smoothed, 1e-11)


@pytest.mark.parametrize("order", [1, -1])
def test_sorted_weights_are_selected_alike(order):
    weights = np.sort(sample(700))[::order]
    np.testing.assert_allclose(pareto_smooth(weights).weights, twins.pareto_smooth(weights)[0])


def test_weights_that_differ_in_their_last_bits_are_told_apart():
    steps = np.r_[np.arange(26.0), 30, 40, 70, 150]
    for shift in range(4):
        assert pareto_k(1 + (steps + shift) * 2.0**-52) == pytest.approx(pareto_k(steps))
    for weights in (steps, np.r_[np.zeros(25), 1, 2, 4, 9, 20]):
        assert pareto_k(weights * 5e-324) == pytest.approx(pareto_k(weights))


@pytest.mark.parametrize("largest", [1e-300, 1e-20, 7, 1e150, LARGEST])
def test_smoothed_weights_stay_on_the_inputs_scale(largest):
    weights = sample(40) / sample(40).max()
    plain, scaled = pareto_smooth(weights), pareto_smooth(weights * largest)
    assert scaled.k == pytest.approx(plain.k, rel=1e-11)
    np.testing.assert_allclose(scaled.weights, plain.weights * largest, 1e-11)


def test_log_weights_are_smoothed_in_logs():
    weights = sample(25)
    plain, shifts = pareto_smooth(weights), np.array([[-2000], [0], [2000]])
    logs = np.log(weights) + shifts
    result = pareto_smooth(logs, log=True)
    np.testing.assert_allclose([result.k, pareto_k(logs, log=True)], plain.k, 1e-10)
    np.testing.assert_allclose(result.weights - shifts, np.log([plain.weights] * 3), 0, 1e-10)
    body = np.argsort(weights)[:20]
    np.testing.assert_array_equal(result.weights[:, body], logs[:, body])
    loss = np.arange(25)
    assert pareto_smoothed(loss, logs[1], log=True) == pytest.approx(weighted(loss, plain.weights))


@pytest.mark.parametrize("shift", [-4e18, 4e18])
def test_log_weights_too_coarse_to_shift_do_not_overflow(shift):
    logs = shift - 512 * np.arange(30)
    result = pareto_smooth(logs, log=True)
    assert result.reason == TIED
    np.testing.assert_array_equal(result.weights, logs)


@pytest.mark.parametrize("step", [20, 45])
def test_a_tail_may_span_dozens_of_decades(step):
    weights = np.exp(step * np.arange(-40.0, 10) / 3)
    smoothed, k = twins.pareto_smooth(weights)
    result = pareto_smooth(weights)
    assert result.k == pytest.approx(k, rel=1e-12)
    np.testing.assert_allclose(result.weights, smoothed, 1e-9)


def test_most_of_a_long_tail_may_dwarf_its_quartile():
    weights = np.r_[np.linspace(1, 2, 85), np.geomspace(1e50, 1e60, 15)]
    assert pareto_k(weights) == pytest.approx(twins.pareto_smooth(weights)[1], rel=1e-12)


def test_the_kernel_fits_nothing_to_a_weight_that_overflowed():
    # The pipeline does not validate, and must not be handed a plausible number.
    weights, out = np.array([[*range(1, 25), math.inf]]), np.zeros(1)
    OURS["pareto_smoothed"].kernel(np.ones_like(weights), weights, out)
    assert not math.isfinite(out[0])


def test_a_tail_may_span_more_than_a_float():
    def logs(top):
        return np.r_[np.linspace(-3, 0, 24), top]

    # Once it dwarfs the rest, the largest log weight adds to k in proportion.
    ks = [pareto_k(logs(top), log=True) for top in (1100, 1200, 1300)]
    np.testing.assert_allclose(np.diff(ks), 100 / (5 + 10), 1e-3)
    smoothed = pareto_smooth(logs(1300), log=True).weights
    assert (np.diff(smoothed) > 0).all()
    assert smoothed[-1] <= 1300


def test_the_fit_is_continuous_where_a_rate_on_its_grid_is_zero():
    # For five rows the grid has 32 points, and this ratio to the quartile zeroes the fifth.
    ratio = 3 / (math.sqrt(32 / 4.5) - 1)
    ks = [pareto_k([0] * 20 + [1, 1.1, 1.3, 1.5, ratio + step]) for step in (-1e-5, 0, 1e-5)]
    assert ks[1] == pytest.approx((ks[0] + ks[2]) / 2, abs=1e-9)


@pytest.mark.parametrize(
    ("weights", "reason"),
    [
        ([1], FEW_ROWS),
        ([1, 2, 3, 4, 5], FEW_ROWS),
        (sample(24), FEW_ROWS),
        ([0.3] * 50, TIED),
        ([1] * 46 + [2, 3, 4, 5], TIED),
        (np.minimum(np.arange(1, 51), 40), TIED),
        (np.minimum(np.arange(1, 51), 41), CLIPPED),
        (np.minimum(np.arange(1, 51), 46), CLIPPED),
    ],
)
def test_without_a_tail_the_weights_are_left_alone(weights, reason):
    loss = np.arange(len(weights)) + 1
    for values, log in ((weights, False), (np.log(weights), True)):
        result = pareto_smooth(values, log=log)
        assert result.reason == reason
        assert math.isnan(result.k)
        assert math.isnan(pareto_k(values, log=log))
        np.testing.assert_array_equal(result.weights, values)
        assert pareto_smoothed(loss, values, log=log) == weighted(loss, values, log=log)


def test_the_rest_of_a_batch_goes_on():
    rows = np.array([np.ones(50), sample(50), np.minimum(np.arange(50), 44), sample(50, 1.5)])
    result, alone = pareto_smooth(rows.T, axis=0), list(map(pareto_smooth, rows))
    assert result.reason.tolist() == [TIED, None, CLIPPED, None]
    np.testing.assert_array_equal(result.k, [one.k for one in alone])
    np.testing.assert_array_equal(result.weights.T, [one.weights for one in alone])


def test_a_batch_of_short_data_sets_has_a_reason_for_each():
    assert pareto_smooth(np.ones((3, 5))).reason.tolist() == [FEW_ROWS] * 3


def test_weights_that_tie_with_the_cutoff_stay_out_of_the_tail():
    # Fifty rows allow a tail of ten. The same five, among 25 rows, are the whole tail.
    top = [2, 3, 5, 9, 20]
    result = pareto_smooth([1] * 45 + top)
    smoothed, k = twins.pareto_smooth(np.array([1.0] * 20 + top))
    assert result.k == pytest.approx(k)
    np.testing.assert_allclose(result.weights, [1] * 25 + list(smoothed))


@pytest.mark.parametrize("tied", [[40, 41], [43, 44, 45], [46, 47, 48, 49]])
def test_tied_weights_share_the_mean_of_their_quantiles(tied):
    weights = np.sort(sample(50))
    weights[tied] = weights[tied[-1]]
    expected = np.sort(twins.pareto_smooth(weights)[0])
    expected[tied] = expected[tied].mean()
    np.testing.assert_allclose(pareto_smooth(weights).weights, expected, 1e-11)
    np.testing.assert_allclose(pareto_smooth(weights[::-1]).weights, expected[::-1], 1e-11)


def test_a_result_prints_its_first_shapes():
    weights = sample(30)
    k = f"{pareto_k(weights):.3g}"
    assert repr(pareto_smooth(weights)) == f"SmoothedWeights(k={k}, weights of shape (30,))"
    assert repr(pareto_smooth([weights, np.ones(30)])) == (
        f"SmoothedWeights(k=[{k}, undefined ({TIED})], weights of shape (2, 30))"
    )
    assert repr(pareto_smooth([weights] * 5)) == (
        f"SmoothedWeights(k=[{k}, {k}, {k}, {k}, ...], weights of shape (5, 30))"
    )
