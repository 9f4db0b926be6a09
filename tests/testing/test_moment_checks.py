import math

import numba
import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, testing, theory
from iwstats.testing import check_skewness, check_unbiased, check_variance

pytestmark = pytest.mark.monte_carlo

PAPER = Problem.paper()
HEAVY = Problem.paper(source=stats.norm(0, 0.7))
HINGE = Problem.paper(loss="hinge")
NO_SHIFT = Problem.paper(source=stats.norm())


def plain(loss, weights):
    return (loss * weights).mean()


def times(factor, plus=0.0):
    return lambda loss, weights, axis: factor * (loss * weights).mean(axis) + plus


@pytest.mark.parametrize("estimator", [times(1), numba.njit(plain), lambda a, b: a @ b / len(a)])
def test_a_right_estimator_of_any_kind_passes(estimator, budget):
    verdict = check_unbiased(estimator, PAPER, 8, rtol=0.01, **budget(estimator))
    assert verdict
    assert verdict.interval[0] < verdict.expected == theory.target_risk(PAPER) < verdict.interval[1]


def test_variance_and_skewness_are_about_the_estimators_own_mean(budget):
    assert check_variance(times(1, plus=5), PAPER, 8, **budget(1))
    assert check_skewness(times(3, plus=5), HINGE, 4, **budget(2))
    # About the risk, this estimator's mean square would be right.
    assert check_variance(times(0.939), PAPER, 8, **budget(3)).outcome == "fail"
    assert check_skewness(times(-1), HINGE, 4, **budget(4)).outcome == "fail"


def test_a_gross_fault_stops_early(budget):
    gross, slight = (
        check_unbiased(times(f), PAPER, 8, rtol=0.002, **budget(f)) for f in (2, 1.002)
    )
    assert gross.outcome == slight.outcome == "fail"
    assert gross.repetitions < slight.repetitions / 5


def test_a_fault_with_no_finite_mean_fails_with_an_open_interval(budget):
    def cubed(loss, weights, axis):
        return (loss * weights**3).mean(axis)

    verdict = check_unbiased(cubed, PAPER, 8, **budget())
    assert (verdict.outcome, verdict.observed, verdict.interval[1]) == ("fail", None, math.inf)


@pytest.mark.parametrize(
    ("check", "problem", "state"),
    [
        (check_unbiased, Problem(stats.cauchy(), stats.cauchy()), "infinite"),
        (check_variance, HEAVY, "infinite"),
        (check_skewness, PAPER, "infinite"),
        (check_skewness, HEAVY, "undefined"),
        (check_skewness, NO_SHIFT.replace(theta=0), "undefined"),
    ],
)
def test_a_formula_that_does_not_exist_is_undefined(check, problem, state):
    verdict = check(estimators.weighted, problem, 4)
    assert (verdict.outcome, bool(verdict), verdict.observed) == ("undefined", False, None)
    assert f"is {state}" in verdict.reason


def test_the_tail_index_does_not_speak_of_an_expected_value(budget):
    exact = theory.moments(HEAVY, 8, estimator="unweighted")
    for check, value in [(check_variance, exact.variance), (check_skewness, exact.skewness)]:
        assert check(estimators.unweighted, HEAVY, 8, expected=value, **budget(value))
        wrong = check(estimators.unweighted, HEAVY, 8, expected=1.2 * value, **budget(value))
        assert wrong.outcome == "fail"


@pytest.mark.parametrize("estimator", [estimators.weighted, times(1)])
def test_an_infinite_variance_fails_against_a_finite_one_and_gets_no_value(estimator, budget):
    problem = Problem.paper(source=stats.norm(0, 0.6))
    verdict = check_variance(estimator, problem, 4, expected=0.04, **budget())
    assert (verdict.outcome, verdict.observed, verdict.interval[1]) == ("fail", None, math.inf)


@pytest.mark.parametrize("name", ["self_normalized", "unweighted"])
@pytest.mark.parametrize(("factor", "error"), [(1, "fail"), (0.85, "pass")])
def test_a_moment_that_the_loss_barely_has_is_not_misjudged(name, factor, error, budget):
    # A tenth of the loss's third moment lies beyond the largest weights that are boosted.
    problem = Problem(
        stats.lomax(6.17, -1.43, 1.23), stats.lomax(4.96, -1.43, 1.23), -1.76, slope=0
    )
    value = factor * theory.moments(problem, 10, estimator=name).skewness
    options = {"expected": value, "max_repetitions": 10**7, **budget(name, factor)}
    verdict = check_skewness(getattr(estimators, name), problem, 10, **options)
    assert verdict.outcome != error


def test_a_constant_has_a_variance_of_zero_and_no_skewness(budget):
    assert check_variance(estimators.weighted, NO_SHIFT.replace(theta=0), 3, **budget())
    assert check_variance(times(0, plus=1), PAPER, 3, **budget()).outcome == "fail"
    verdict = check_skewness(times(0, plus=1), HINGE, 3, **budget())
    assert (bool(verdict), verdict.observed) == (False, None)


@pytest.mark.parametrize("spent", [1, 3000, 20_000])
def test_a_spent_budget_is_inconclusive(spent, budget):
    verdict = check_variance(estimators.weighted, PAPER, 8, max_repetitions=spent, **budget())
    assert (verdict.outcome, bool(verdict), verdict.repetitions) == ("inconclusive", False, spent)


@pytest.mark.parametrize("check", [check_unbiased, check_variance, check_skewness])
def test_far_means_pass_while_the_weights_fit_and_are_inconclusive_beyond(check, budget):
    far, beyond = (Problem.paper(source=stats.norm(mean, 1)) for mean in (9, 45))
    assert check(estimators.weighted, far, 2, **budget(check))
    assert check(estimators.weighted, beyond, 2).outcome == "inconclusive"


def test_weights_that_are_all_zero_are_not_the_estimators_fault(budget):
    narrow = Problem.paper(target=stats.uniform(0, 0.1))
    verdict = check_unbiased(estimators.self_normalized, narrow, 2, **budget(narrow))
    assert verdict.outcome == "inconclusive"
    assert not verdict.weights.any()


@pytest.mark.parametrize(
    "check", [check_unbiased, check_variance, check_skewness, testing.check_distribution]
)
def test_every_check_reaches_weights_of_a_million(check, budget):
    def fragile(loss, weights, axis):
        return np.where(weights.max(axis) > 1e6, np.nan, (loss * weights).mean(axis))

    verdict = check(fragile, Problem.paper(source=stats.norm(0, 0.99)), 8, **budget(check))
    assert (verdict.outcome, verdict.reason) == ("fail", "the estimator returned nan")
    assert verdict.weights.max() > 1e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rtol": -1}, "rtol must be at least 0"),
        ({"rtol": 0}, "rtol or atol must be above 0"),
        ({"false_alarm": 0}, "false_alarm must be above 0"),
        ({"miss": 1}, "miss must be under 1"),
        ({"expected": math.inf}, "expected must be a finite number"),
        ({"max_repetitions": 0}, "max_repetitions must be at least 1"),
        ({"n": 10**7}, "n is limited"),
        ({"rng": "seed"}, "rng must be"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        check_unbiased(**{"estimator": plain, "problem": PAPER, "n": 4, **options})


@pytest.mark.parametrize("loss", [[-2, -1, 1, 2], [-5, -4, -2, -1], [0, 0, 0, 0]])
def test_losses_may_be_negative_and_the_risk_zero(loss, budget):
    population = Population(loss, selection=[1, 2, 4, 8])
    assert check_unbiased(times(1), population, 4, rtol=0.02, **budget(loss, 1))
    assert check_variance(times(1), population, 4, rtol=0.1, **budget(loss, 2))
    biased = check_unbiased(times(1, plus=0.1), population, 4, rtol=0.02, **budget(loss, 3))
    assert biased.outcome == "fail"


@pytest.mark.parametrize(("power", "outcome"), [(2, "pass"), (4, "fail")])
def test_an_estimator_gets_the_data_that_it_asks_for(power, outcome, budget):
    def augmented(loss, weights, x, y, x_target, axis=-1):
        assert (x_target.shape[-2:], y.shape) == ((5, 1), loss.shape)
        residuals = loss - 0.1 * x[..., 0] ** 2
        return (weights * residuals).mean(axis) + 0.1 * (x_target[..., 0] ** power).mean(axis)

    verdict = check_unbiased(augmented, PAPER, 4, rtol=0.02, n_target=5, **budget(power))
    assert verdict.outcome == outcome
    assert "n_target=5" in verdict.replay


def test_an_estimator_with_its_own_randomness_passes(budget):
    random = np.random.default_rng(budget()["rng"])

    def one_row(loss, weights, axis=-1):
        row = random.integers(2, size=(*loss.shape[:-1], 1))
        return np.take_along_axis(loss * weights, row, axis)[..., 0]

    assert check_unbiased(one_row, PAPER, 2, rtol=0.03, **budget("random"))
