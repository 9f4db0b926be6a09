"""Estimators that compute in float32."""

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, estimators, testing, theory

pytestmark = pytest.mark.monte_carlo

PAPER = Problem.paper()


def single(loss, weights, axis=-1):
    return (loss.astype(np.float32) * weights.astype(np.float32)).mean(axis)


def strict(loss, weights):
    """As scikit-learn, it raises on a value that is too large."""
    return single(loss, np.asarray_chkfinite(weights, np.float32))


def mixed(loss, weights, axis=-1):
    return (loss * weights.astype(np.float32)).mean(axis)


@pytest.mark.parametrize("estimator", [single, strict, mixed])
def test_the_variance_does_not_need_the_weights_that_overflow(estimator, budget):
    assert testing.check_variance(estimator, PAPER, 4, rtol=0.2, **budget(estimator))


@pytest.mark.parametrize(
    "problem",
    [
        Problem.paper(source=stats.norm(), loss="zero_one"),
        Problem.paper(source=stats.norm(), loss="logistic", theta=0),
        Problem(stats.norm(9, 0.5), stats.norm(9, 0.5), theta=20, loss="logistic", slope=9),
    ],
    ids=["atoms", "a constant", "underflow"],
)
def test_rounding_in_float32_fails_no_statistical_check(problem, budget):
    battery = testing.check_battery(single, problem, [3], **budget(problem))
    assert "fail" not in [v.outcome for case, v in battery.results if case.check != "equivalence"]
    assert battery.results[0][1]


def test_a_fault_in_float32_is_still_caught(budget):
    def scaled(loss, weights, axis=-1):
        return 1.2 * single(loss, weights, axis)

    battery = testing.check_battery(scaled, PAPER, [4], dtype="float32", **budget("scaled"))
    assert battery.reason == "4 fail, 1 undefined"


def test_an_estimator_in_float64_has_no_excuse(budget):
    def fragile(loss, weights, axis=-1):
        return np.where(weights.max(axis) > 1e30, np.nan, (loss * weights).mean(axis))

    assert testing.check_variance(fragile, PAPER, 4, **budget("fragile")).outcome == "fail"


def test_a_moment_that_needs_weights_beyond_float32_is_inconclusive(budget):
    far = Problem.paper(source=stats.norm(9, 1))
    verdict = testing.check_variance(single, far, 2, **budget(far))
    assert (verdict.outcome, verdict.observed) == ("inconclusive", None)
    assert "float32" in verdict.reason


def test_a_self_normalised_estimator_meets_its_own_variance(budget):
    def normalized(loss, weights, axis=-1):
        return single(loss, weights, axis) / weights.astype(np.float32).mean(axis)

    exact = theory.moments(PAPER, 4, estimator="self_normalized").variance
    assert testing.check_variance(normalized, PAPER, 4, expected=exact, rtol=0.1, **budget(exact))


@pytest.mark.parametrize("n", [1, 8, 5000])
def test_equivalence_needs_the_dtype_and_says_so(n):
    arguments = (single, estimators.weighted, PAPER, n)
    assert testing.check_equivalent(*arguments, share=0.05, dtype=np.float32)
    verdict = testing.check_equivalent(*arguments, share=0.05)
    assert verdict.outcome == "fail"
    assert 'dtype="float32"' in verdict.reason


def test_a_baseline_in_float32_allows_another_order_of_summing_and_no_clipping():
    def running(loss, weights):
        return (loss * weights).astype(np.float32).cumsum()[-1] / len(loss)

    baseline = testing.Baseline.record(single, dtype="float32")
    assert testing.compare(baseline, running)
    assert not testing.compare(baseline, lambda loss, w: single(loss, w.clip(max=1e15)))
    assert not testing.compare(baseline, lambda loss, w: single(loss, w) * 1.001)


def test_a_running_sum_may_lose_small_terms():
    def running(loss, weights):
        return (loss * weights).astype(np.float32).cumsum()[-1] / len(loss)

    options = {"share": 0.5, "dtype": "float32"}
    assert testing.check_equivalent(running, estimators.weighted, PAPER, 100_003, **options)


def test_the_effect_of_a_change_is_measured():
    def doubled(loss, weights, axis=-1):
        return 2 * single(loss, weights, axis)

    _, mean, *_ = testing.compare(single, doubled, dtype="float32", n=64).effect.shifts
    assert mean.new / mean.old == pytest.approx(2)


def test_another_dtype_is_refused():
    with pytest.raises(ValueError, match="dtype must be float64 or float32, not 'float16'"):
        testing.compare(single, single, dtype="float16")
