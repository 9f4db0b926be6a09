"""Sample moments against exact rational arithmetic."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from iwstats import empirical_moments
from iwstats._kernels import central_moments as kernels
from iwstats.empirical import Summary

LARGEST = np.finfo(float).max
SKEWED = np.array([3.0, -4.0, 1.0, 0.0, 15.0, 2.0, -2.0])
SAMPLES = {
    "ordinary": SKEWED / 7,
    "negative": SKEWED - 20,
    "far from zero": SKEWED + 1e10,
    "last bits": 2.0**52 + 4 + SKEWED,
    "large": SKEWED * 1e130,
    "small": SKEWED * 1e-130,
    "fourth power overflows": SKEWED * 1e80,
    "fourth power underflows": SKEWED * 1e-82,
    "variance overflows": (SKEWED - 5) / 10 * LARGEST,
    "variance underflows": SKEWED * 1e-307,
    "one huge negative value": np.array([1.0, -1e300, 0.0, 2.0, 3.0, 4.0, 5.0]),
    "a constant at the mean": np.array([3.0, 3.0, 3.0, 1.0, 0.0, 9.0, 2.0]),
    "and after the rest": np.array([1.0, 0.0, 8.0, 3.0, 3.0, 3.0, 3.0]),
    "constant parts": np.array([5.0, 5.0, 5.0, 2.0, 2.0, 2.0, 2.0]),
}
each_sample = pytest.mark.parametrize("x", SAMPLES.values(), ids=SAMPLES)


def exact(x):
    """The mean, the variance, its root, and the standardised moments of orders 3 to 6."""

    def decimal(fraction):
        return Decimal(fraction.numerator) / fraction.denominator

    values = list(map(Fraction, x))
    mean = sum(values) / len(x)
    m = {k: decimal(sum((v - mean) ** k for v in values) / len(x)) for k in range(2, 7)}
    std = m[2].sqrt()
    return [float(v) for v in (mean, m[2], std, *(m[k] / std**k for k in range(3, 7)))]


def fields(result):
    return result.mean, result.variance, result.skewness, result.kurtosis


def assert_exact(result, x):
    mean, variance, _, third, fourth, *_ = exact(x)
    assert result.count == len(x)
    assert result.mean == pytest.approx(mean, rel=2e-15, abs=0)
    np.testing.assert_allclose(fields(result)[1:], (variance, third, fourth - 3), 1e-12)


def assert_exact_state(state, x):
    s = Summary(state)
    assert len(state) == kernels.COUNT + 1
    assert (s.count, s.minimum, s.maximum) == (len(x), min(x), max(x))
    found = s.mean, s.variance, s.std, *map(s.standardized, range(3, 7))
    np.testing.assert_allclose(found, exact(x), 1e-12)


def refusal(function, *arguments):
    with pytest.raises(ValueError, match=r"^(x|other) ") as caught:
        function(*arguments)
    return str(caught.value)


@each_sample
def test_moments_are_exact_at_any_place_and_scale(x):
    assert_exact(empirical_moments(x), x)
    assert_exact_state(kernels.summarize(x), x)


@each_sample
def test_merged_moments_are_exact(x):
    for parts in (np.split(x, [1, 2]), np.split(x, [3, 5]), np.split(x, [2, 6])):
        a, b, c = map(empirical_moments, parts)
        assert_exact(a.merge(b).merge(c), x)
        assert_exact(a.merge(b.merge(c)), x)
        a, b, c = map(kernels.summarize, parts)
        assert_exact_state(kernels.merge(kernels.merge(a, b), c), x)
        assert_exact_state(kernels.merge(a, kernels.merge(b, c)), x)


@pytest.mark.parametrize(
    ("shift", "scale"), [(0, 1), (1e10, 1), (0, 1e130), (0, 1e-130), (0, LARGEST), (0, 5e-324)]
)
def test_the_skewness_of_two_zeros_and_a_one(shift, scale):
    x = shift + scale * np.array([0, 0, 1])
    assert empirical_moments(x).skewness == pytest.approx(0.70710678, abs=1e-8)


@pytest.mark.parametrize("value", [0.3, 0.0, -1e-200, 1e300, LARGEST])
@pytest.mark.parametrize("n", [1, 3, 10])
def test_a_constant_has_no_skewness(value, n):
    result = empirical_moments([value] * n)
    for moments in (result, result.merge(result)):
        np.testing.assert_equal(fields(moments), (value, 0, math.nan, math.nan))


def test_one_outlier_moves_a_vast_samples_mean_by_the_right_amount():
    vast, outlier = empirical_moments([0]), empirical_moments([1])
    for _ in range(40):
        vast = vast.merge(vast)
    for merged in (vast.merge(outlier), outlier.merge(vast)):
        assert merged.mean == pytest.approx(1 / (2**40 + 1), rel=1e-14, abs=0)


def test_means_at_opposite_ends_of_the_floats_merge():
    x = [-LARGEST, LARGEST, LARGEST]
    assert_exact(empirical_moments(x[:1]).merge(empirical_moments(x[1:])), x)


@pytest.mark.parametrize("n", [2, 3, 4, 5, 8, 9])
def test_ordinary_batches_match_scipy(n):
    x = np.random.default_rng(n).lognormal(size=(258, n))
    found = fields(empirical_moments(x))
    expected = x.mean(1), x.var(1), stats.skew(x, 1), stats.kurtosis(x, 1)
    np.testing.assert_allclose(found, expected, 1e-11, 1e-11)


def test_a_long_batch_is_filled_to_its_end():
    means = np.arange(768) + 0.25
    assert empirical_moments(means[:, None] + [-1, 1]).mean.tolist() == means.tolist()


def test_each_sample_of_a_batch_is_scaled_and_merged_alone():
    x = np.array(list(SAMPLES.values()))
    alone = np.transpose([fields(empirical_moments(row)) for row in x])
    merged = empirical_moments(x[:, :3]).merge(empirical_moments(x.T[3:], axis=0))
    np.testing.assert_allclose(fields(empirical_moments(x)), alone, 1e-12)
    np.testing.assert_allclose(fields(merged), alone, 1e-12)


def test_the_last_axis_is_the_default():
    assert empirical_moments(np.ones((2, 3, 4))).mean.shape == (2, 3)


@pytest.mark.parametrize("scale", [1, 1e100])
@pytest.mark.parametrize("repeats", [3, 30, 1365, 9363])
def test_repeating_each_value_changes_no_moment(repeats, scale):
    x = SKEWED * scale
    np.testing.assert_allclose(
        fields(empirical_moments(np.repeat(x, repeats))), fields(empirical_moments(x)), 1e-11
    )


def test_first_values_far_from_the_mean_cost_no_digits():
    x = np.random.default_rng(0).normal(size=200_000)
    x[:16] += 1e3
    d = x - x.mean()
    assert empirical_moments(x).variance == pytest.approx(np.mean(d * d), rel=1e-13)
    assert empirical_moments(x).skewness == pytest.approx(np.mean(d**3) / d.std() ** 3, rel=1e-13)


def test_any_form_of_array_gives_the_float64_result():
    forms = [
        SKEWED.tolist(),
        SKEWED.astype(np.int8),
        SKEWED.astype(np.float32),
        np.repeat(SKEWED, 2)[::2],
        np.frombuffer(SKEWED.tobytes()),
        pd.Series(SKEWED, index=SKEWED),
    ]
    assert {fields(empirical_moments(x)) for x in forms} == {fields(empirical_moments(SKEWED))}


def test_a_result_cannot_be_changed_under_a_later_merge():
    with pytest.raises(ValueError, match="read-only"):
        empirical_moments([[1, 2]]).mean[0] = 0


def test_a_result_prints_its_moments():
    assert repr(empirical_moments([1, 3])) == (
        "EmpiricalMoments(count=2, mean=2.0, variance=1.0, skewness=0.0, kurtosis=-2.0)"
    )


def test_an_empty_state_is_neutral():
    empty, state = kernels.summarize(np.empty(0)), kernels.summarize(SKEWED)
    np.testing.assert_equal(empty, [math.nan] * kernels.COUNT + [0])
    np.testing.assert_equal(kernels.merge(empty, state), state)
    np.testing.assert_equal(kernels.merge(state, empty), state)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_a_value_that_is_not_finite_is_refused_by_its_row(value):
    assert refusal(empirical_moments, [[1, 2, 3], [4, 5, value]]) == (
        f"x must be finite, but row 2 of data set 1 is {value}: mend or drop that row"
    )


def test_other_bad_input_is_refused():
    pair = empirical_moments([[1, 2], [3, 4]])
    assert refusal(empirical_moments, []) == "x is empty: a data set needs at least one row"
    assert refusal(empirical_moments, [1j]) == "x must hold real numbers, not complex128 values"
    assert refusal(pair.merge, [1]) == "other must be a result of empirical_moments, not list"
    assert refusal(pair.merge, empirical_moments([1])) == (
        "other must be a batch of shape (2,), not ()"
    )
