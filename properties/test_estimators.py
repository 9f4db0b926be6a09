"""What is true of each estimator, on any losses and weights."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy import integrate, stats

from iwstats import Problem, theory
from iwstats.estimators import (
    control_variate,
    effective_sample_size,
    pareto_k,
    pareto_smooth,
    pareto_smoothed,
    self_normalized,
    truncated,
    unweighted,
    weighted,
)
from iwstats.estimators.table import OURS
from iwstats.testing import check_unbiased, strategies
from iwstats.testing.strategies import data_sets, sample_sizes

import twins
from suite import monte_carlo

CLOSED_FORMS = [weighted, unweighted, self_normalized, truncated, control_variate]
each_closed_form = pytest.mark.parametrize("estimator", CLOSED_FORMS)
each_estimator = pytest.mark.parametrize("estimator", [ours.function for ours in OURS.values()])
SMOOTHED_SIZES = sample_sizes(25, 64)
DATA = data_sets(sample_sizes(1, 9) | SMOOTHED_SIZES)
# These scale without rounding, so they make and break no ties.
POWERS_OF_TWO = st.integers(-900, 900).map(lambda k: 2.0**k)


def near(expected, estimator, loss, weights):
    """Equal up to rounding. Only the control variate subtracts, and so can cancel."""
    if estimator is not control_variate or not np.ptp(weights):
        return pytest.approx(expected, rel=1e-12, abs=0)
    top, spread = weights.max(), weights.std()
    condition = (1 + top / spread) * (1 + (1 + top) / spread)
    return pytest.approx(expected, rel=0, abs=1e-13 * top * loss.max() * condition)


@each_closed_form
@given(data=DATA)
def test_the_kernel_equals_its_twin(estimator, data):
    twin = getattr(twins, estimator.__name__)
    assert estimator(*data) == near(twin(*data), estimator, *data)


@given(data=data_sets(SMOOTHED_SIZES))
def test_smoothing_equals_its_twin(data):
    loss, weights = data
    # The twin knows nothing of ties.
    weights = (weights + 1e-12) * np.exp(np.linspace(0, 1, len(weights)))
    assume(len(set(weights)) == len(weights))
    smoothed, k = twins.pareto_smooth(weights)
    assert pareto_k(weights) == pytest.approx(k, abs=1e-7)
    np.testing.assert_allclose(pareto_smooth(weights).weights, smoothed, 1e-6)
    assert pareto_smoothed(loss, weights) == pytest.approx(twins.weighted(loss, smoothed), 1e-6, 0)


@each_estimator
@given(data=DATA, random=st.randoms(use_true_random=True))
def test_order_does_not_matter(estimator, data, random):
    loss, weights = data
    order = random.sample(range(len(loss)), len(loss))
    assert estimator(loss[order], weights[order]) == near(estimator(*data), estimator, *data)


@pytest.mark.parametrize("estimator", [ours.function for ours in OURS.values() if ours.is_linear])
@given(data=DATA, factor=POWERS_OF_TWO)
def test_an_estimate_is_linear_in_the_losses(estimator, data, factor):
    loss, weights = data
    total, other = estimator(loss + loss[::-1], weights), estimator(loss[::-1], weights)
    parts = estimator(-factor * loss, weights) / -factor + other
    assert total == near(parts, estimator, *data)


@each_closed_form
@given(data=DATA)
def test_log_weights_give_the_same_estimate(estimator, data):
    with np.errstate(divide="ignore"):
        loss, logs = data[0], np.log(data[1])
    data = loss, np.exp(logs)
    assert estimator(loss, logs, log=True) == near(estimator(*data), estimator, *data)


@each_estimator
@given(loss=strategies.losses())
def test_without_a_shift_every_estimator_is_the_mean(estimator, loss):
    assert estimator(loss, np.ones_like(loss)) == pytest.approx(loss.mean(), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("estimator", "power"),
    [(self_normalized, 0), (weighted, 1), (truncated, 1), (pareto_smoothed, 1)],
)
@given(data=DATA, scale=POWERS_OF_TWO)
def test_an_estimate_ignores_or_follows_the_scale_of_the_weights(estimator, power, data, scale):
    loss, weights = data
    expected = estimator(*data) * scale**power
    assert estimator(loss, weights * scale) == pytest.approx(expected, rel=1e-9, abs=0)


@given(weights=strategies.weights(SMOOTHED_SIZES), scale=POWERS_OF_TWO)
def test_the_diagnostics_ignore_the_scale_of_the_weights(weights, scale):
    for function in (effective_sample_size, pareto_k):
        assert function(weights * scale) == pytest.approx(function(weights), nan_ok=True)


@given(weights=strategies.weights())
def test_the_effective_size_is_between_one_and_the_rows_with_weight(weights):
    size = effective_sample_size(weights)
    assert size == pytest.approx(twins.effective_sample_size(weights), rel=1e-12)
    assert 1 - 1e-12 <= size <= np.count_nonzero(weights) + 1e-12


@given(data=DATA)
def test_the_self_normalized_estimate_lies_among_the_losses(data):
    loss = data[0][data[1] > 0]
    assert loss.min() * (1 - 1e-12) <= self_normalized(*data) <= loss.max() * (1 + 1e-12)


@pytest.mark.parametrize("estimator", [self_normalized, control_variate])
@given(weights=strategies.weights(), value=st.floats(1e-6, 1e6))
def test_a_constant_loss_is_estimated_without_error(estimator, weights, value):
    assume(np.ptp(weights))
    assert estimator(np.full_like(weights, value), weights) == pytest.approx(value, 1e-12, 0)


@given(data=DATA)
def test_the_control_variate_leaves_weights_of_mean_one_alone(data):
    data = data[0], data[1] / data[1].mean()
    assert control_variate(*data) == near(weighted(*data), control_variate, *data)


@given(data=DATA)
def test_truncation_lowers_the_estimate_by_at_most_root_n(data):
    plain = weighted(*data)
    assert plain / np.sqrt(len(data[0])) * (1 - 1e-12) <= truncated(*data) <= plain * (1 + 1e-12)


@given(weights=strategies.weights(SMOOTHED_SIZES))
def test_smoothing_keeps_the_ranks_the_body_and_the_ceiling(weights):
    order = np.argsort(weights)
    before, after = weights[order], pareto_smooth(weights).weights[order]
    body = len(weights) - len(weights) // 5
    np.testing.assert_array_equal(after[:body], before[:body])
    assert (after[:-1] <= after[1:] * (1 + 1e-12)).all()
    assert after[-1] <= before[-1]


# A wide source bounds the weights, so that the integrals below are easy.
WIDE = Problem(stats.norm(0, 2.5), stats.norm(0, 1), theta=3.0)
X = np.linspace(-20, 20, 801)
MASS = stats.norm.pdf(X, 0, 2.5) * (X[1] - X[0])
WEIGHT = stats.norm.pdf(X) / stats.norm.pdf(X, 0, 2.5)
MEAN_LOSS = 9 * X**2 + 1 - 6 * X * (2 * stats.norm.cdf(X) - 1)


def self_normalized_bias(n):
    """Exact: 1/Σw = ∫ exp(−t Σw) dt turns the mean of the ratio into one integral."""

    def integrand(u):
        tilted = MASS * np.exp(-u / n * WEIGHT)
        return tilted @ (WEIGHT * MEAN_LOSS) * tilted.sum() ** (n - 1)

    return integrate.quad(integrand, 0, np.inf, epsabs=1e-10)[0] - theory.target_risk(WIDE)


@monte_carlo(examples=4)
@given(n=sample_sizes(32, 128))
@example(n=32)
@example(n=128)
def test_the_self_normalized_bias_is_of_order_one_over_n(budget, n):
    """Each of the two checks errs with probability at most 1e-8."""
    risk, bias = theory.target_risk(WIDE), self_normalized_bias(n)
    # n · bias tends to −E[w² (ℓ − R)]. Extrapolating from n and 2n removes the next term.
    limit = 4 * n * self_normalized_bias(2 * n) - n * bias
    assert limit == pytest.approx(-MASS @ (WEIGHT**2 * (MEAN_LOSS - risk)), rel=0.01)

    def verdict(estimator):
        options = {"expected": risk + bias, "rtol": 0, "atol": abs(bias) / 2}
        return check_unbiased(estimator, WIDE, n, **options, **budget(estimator, n))

    assert verdict(self_normalized)
    # The planted fault: an estimator that forgets to normalise has no bias.
    assert verdict(weighted).outcome == "fail"
