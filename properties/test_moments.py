"""Sample moments: one pass, merged parts and any order agree."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from iwstats import empirical_moments
from iwstats.testing.strategies import losses, sample_sizes, weights

import twins

SAMPLES = losses() | weights()


def fields(result):
    return result.mean, result.variance, result.skewness, result.kurtosis


def near(mean, variance, *shape):
    """Skewness and kurtosis cross zero, so their rounding is absolute."""
    return (
        pytest.approx(mean, rel=1e-12, abs=0),
        pytest.approx(variance, rel=1e-11, abs=0),
        *(pytest.approx(value, abs=1e-10, nan_ok=True) for value in shape),
    )


@given(x=SAMPLES)
def test_the_kernel_equals_its_twin(x):
    # The twin cancels on nearly equal values, unless they are first moved to zero, which is exact.
    moved = x - x.min()
    assume(moved.any())
    _, variance, skewness = twins.empirical_moments(moved)
    assert fields(empirical_moments(x)) == near(x.mean(), variance, skewness, stats.kurtosis(moved))


@given(parts=st.lists(losses(sample_sizes(1, 9)) | weights(sample_sizes(1, 9)), min_size=2))
def test_merged_moments_equal_one_pass(parts):
    merged = reduce(lambda a, b: a.merge(b), map(empirical_moments, parts))
    whole = empirical_moments(np.concatenate(parts))
    assert merged.count == whole.count
    assert fields(merged) == near(*fields(whole))


@given(a=SAMPLES, b=SAMPLES, c=SAMPLES)
def test_the_order_of_merges_does_not_matter(a, b, c):
    a, b, c = map(empirical_moments, (a, b, c))
    assert fields(a.merge(b).merge(c)) == near(*fields(c.merge(b).merge(a)))


@given(x=SAMPLES, random=st.randoms(use_true_random=True))
def test_order_does_not_matter(x, random):
    shuffled = random.sample(list(x), len(x))
    assert fields(empirical_moments(shuffled)) == near(*fields(empirical_moments(x)))


@given(x=SAMPLES, exponent=st.integers(-400, 400), sign=st.sampled_from([-1, 1]))
def test_scaling_leaves_the_shape_alone(x, exponent, sign):
    scale = sign * 2.0**exponent
    mean, variance, skewness, kurtosis = fields(empirical_moments(x))
    expected = near(scale * mean, scale**2 * variance, sign * skewness, kurtosis)
    assert fields(empirical_moments(scale * x)) == expected


@given(x=losses(), shift=st.integers(0, 2**52))
def test_a_shift_moves_only_the_mean(x, shift):
    # Whole numbers, which shift without rounding.
    x = np.ceil(x)
    mean, *rest = fields(empirical_moments(x))
    assert fields(empirical_moments(x + shift)) == near(mean + shift, *rest)


@given(x=SAMPLES)
def test_kurtosis_is_at_least_the_squared_skewness_less_two(x):
    assume(np.ptp(x))
    result = empirical_moments(x)
    assert result.skewness**2 - 2 - 1e-10 <= result.kurtosis < len(x) - 3
